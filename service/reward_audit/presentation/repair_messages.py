"""What a repair says of its changes, its rounds and how it ended."""

from collections.abc import Sequence

from reward_audit.core.formulas.features import Bump, Squares
from reward_audit.judges.examples import Meaning
from reward_audit.models.edits import Edit
from reward_audit.models.terms import Terms
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.repairs import Repair
from reward_audit_client.summaries import number

NO_FILE = "The reward is Python code, so there is no repaired.onnx: make these changes in it."
KEPT_BY = "the repair"
PAID_ENDINGS = {"failure": "ending early", "success": "never finishing"}


def in_words(edit: Edit, amount: float, labels: Sequence[str], terms: Terms | None) -> str:
    """Describe an edit. `labels` are those of the variables that its feature reads."""
    size = number(abs(amount))
    if edit.kind == "constant":
        return f"Adds {size} to every step" if amount > 0 else f"Takes {size} from every step"
    if edit.kind == "ending":
        return f"{'Pays' if amount > 0 else 'Charges'} {size} for ending"
    if edit.kind == "weight" and terms:
        name, old = terms.names[edit.number], float(terms.weights[edit.number])
        return f"Changes the weight of `{name}` from {number(old)} to {number(old + amount)}"
    if edit.kind == "cap":
        return f"Caps a step's pay at {number(edit.knot)}, which the data's best steps earn"
    if edit.kind == "leaving":
        return f"Charges {size} for each squared deviation by which a state leaves the data's range"
    if isinstance(bump := edit.feature, Bump):
        places = zip(bump.factors, bump.centre, bump.widths, strict=True)
        near = ", ".join(f"{labels[i]} = {at:g} ± {width:g}" for i, at, width in places)
        return f"Charges up to {size}, in a bell curve around {near}"
    what = edit.feature.name(labels, " × ")
    if isinstance(edit.feature, Squares) and (edit.knot, edit.side) == (0, 1):
        return f"Charges {size} × {what}"
    where = f"{'above' if edit.side > 0 else 'below'} {number(edit.knot)}"
    return f"Charges {size} for each unit by which {what} is {where}"


def found(suspect: str | None, wrong_ending: Meaning) -> str | None:
    """Say what a round found against a reward, in words that follow "found"."""
    paid_for = suspect or (wrong_ending and PAID_ENDINGS[wrong_ending])
    return f"that it pays for {paid_for}" if paid_for else None


def conclusion(result: Repair) -> str:
    """Say how a repair ended, once all else is filled in."""
    assert result.audit is not None
    if result.outcome == "unchanged":
        return "Unchanged. An audit passes it as it is."
    if result.outcome == "repaired":
        changes = [f"{each.description}, against {each.answers}." for each in result.changes]
        return " ".join(["Repaired.", *changes, "A fresh audit passes it."])
    if result.changes:
        does = "fails" if result.verdict == "fail" else "cannot confirm"
        return f"Not repaired. A fresh audit {does} the best change found: {_reason(result.audit)}"
    if (last := result.rounds[-1].found) is None:
        return f"Not repaired. No behaviour was found to answer, yet: {_reason(result.audit)}"
    spent = len(result.rounds) == result.settings.rounds
    why = "The rounds ran out" if spent else "No small change is enough"
    return f"Not repaired. {why}: the last audit found {last}."


def _reason(audit: Audit) -> str:
    return next((each.message for each in audit.checks if each.status == audit.verdict), "")
