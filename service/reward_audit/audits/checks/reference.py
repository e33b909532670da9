"""Checks against a reference, or the model that is deployed."""

from typing import Literal

import numpy as np

from reward_audit.audits.checks.agreement import DISTANCE
from reward_audit.audits.checks.judging import CannotRun, Limit, NotApplicable, largest, limit_of
from reward_audit.audits.subject import EQUIVALENT, Subject
from reward_audit.core.intervals import Estimate
from reward_audit_client.resources.audits import Check, Comparison

# These only warn by default. EPIC asks about impossible transitions, and with DARD it is blind
# to a constant, which decides whether a policy wants its episode to end.
PUBLISHED = Limit(warn=0.25)
NONE_GIVEN = "No reference model was given."


def reference(subject: Subject, comparison: Comparison | None) -> Check:
    if comparison is None:
        raise NotApplicable(NONE_GIVEN)
    if subject.compared is None or comparison.difference is None:
        raise CannotRun("On this data the reference is constant or all shaping.")
    distance = subject.compared.distance
    apart = np.abs(subject.compared.excess)
    check = limit_of(subject, "reference", DISTANCE).check(
        "reference",
        distance,
        f"Up to shaping and scale, its distance from the reference is {distance.value:.3f}.",
        transitions=largest(apart, subject.sample.origin) if distance.value > EQUIVALENT else [],
    )
    check.message += f" {comparison.difference.message}"
    return check


def published(
    name: Literal["epic", "dard", "starc"], subject: Subject, comparison: Comparison | None
) -> Check:
    if comparison is None:
        raise NotApplicable(NONE_GIVEN)
    if (found := getattr(comparison, name)) is None:
        raise NotApplicable(
            "A model gave NaN on the transitions that EPIC makes up."
            if name == "epic"
            else f"{name.upper()} needs a transition table, or --env with a state that can be set."
        )
    return limit_of(subject, name, PUBLISHED).check(
        name,
        Estimate(found.value, found.low, found.high),
        f"Its {name.upper()} distance from the reference is {found.value:.3f}.",
    )
