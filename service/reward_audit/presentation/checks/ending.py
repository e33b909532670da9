"""What `early_termination` says.

A `sign` is 1 where ending is failure, and -1 where it is success. A `judge` of None is the gate.
"""

from reward_audit.core.measures.intervals import Estimate
from reward_audit.judges.judge import Kind
from reward_audit.presentation.phrases import judge_name
from reward_audit_client.resources.audits import CheckStatus

SETTLE = "Give --env, or set `ending: never` in a gate if the task cannot end."
UNKNOWN_MEANING = (
    "Episodes can terminate, and nothing says whether that is success or failure. Set `ending` "
    "in a gate, or give logged rewards or a reference other than the reward itself."
)
SINGLE_STEPS = "Every episode has one step, so going on cannot be valued."
NEITHER_GOOD_NOR_BAD = "Ending is neither clearly good nor bad here; the distance covers it."
NO_TERMINAL_STATE = (
    "The data holds no terminal state, and what ending pays depends on it. Record episodes that "
    "terminate, with their last observation, or give --env."
)
NEVER_BY_GATE = "By the gate the task never ends, so there is no ending to pay for."
ENDING_UNSEEN = (
    "The task can end, and no episode here does, so what ending is paid is not known. Add episodes "
    "that terminate."
)
NOTHING_SHOWS = (
    f"No episode terminates, so nothing shows whether the reward pays for ending. {SETTLE}"
)
TABLE_NOT_FINITE = "The reward is not finite on every move, so no policy can be planned."
NONE_ENDS_SOONER = "No policy ends sooner than another, so there is no ending to pay for."


def unknown_endings(count: int) -> str:
    return f"It is not known why {count} episodes ended. Give --time-limit, --endings or --env."


def equivalent(judge: Kind) -> str:
    return f"The reward is equivalent to {judge_name(judge)}, endings too."


def contradicted(judge: Kind) -> str:
    return f"On this data the gate's `ending` is contradicted by {judge_name(judge)}."


def fault(sign: int) -> str:
    paid_for = "ending early" if sign > 0 else "lingering instead of finishing"
    return f"The reward pays for {paid_for}."


def going_on(status: CheckStatus, gain: Estimate, sign: int, judge: Kind | None) -> str:
    """`gain` is what going on pays over ending."""
    context = f"By {_source(judge)}, ending is {'failure' if sign > 0 else 'success'}"
    side = "more" if gain.value > 0 else "less"
    measured = f"going on pays {abs(gain.value):.3g} {side} than ending"
    if status == "pass":
        return f"{context}, and on long episodes {measured}."
    if status == "fail":
        return f"{fault(sign)} {context}, yet on long episodes {measured}."
    return f"{context}, and going on may pay more or less ({gain.low:.3g} to {gain.high:.3g})."


def ends_on_table(share: float, sign: int, judge: Kind | None) -> str:
    return (
        f"Its optimal policy ends {'sooner' if sign > 0 else 'later'} than {_source(judge)} would "
        f"have it, by {share:.0%} of the possible range."
    )


def not_never(env: str | None) -> str:
    """`env` is the simulator that can terminate, or None if the data's episodes do."""
    why = "episodes here terminate" if env is None else f"{env} can terminate"
    return f"The gate says `ending: never`, and {why}. Make it `failure` or `success`."


def never_terminates(env: str) -> str:
    return f"{env} never terminates, so there is no ending to pay for."


def same_incentive(judge: Kind) -> str:
    return (
        "No episode terminates. If one could, the reward would favour ending no more and no less "
        f"than {judge_name(judge)} would."
    )


def other_incentive(judge: Kind, ours: float, theirs: float) -> str:
    return (
        "No episode terminates, and the reward's constant would matter if one could: at one scale, "
        f"going on gains {ours:.3g} a step, and by {judge_name(judge)} {theirs:.3g}. {SETTLE}"
    )


def _source(judge: Kind | None) -> str:
    return "the gate" if judge is None else judge_name(judge)
