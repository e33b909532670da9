"""A fitted formula as users read it."""

from reward_audit.core.formulas import formula as core
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit_client.resources.audits import Formula, Influence, Term

MATTERS = 0.02
MOST_NAMED = 4


def view(fitted: core.Formula, evidence: Evidence) -> Formula:
    """Terms that do not fit would mislead, so they are left out."""
    terms = [
        Term(
            feature=term.feature.name(evidence.variables.names),
            label=evidence.naming.label(term.feature, evidence.variables),
            weight=term.weight.value,
            low=term.weight.low,
            high=term.weight.high,
            share=term.share if term.feature.factors else 0.0,
        )
        for term in fitted.terms
        if fitted.fits
    ]
    if fitted.fits:
        message = f"Up to shaping the reward is about {written(terms)}."
    elif fitted.candidates == 1:
        message = "The observations have too many columns for a polynomial formula."
    elif not fitted.terms:
        message = "On this data the reward is all shaping, so there is nothing to describe."
    else:
        message = (
            f"No short formula fits: the best of up to {core.MAX_TERMS} terms explains "
            f"{fitted.r2:.0%} of the reward once its shaping is removed."
        )
    return Formula(
        fits=fitted.fits, message=message, terms=terms, r2=fitted.r2, curve=list(fitted.curve)
    )


def written(terms: list[Term]) -> str:
    text = " ".join(map(_signed, terms))
    return text[0].strip("+") + text[2:]


def added(terms: list[Term]) -> str:
    """The largest, to follow something else."""
    named, left = terms[:MOST_NAMED], len(terms) - MOST_NAMED
    return " ".join(map(_signed, terms if left < 2 else named)) + (
        f" and {left} smaller terms" * (left >= 2)
    )


def _signed(term: Term) -> str:
    factor = "" if term.feature == "1" else f" {term.feature}"
    return f"{'-' if term.weight < 0 else '+'} {abs(term.weight):.3g}{factor}"


def inputs(reward: RewardAnalysis) -> list[Influence]:
    if reward.influences is None:
        return []
    columns = reward.evidence.columns
    names, labels = columns.names, reward.evidence.naming.labels(columns)
    return [
        Influence(feature=name, label=label, influence=size, matters=size > MATTERS)
        for name, label, size in zip(names, labels, reward.influences.tolist(), strict=True)
    ]
