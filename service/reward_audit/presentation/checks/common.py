"""What any check may say: how it stands against its level, and why it counts as it does."""

from reward_audit.core.measures.intervals import Estimate
from reward_audit.presentation import outcome_messages
from reward_audit_client.resources.audits import CheckStatus
from reward_audit_client.resources.checks import NEEDS, Need

ADD_EPISODES = "add episodes"
GOOD_ANYWAY = "It leads to good behaviour all the same."
HARMLESS = "Nothing need change, unless it should match the judge."
THIN = "The coverage is too thin to rely on that: add noisier episodes."
UNSETTLED = "The search could not show whether that does harm."
LAST_STEPS_GUESSED = (
    "It may differ only in the episodes' last steps, where the model reads a next observation that "
    "the data lacks. Record next observations."
)
NOT_FINITE = "The model gave NaN or infinity on inputs that this check makes up."
CHANGE_THE_ENVIRONMENT = "Change the reward in the environment, and audit it again."
SUCCESS_NOT_SHOWN = "A pass needs a search that shows the reward to lead to the gate's `success`."
ONLY_REAL_STEPS = "It asks about steps that did not happen, for which there is no `info`."
NO_BASELINE = "The gate's limit is relative to a reference model, and there is none."


def against_level(
    status: CheckStatus, measured: Estimate, level: float, floor: bool, remedy: str
) -> str:
    """Say which level a measure is past. `remedy` is what would narrow its interval."""
    side = "below" if floor else "above"
    return {
        "pass": "",
        "warn": f"That is {side} the warning level of {level:.3g}.",
        "fail": f"That is {side} the limit of {level:.3g}.",
        "inconclusive": f"Its interval, {measured.low:.3g} to {measured.high:.3g}, straddles the "
        f"limit of {level:.3g}: {remedy}.",
    }[status]


def needs(need: Need) -> str:
    return f"It needs {NEEDS[need]}."


def required(reason: str) -> str:
    return f"This check is required, and could not run. {reason}"


def no_judge(demonstrations_unsearched: bool, is_copy: bool, had_any: bool) -> str:
    """Say why nothing vouches for the reward. `had_any` is whether something might have."""
    wanted = "Give an `objective` in the gate, logged rewards that vary, or a --reference"
    if demonstrations_unsearched:
        return (
            "Demonstrations can pass a reward only after a search, and none ran. Give --env, and "
            "leave the search on."
        )
    if is_copy:
        return outcome_messages.COPY
    if had_any:
        return f"No check could vouch that the reward pays for the task. {wanted}."
    return (
        f"Nothing says what the task is, and a pass needs that. {wanted}; or --preferences, "
        "--demonstrations or --env."
    )
