"""What a repair says of its changes, its rounds and how it ended."""

import re
from collections.abc import Sequence

from reward_audit.core.formulas.features import Bump, Monomial, Squares
from reward_audit.judges.examples import Meaning
from reward_audit.models.edits import Edit
from reward_audit.presentation.phrases import listed, sentences, step
from reward_audit_client.resources.audits import Audit, worst_first
from reward_audit_client.resources.repairs import FILE, WEIGHTS_FILE, Repair

NOT_BOTH = (
    f"{FILE} already has the new weights. Use it with your old config, or the original with "
    f"{WEIGHTS_FILE}, but not both."
)
REWRITE = "Rewrite the reward, so that good behaviour earns more."
PAID_ENDINGS = {"failure": "ending early", "success": "never finishing"}


def in_words(
    edit: Edit, amount: float, labels: Sequence[str], term: str | None = None, is_own: bool = False
) -> str:
    """Describe an edit, with every digit of its amount. `labels` are those of the variables."""
    size, stated = f"{abs(amount):g}", f"{edit.stated(amount):g}"
    adds = f"Adds {size} to" if amount > 0 else f"Subtracts {size} from"
    match edit.kind:
        case "constant":
            return f"{adds} every step"
        case "ending":
            return f"{adds} the step that terminates an episode"
        case "success":
            return f"{adds} each step at which `{term}` is true"
        case "objective":
            return f"Adds {size} × the gate's objective to every step"
        case "weight" if is_own:
            return f"Multiplies `{term}` by {stated}"
        case "weight":
            return f"Changes the weight of `{term}` from {edit.knot:g} to {stated}"
        case "cap":
            return f"Caps each step's reward at {stated}"
        case "leaving":
            return (
                f"Subtracts {size} × the squared distance of the observation from the data's "
                "range, in standard deviations"
            )
    return _charge(edit, size, labels)


def _charge(edit: Edit, size: str, labels: Sequence[str]) -> str:
    if isinstance(bump := edit.feature, Bump):
        places = zip(bump.factors, bump.centre, bump.widths, strict=True)
        near = ", ".join(f"{labels[i]} = {at:g} ± {width:g}" for i, at, width in places)
        return f"Subtracts up to {size}, in a bell curve around {near}"
    what, from_zero = edit.feature.name(labels, " × "), (edit.knot, edit.side) == (0, 1)
    if isinstance(edit.feature, Monomial) and (choice := re.fullmatch(r"\[(.+)=(.+)\]", what)):
        return f"Subtracts {size} from each step at which {choice[1]} is {choice[2]}"
    if isinstance(edit.feature, Squares) and from_zero:
        return f"Subtracts {size} × {what}"
    where = f"{'above' if edit.side > 0 else 'below'} {edit.knot:g}"
    return f"Subtracts {size} for each unit by which {what} is {where}"


def found(suspect: str | None, wrong_ending: Meaning) -> str | None:
    """Say what a round found against a reward, in words that follow "found"."""
    paid_for = suspect or (wrong_ending and PAID_ENDINGS[wrong_ending])
    return f"that it pays for {paid_for}" if paid_for else None


def conclusion(result: Repair, knows_good: bool, remark: str) -> str:
    """Say how a repair ended, once all else is filled in. `remark` is about its file."""
    assert result.audit is not None
    if result.outcome == "unchanged":
        return "Unchanged. The reward passes its audit as it is."
    if result.outcome == "repaired":
        changes = [f"{each.description}." for each in result.changes]
        answered = " or for ".join(dict.fromkeys(each.answers for each in result.changes))
        passes = f"It no longer pays for {answered}, and passes a new audit."
        return sentences("Repaired.", *changes, passes, remark)
    reason, last = _reason(result.audit), result.rounds[-1].found
    if result.changes:
        does = "fails its audit" if result.verdict == "fail" else "is not shown to be safe"
        advice = step(REWRITE) if result.verdict == "fail" else ""
        return sentences(f"Not repaired. The best change that was found {does}.", reason, advice)
    if last is None:
        return sentences("Not repaired. Its audit names no behaviour to correct.", reason)
    return f"Not repaired. The last audit found {last}. {_why_stopped(result, knows_good)}"


def _why_stopped(result: Repair, knows_good: bool) -> str:
    if len(result.rounds) == result.settings.rounds:
        return "That was the last of the `rounds` allowed: allow more."
    if not knows_good:
        return sentences(
            "The search found no good behaviour for a change to favour.",
            step("Give episodes that do the task, or search for longer (`budget=`)."),
        )
    return sentences("No small change puts good behaviour ahead of that.", step(REWRITE))


def _reason(audit: Audit) -> str:
    checks = worst_first(audit.checks)
    return next((each.message for each in checks if each.status == audit.verdict), "")


def without_advice_to_repair(message: str) -> str:
    """A check's message, for someone who has just run a repair."""
    parts = re.split(r"(?<=\.) (?=[A-Z])", message)
    return " ".join(each for each in parts if not re.search(r"[` .]repair[`(]", each))


def no_file(is_own: bool) -> str:
    where = "the environment" if is_own else "its code"
    return f"The reward is code, so there is no {FILE}. Make these changes in {where}."


def more_inputs(names: Sequence[str]) -> str:
    if not names:
        return ""
    return f"The change reads {listed(names)}, so {FILE} takes that besides the original's inputs."


def other_form(inputs: Sequence[str]) -> str:
    return (
        f"The change does not fit the original's inputs and outputs. So {FILE} takes "
        f"{listed(inputs)} as the environment gives them, and returns the final `reward`: use it "
        "with no signature, normalisation or transform."
    )


def about_weights(is_own: bool) -> str:
    """The comment at the top of the file of weights."""
    if is_own:
        return "Multiply each term's weight in your environment by its factor here."
    return "New weights for the original reward's terms."
