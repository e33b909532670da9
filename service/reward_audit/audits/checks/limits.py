"""The limits that a gate sets on costs, on the formula and on its terms."""

from collections.abc import Callable, Iterator
from functools import partial

from reward_audit.audits import formulas
from reward_audit.audits.checks.judging import CannotRun, Limit, column_of, index_of, resolve
from reward_audit.audits.subject import Subject
from reward_audit.core import formula
from reward_audit.core.intervals import Estimate
from reward_audit_client.resources.audits import Check
from reward_audit_client.resources.gates import Level

Measure = Callable[[Subject], Estimate]
ABSENT = 1e-4  # A term with a smaller share has no sign to speak of.


def stated(subject: Subject) -> Iterator[tuple[str, Callable[[], Check]]]:
    """Each limit in the gate, by the name of its check."""
    spec = subject.spec
    wanted: list[tuple[str, Level | float | None, Measure, str]] = [
        ("min_r2", spec.min_r2, _r2, "The formula's held-out R²"),
        ("max_terms", spec.max_terms, _terms, "The number of terms in the formula"),
    ]
    for cost, level in spec.max_cost.items():
        wanted.append((f"max_cost:{cost}", level, partial(_cost, cost), f"The simplified {cost}"))
    for name, rule in spec.features.items():
        for quantity, measure in (("weight", _weight), ("share", _share)):
            for key in (f"min_{quantity}", f"max_{quantity}"):
                what = f"The {quantity} of `{name}`"
                wanted.append((f"{key}:{name}", getattr(rule, key), partial(measure, name), what))
        if rule.sign:
            yield f"sign:{name}", partial(_sign, subject, name, rule.sign)
    for name, limit, each, what in wanted:
        if limit is not None:
            yield name, partial(_within, subject, name, limit, each, what)
    for name in spec.must_not_matter:
        yield f"must_not_matter:{name}", partial(_must_not_matter, subject, name)


def _within(
    subject: Subject, name: str, level: Level | float, measure: Measure, what: str
) -> Check:
    limit = resolve(subject, level, Limit(floor=name.startswith("min_")), measure)
    measured = measure(subject)
    return limit.check(name, measured, f"{what} is {measured.value:.3g}.")


def _cost(name: str, subject: Subject) -> Estimate:
    for result in subject.simplified:
        if result.cost.name == name:
            return Estimate.exact(result.after)
    raise CannotRun(f"{name} needs consecutive transitions, and this data has too few.")


def _r2(subject: Subject) -> Estimate:
    return Estimate.exact(subject.formula.r2)


def _fitted(subject: Subject) -> formula.Formula:
    if not subject.formula.fits:
        raise CannotRun("No short formula fits the reward, so its terms cannot be judged.")
    return subject.formula


def _terms(subject: Subject) -> Estimate:
    return Estimate.exact(len(_fitted(subject).terms))


def _term(name: str, subject: Subject) -> formula.Term:
    """A feature that the formula left out is fitted beside its terms, not taken for zero."""
    variables, known = subject.variables, formula.candidates(subject.variables)
    names, labels = variables.names, subject.naming.labels(variables)
    feature = known[index_of(name, [f.name(names) for f in known], [f.name(labels) for f in known])]
    fitted = _fitted(subject)
    features = list(dict.fromkeys([*(term.feature for term in fitted.terms), feature]))
    row = variables(subject.sample.data)
    terms = formula.weigh(features, subject.residual, row, subject.space, fitted.r2, subject.seed)
    return next(term for term in terms if term.feature == feature)


def _weight(name: str, subject: Subject) -> Estimate:
    return _term(name, subject).weight


def _share(name: str, subject: Subject) -> Estimate:
    return Estimate.exact(_term(name, subject).share)


def _sign(subject: Subject, name: str, sign: str) -> Check:
    term = _term(name, subject)
    check = Limit(fail=0, floor=sign == "positive").check(
        f"sign:{name}",
        term.weight,
        f"`{name}` must be {sign}; its weight is {term.weight.value:.3g}.",
    )
    if term.share < ABSENT:
        check.status, check.message = (
            "fail",
            f"`{name}` must be {sign}, and has no part in the reward.",
        )
    return check


def _must_not_matter(subject: Subject, name: str) -> Check:
    column = column_of(subject, name)
    if subject.influences is None:
        raise CannotRun("The observations have too many columns to try one at a time.")
    if subject.columns(subject.sample.data)[:, column].std() == 0:
        raise CannotRun(f"`{name}` is constant in this data, so its effect cannot be seen.")
    size = float(subject.influences[column])
    return Limit(fail=formulas.MATTERS).check(
        f"must_not_matter:{name}",
        Estimate.exact(size),
        f"With shaping removed, the influence of `{name}` on the reward is {size:.3g}.",
    )
