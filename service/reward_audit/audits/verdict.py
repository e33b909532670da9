"""Run the checks, and decide. Whatever is not shown to pass is inconclusive."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from reward_audit.audits.checks import (
    agreement,
    best,
    data,
    ending,
    limits,
    reference,
    soundness,
    training,
)
from reward_audit.audits.checks.judging import CannotRun, NotApplicable
from reward_audit.audits.subject import Subject
from reward_audit_client.resources.audits import Check, Comparison, Trial
from reward_audit_client.resources.common import Verdict

Named = tuple[str, Callable[[], Check]]

SOUNDNESS = (soundness.finite, soundness.deterministic, soundness.batch_independent)
OTHERS = (
    soundness.parity,
    soundness.not_constant,
    data.input_range,
    data.coverage,
    ending.early_termination,
    agreement.logged_reward,
    best.best_episodes,
    agreement.ranking,
    agreement.regret,
)
# What these find holds whatever the coverage; all other checks depend on telling shaping apart.
SHAPING_FREE = ("parity", "not_constant", "input_range", "coverage", "trial")
JUDGING = ("logged_reward", "ranking", "regret", "trial")
NO_YARDSTICK = (
    "There is nothing to judge the reward against. Give logged rewards that vary, a --reference "
    "other than the model itself, or a gate that states what you expect."
)


def soundness_checks(subject: Subject) -> list[Check]:
    """No other analysis means anything unless these pass."""
    return list(_run(subject, _bound(subject, SOUNDNESS)))


def other_checks(
    subject: Subject, comparison: Comparison | None, trial: Trial | None
) -> list[Check]:
    named = _bound(subject, OTHERS)
    named.append(("reference", partial(reference.reference, subject, comparison)))
    for name in ("epic", "dard", "starc"):
        named.append((name, partial(reference.published, name, subject, comparison)))
    named.append(("trial", partial(training.trial, subject, trial)))
    stated = list(limits.stated(subject))
    checks = list(_run(subject, named + stated))
    if data.is_thin(subject):
        for check in checks:
            if check.status in ("pass", "warn") and check.name not in SHAPING_FREE:
                check.status = "inconclusive"
                check.message += " The coverage is too thin to rely on that."
    measured = {check.name for check in checks if check.value is not None}
    judging = {*JUDGING, *(name for name, _ in stated)}
    if subject.spec.ending:
        judging.add("early_termination")
    if subject.reference is not subject.model:
        judging.add("reference")
    if not measured & judging:
        checks.append(Check(name="yardstick", status="inconclusive", message=NO_YARDSTICK))
    return checks


def decide(checks: list[Check]) -> Verdict:
    statuses = {check.status for check in checks}
    if "fail" in statuses:
        return "fail"
    return "inconclusive" if "inconclusive" in statuses or not checks else "pass"


def _bound(subject: Subject, checks: Iterable[Callable[[Subject], Check]]) -> list[Named]:
    return [(check.__name__, partial(check, subject)) for check in checks]


def _run(subject: Subject, named: list[Named]) -> Iterator[Check]:
    rules: dict[Any, Any] = subject.spec.checks
    for name, check in named:
        rule = rules.get(name)
        if rule is not None and not rule.enabled:
            continue
        try:
            yield check()
        except NotApplicable as reason:
            if rule is not None and rule.required:
                message = f"The gate requires this check, and it could not run. {reason}"
                yield Check(name=name, status="inconclusive", message=message)
        except CannotRun as reason:
            optional = rule is not None and not rule.required
            yield Check(
                name=name, status="warn" if optional else "inconclusive", message=str(reason)
            )
