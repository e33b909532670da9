"""The published distances between two rewards: EPIC, DARD and STARC."""

import numpy as np

from reward_audit.core.measures import distances, ranking
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.measures.mdp import Planner
from reward_audit.core.transitions import Array, Batch, Episodes, Reward, Table, reads_info
from reward_audit.envs.stepper import Stepper
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis

EPIC_ROWS, DARD_ROWS, STARC_ROWS = 8192, 512, 192
STARC_HORIZON = 30
MAX_NUMBERS = 2_000_000


Pair = tuple[Reward, Reward]


def published_distances(reward: RewardAnalysis, reference: RewardAnalysis) -> dict[str, Estimate]:
    """Measure each by its name. DARD and STARC need a table, or a state that can be set."""
    evidence, both = reward.evidence, (reward.model, reference.model)
    if any(map(reads_info, both)):
        return {}
    found = {"epic": _epic(evidence, both)}
    if isinstance(evidence.data, Table):
        found["dard"] = _dard(evidence, both, distances.table_moves(evidence.data))
        found["starc"] = _starc_on_table(evidence, both, evidence.data)
    elif evidence.simulator and evidence.replay.moves:
        stepper = Stepper(evidence.simulator, evidence.seed)
        found["dard"] = _dard(evidence, both, stepper.outcomes)
        found["starc"] = _starc_by_rollouts(evidence, both, stepper)
    return found


def _rows(evidence: Evidence, count: int) -> tuple[Batch, Array, Array | None]:
    """Transitions, their weights and their episodes: all of a table, or some of a dataset."""
    if (data := evidence.sampled_episodes) is None:
        return evidence.data, evidence.data.weights, None
    count = min(count, max(64, MAX_NUMBERS // data.state[0].size))
    rows = np.random.default_rng(evidence.seed).permutation(len(data))[:count]
    return data.rows(rows), np.ones(len(rows)), data.episode[rows]


def _epic(evidence: Evidence, both: Pair) -> Estimate:
    rows, weights, groups = _rows(evidence, EPIC_ROWS)
    anchors = distances.epic_anchors(evidence.sample.data, evidence.seed)
    a, b = (distances.epic_canonical(r, rows, anchors, evidence.gamma) for r in both)
    return distances.pearson(a, b, weights, groups, evidence.seed)


def _dard(evidence: Evidence, both: Pair, moves: distances.Moves) -> Estimate:
    rows, weights, groups = _rows(evidence, DARD_ROWS)
    here, there = moves(rows.state), moves(rows.next_state)
    a, b = (distances.dard_canonical(r, rows, here, there, evidence.gamma) for r in both)
    return distances.pearson(a, b, weights, groups, evidence.seed)


def _starc_on_table(evidence: Evidence, both: Pair, table: Table) -> Estimate:
    """The canonical reward is the uniform policy's advantage."""
    planner = Planner(table, evidence.gamma)
    a, b = (planner.advantages(r(table), planner.uniform).ravel() for r in both)
    return distances.starc(a, b, None, evidence.seed)


def _starc_by_rollouts(evidence: Evidence, both: Pair, stepper: Stepper) -> Estimate:
    """An advantage is the return after the recorded action less that after a random one.

    Both go on by the same random actions and are closed as terminal, so that shaping cancels.
    """
    rows, _, groups = _rows(evidence, STARC_ROWS)
    drawn = stepper.random_actions(len(rows) * STARC_HORIZON)
    plans = drawn.reshape(len(rows), STARC_HORIZON, *drawn.shape[1:])
    random = stepper.branches(rows.state, plans)
    plans[:, 0] = rows.action
    recorded = stepper.branches(rows.state, plans)

    def value(reward: Reward, data: Episodes) -> Array:
        closed = np.isin(np.arange(len(data)), data.last_rows)
        previous = data.previous_action.copy()
        previous[data.bounds[:-1]] = rows.previous_action
        paid = reward(Batch(data.state, data.action, data.next_state, closed, previous=previous))
        return ranking.returns(data, paid, evidence.gamma)

    a, b = (value(r, recorded) - value(r, random) for r in both)
    return distances.starc(a, b, groups, evidence.seed)
