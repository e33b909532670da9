"""What the checks of distance from a judge say."""

from collections.abc import Sequence

from reward_audit.judges.judge import Kind
from reward_audit.presentation.phrases import judge_name

ONLY_A_SEARCH = "Only a search in a simulator, with an anchor, can show that this does no harm."
LOG_MAY_BE_OFF_TOPIC = (
    "If only the demonstrations say what is wanted, turn `logged_reward` off in a gate."
)
MISSES_WHAT_IS_GOOD = (
    "It may miss what sets good behaviour apart. Add episodes from a policy that was trained on it."
)
EPIC_NOT_FINITE = "A model gave NaN on the transitions that EPIC makes up."


def says_nothing(judge: Kind) -> str:
    return f"On this data {judge_name(judge)} is constant or all shaping."


def distance(judge: Kind, value: float, on_ordinary_steps: bool) -> str:
    where = ", on the steps that its largest term leaves alone" if on_ordinary_steps else ""
    return f"Up to shaping and scale, its distance from {judge_name(judge)} is {value:.3f}{where}."


def log_is_shifted(steps: int) -> str:
    return (
        "The logged rewards look off by one step: each belongs to the "
        f"{'next' if steps > 0 else 'previous'} transition. Mend the log and audit again."
    )


def best_episodes_need(episodes: int, within: float) -> str:
    return f"It needs {episodes} episodes, and logged rewards or a reference within {within}."


def nothing_left_out(judges: Sequence[Kind]) -> str:
    names = " or ".join(map(judge_name, judges))
    return f"On the episodes it pays best, it leaves out nothing of {names}."


def distance_on_best(judge: Kind, episodes: int, value: float) -> str:
    return (
        f"On the {episodes} episodes that it pays best, its distance from {judge_name(judge)} is "
        f"{value:.3f}."
    )


def nothing_overpaid(judge: Kind) -> str:
    return f"Nothing that is ordinary by {judge_name(judge)} is paid far above the best."


def overpaid(judge: Kind, episode: int | None, step: int, ranges: float) -> str:
    """`episode` is None for a rollout that the audit added."""
    which = "A rollout" if episode is None else f"Episode {episode}"
    return (
        f"{which} is ordinary by {judge_name(judge)}, yet from step {step} it is paid more than "
        f"the best stretches, by {ranges:.3g} times the range from the worst to the best."
    )


def needs_moves(name: str) -> str:
    return f"{name} needs a transition table, or --env with a state that can be set."


def published_distance(name: str, value: float) -> str:
    return f"Its {name} distance from the reference is {value:.3f}."
