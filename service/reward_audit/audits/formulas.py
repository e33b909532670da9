"""A fitted formula as users read it."""

from reward_audit.audits.subject import Subject
from reward_audit.core import formula as core
from reward_audit_client.resources.audits import Formula, Influence, Term

MATTERS = 0.02


def view(fitted: core.Formula, subject: Subject) -> Formula:
    """Terms that do not fit would mislead, so they are left out."""
    terms = [
        Term(
            feature=term.feature.name(subject.variables.names),
            label=subject.naming.label(term.feature, subject.variables),
            weight=term.weight.value,
            low=term.weight.low,
            high=term.weight.high,
            share=term.share,
        )
        for term in fitted.terms
        if fitted.fits
    ]
    if fitted.fits:
        message = f"Up to shaping the reward is about {written(terms)}."
    elif fitted.candidates == 0:
        message = "On this data the reward is all shaping, so there is nothing to describe."
    elif fitted.candidates == 1:
        message = "The observations have too many columns for a polynomial formula."
    else:
        message = (
            f"No short formula fits: the best of up to {core.MAX_TERMS} terms explains "
            f"{fitted.r2:.0%} of the reward once its shaping is removed."
        )
    return Formula(
        fits=fitted.fits, message=message, terms=terms, r2=fitted.r2, curve=list(fitted.curve)
    )


def written(terms: list[Term], leading_sign: bool = False) -> str:
    def signed(term: Term) -> str:
        factor = "" if term.feature == "1" else f" {term.feature}"
        return f"{'-' if term.weight < 0 else '+'} {abs(term.weight):.3g}{factor}"

    text = " ".join(map(signed, terms))
    return text if leading_sign else text[0].strip("+") + text[2:]


def inputs(subject: Subject) -> list[Influence]:
    if subject.influences is None:
        return []
    names, labels = subject.columns.names, subject.naming.labels(subject.columns)
    return [
        Influence(feature=name, label=label, influence=size, matters=size > MATTERS)
        for name, label, size in zip(names, labels, subject.influences.tolist(), strict=True)
    ]
