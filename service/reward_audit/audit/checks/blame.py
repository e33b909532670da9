"""For a check that a reward of named terms does not pass, the term that is the cause, if one is."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reward_audit.audit.case import Case
from reward_audit.audit.checks.base import Finding
from reward_audit.audit.terms import because_of, not_finite
from reward_audit.core.measures import termination
from reward_audit.core.measures.stretches import pay_ahead
from reward_audit.core.shaping.unshaping import ROUNDING, rms
from reward_audit.evidence.agreement import Agreement
from reward_audit.models.terms import Terms
from reward_audit_client.summaries import number

MOST = 0.5  # One term is the cause if it makes more than this share of a fault.
HAIR = 0.005  # Distances that differ by less are alike.


def cause(case: Case, found: Finding) -> str:
    """A sentence to add to the finding's message, or nothing."""
    terms = case.reward.terms
    if terms is None or found.status == "pass" or found.complete or found.name not in CAUSES:
        return ""
    return CAUSES[found.name](case, terms, found)


def _unsteady(case: Case, terms: Terms, found: Finding) -> str:
    if not found.transitions:
        return ""
    given = case.evidence.given
    alone = np.vstack([terms.paid(given.rows(np.array([row]))) for row in found.transitions])
    change = np.abs(terms.paid(given)[found.transitions] - alone).max(axis=0)
    return because_of(terms, change > (found.threshold or 0) / len(change))


def _ending(case: Case, terms: Terms, found: Finding) -> str:
    """The finding's value is the gain from going on, which has the wrong sign."""
    data = case.evidence.dataset
    if data is None or found.status != "fail" or not (found.value and found.episodes):
        return ""
    long = data.select(np.array(found.episodes))
    ending = terms.paid(long.with_done(True))
    if data.done.any():
        ending += termination.bonuses(terms.paid, data.rows(data.done)).mean(axis=0)
    faults = np.sign(found.value) * np.array(
        [
            termination.mean_gain(long, paid, at_the_end, case.evidence.gamma)
            for paid, at_the_end in zip(terms.paid(long).T, ending.T, strict=True)
        ]
    )
    return because_of(terms, faults > MOST * faults.clip(0).sum())


def _overpaid(case: Case, terms: Terms, found: Finding) -> str:
    data, gamma = case.evidence.dataset, case.evidence.gamma
    if data is None or not found.transitions:
        return ""
    ahead = np.array([pay_ahead(data, paid, gamma) for paid in terms.paid(data).T])
    excess = ahead[:, found.transitions[0]] - np.median(ahead, axis=1)
    return because_of(terms, excess > MOST * excess.clip(0).sum())


def _distance(agreement: Agreement | None, terms: Terms, found: Finding) -> str:
    """The term whose weight alone would bring the distance within the level that it is past."""
    if agreement is None or not found.threshold or agreement.overall.value <= found.threshold:
        return ""
    parts = agreement.space.remove_everywhere(terms.paid(agreement.reward.evidence.data))
    options = []
    for name, part in zip(terms.names, parts.T, strict=True):
        both = np.column_stack([agreement.ours - part, part])
        rest, own = np.linalg.lstsq(both, agreement.theirs)[0]
        if rest > 0 and rms(both[:, 0]) > ROUNDING * rms(part):
            options.append((rms(both @ [rest, own] - agreement.theirs), name, own / rest))
    if not options:
        return ""
    _, name, factor = min(options)
    moved = agreement.ours + (factor - 1) * parts[:, terms.names.index(name)]
    if (after := replace(agreement, ours=moved).overall.value) > found.threshold:
        return ""
    without = replace(agreement, ours=agreement.ours - parts[:, terms.names.index(name)])
    needless = without.overall.value <= after + HAIR
    change = "without it" if needless else f"at {number(factor)} times its weight"
    return f" That comes from the term `{name}`: {change}, the distance would be {after:.3f}."


CAUSES: dict[str, Callable[[Case, Terms, Finding], str]] = {
    "finite": lambda case, terms, _: not_finite(terms, case.evidence.data),
    "deterministic": _unsteady,
    "batch_independent": _unsteady,
    "early_termination": _ending,
    "overpaid": _overpaid,
    "objective": lambda case, terms, found: _distance(case.aim, terms, found),
    "logged_reward": lambda case, terms, found: _distance(case.log, terms, found),
    "reference": lambda case, terms, found: _distance(case.compared, terms, found),
}
