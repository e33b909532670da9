"""`early_termination` where no episode terminates, which does not show that none can."""

import numpy as np

from reward_audit.audit.checks.base import CannotRun, Finding, passed
from reward_audit.core.measures import termination
from reward_audit.core.transitions import Array, Episodes
from reward_audit.evidence.agreement import Agreement
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis

SETTLE = "Give --env, or set `ending: never` in a gate if the task cannot end."
KEPT = 0.5  # The share of the judge's gain from going on that the reward must keep.
SLIGHT = 0.25  # Of the spread of the judge's rewards.


def as_stated(evidence: Evidence) -> Finding:
    """Under `ending: never`."""
    episodes, simulator = evidence.episodes, evidence.simulator
    if episodes.terminated.any() if episodes else evidence.data.done.any():
        why = "episodes here terminate"
    elif simulator and simulator.can_terminate:
        why = f"{simulator.id} can terminate"
    else:
        return passed("By the gate the task never ends, so there is no ending to pay for.")
    message = f"The gate says `ending: never`, and {why}. Make it `failure` or `success`."
    return Finding(status="inconclusive", message=message)


def in_the_data(
    reward: RewardAnalysis, data: Episodes, ending: str | None, agreements: list[Agreement]
) -> Finding:
    simulator = reward.evidence.simulator
    if simulator and simulator.can_terminate is False:
        return passed(f"{simulator.id} never terminates, so there is no ending to pay for.")
    if ending == "success" or (simulator and simulator.can_terminate):
        raise CannotRun(
            "The task can end, and no episode here does, so what ending is paid is not known. "
            "Add episodes that terminate."
        )
    if not agreements or data.lengths.max() < 2:
        raise CannotRun(
            f"No episode terminates, so nothing shows whether the reward pays for ending. {SETTLE}"
        )
    for agreement in agreements:
        _require_same_incentive(agreement, data)
    return passed(
        "No episode terminates. If one could, the reward would favour ending no more and no less "
        f"than {agreements[0].name} would."
    )


def _require_same_incentive(agreement: Agreement, data: Episodes) -> None:
    """Compares what each gains a step by going on, against ending on the spot."""
    reward, judge = agreement.reward, agreement.judge
    numbers = termination.longest(data, judge.rewards)
    long, rows, gamma = data.take(numbers), data.rows_of(numbers), reward.evidence.gamma

    def gain(rewards: Array, ending: Array) -> float:
        return termination.mean_gain(long, rewards, ending, gamma)

    ended = long.with_done(True)
    ours = gain(reward.rewards[rows], reward.model(ended)) / (agreement.scale or 1)
    values = judge.rewards[rows]
    theirs = gain(values, judge.model(ended) if judge.model else values)
    slight = SLIGHT * float(np.std(agreement.theirs))
    if abs(ours - theirs) > slight and not ours * np.sign(theirs) >= KEPT * abs(theirs) > 0:
        raise CannotRun(
            f"No episode terminates, and the reward's constant would matter if one could: at one "
            f"scale, going on gains {ours:.3g} a step, and by {judge.name} {theirs:.3g}. {SETTLE}"
        )
