"""Rollouts that fill what a dataset leaves out: other actions, and endings."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Episodes
from reward_audit.envs.stepper import Stepper
from reward_audit.evidence.data import Evidence
from reward_audit.presentation import notes

BRANCH_STEPS = 20
FEWEST, MOST = 2000, 20_000
SCOUTING_STEPS = 2000


def explore(evidence: Evidence, thin: bool, at_random: bool) -> tuple[Episodes | None, str | None]:
    """Return episodes to add, if any are needed, and a note that says what was done.

    Data that was generated `at_random` has shown all the endings that scouting would.
    """
    data, simulator, seed = evidence.dataset, evidence.simulator, evidence.seed
    if data is None or simulator is None:
        return None, None
    settled = at_random or data.terminated.any() or simulator.can_terminate is False
    scouted = None if settled else simulator.roll_out(SCOUTING_STEPS, seed)
    ends_unseen = scouted is not None and scouted.done.any()
    if not (thin or ends_unseen):
        return None, None
    if data.logged is not None and not evidence.replay.scale:
        return None, notes.rollouts_cannot_be_added(simulator.id, thin)
    steps = int(np.clip(len(data), FEWEST, MOST))
    if not thin:
        added = scouted
    elif evidence.replay.moves:
        stepper = Stepper(simulator, seed)
        starts = np.random.default_rng(seed).integers(len(data), size=steps // BRANCH_STEPS)
        actions = stepper.random_actions(len(starts) * BRANCH_STEPS)
        plans = actions.reshape(len(starts), BRANCH_STEPS, *actions.shape[1:])
        added = stepper.branches(data.state[starts], plans)
    else:
        added = simulator.roll_out(steps, seed)
    assert added is not None
    if evidence.replay.scale and added.logged is not None:
        added = replace(added, logged=evidence.replay.scale * added.logged)
    return added, notes.rollouts_added(simulator.id, len(added), thin)
