"""The limits that a gate states on costs, on the formula and on its terms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from reward_audit.audit.checks.base import CannotRun, Finding, Limit, column_of, index_of, passed
from reward_audit.core.formulas import formula
from reward_audit.core.formulas.features import CONSTANT
from reward_audit.core.measures.intervals import Estimate
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.presentation import formulas
from reward_audit_client.resources.audits import Search
from reward_audit_client.resources.checks import CheckRow, Levels
from reward_audit_client.resources.gates import GateSpec, Level

Measure = Callable[[RewardAnalysis], Estimate]
ABSENT = 1e-4  # A term with a smaller share has no sign to speak of.
SPELT_OUT = 0.9


@dataclass(frozen=True)
class Stated:
    """A check that only a gate brings: its row, its function and the gate's levels for it."""

    row: CheckRow
    function: Callable[..., Finding]
    level: Level | float | None = None


def stated(gate: GateSpec) -> Iterator[Stated]:
    wanted: list[tuple[str, Level | float | None, Measure, str]] = [
        ("min_r2", gate.min_r2, _r2, "The formula's held-out R²"),
        ("max_terms", gate.max_terms, _terms, "The number of terms in the formula"),
    ]
    for cost, level in gate.max_cost.items():
        wanted.append((f"max_cost:{cost}", level, partial(_cost, cost), f"The simplified {cost}"))
    for name, rule in gate.features.items():
        for quantity, measure in (("weight", _weight), ("share", _share)):
            for key in (f"min_{quantity}", f"max_{quantity}"):
                what = f"The {quantity} of `{name}`"
                wanted.append((f"{key}:{name}", getattr(rule, key), partial(measure, name), what))
        if rule.sign:
            row = CheckRow(f"sign:{name}", "", can_pass=True, needs_coverage=True)
            yield Stated(row, partial(_sign, name, rule.sign))
    for name, limit, each, what in wanted:
        if limit is not None:
            row = CheckRow(name, "", (), Levels(floor=name.startswith("min_")), needs_coverage=True)
            yield Stated(row, partial(_within, each, what), limit)
    if gate.dynamics:
        yield Stated(CheckRow("dynamics", ""), _true_dynamics)
    for name in gate.must_not_matter:
        row = CheckRow(f"must_not_matter:{name}", "", needs_coverage=True)
        yield Stated(row, partial(_must_not_matter, name))


def _true_dynamics(searched: Search | None, evidence: Evidence) -> Finding:
    if searched is None or searched.dynamics == "fitted" or evidence.simulator is None:
        raise CannotRun(
            "The gate requires a search in a true simulator, and none ran. Give --env and a judge."
        )
    if all(each.distrust for each in searched.outcomes):
        raise CannotRun(
            "The gate requires a search in a true simulator, and this one cannot be trusted."
        )
    return passed(f"The search ran in {evidence.simulator.id}.")


def _within(measure: Measure, what: str, reward: RewardAnalysis, limit: Limit) -> Finding:
    measured = measure(reward)
    return limit.finding(measured, f"{what} is {measured.value:.3g}.")


def _cost(name: str, reward: RewardAnalysis) -> Estimate:
    for result in reward.simplified:
        if result.cost.name == name:
            return Estimate.exact(result.after)
    raise CannotRun(f"{name} needs consecutive transitions, and this data has too few.")


def _r2(reward: RewardAnalysis) -> Estimate:
    return Estimate.exact(reward.formula.r2)


def _fitted(reward: RewardAnalysis) -> formula.Formula:
    if not reward.formula.fits:
        raise CannotRun("No short formula fits the reward, so its terms cannot be judged.")
    return reward.formula


def _terms(reward: RewardAnalysis) -> Estimate:
    return Estimate.exact(len(_fitted(reward).terms))


def _term(name: str, reward: RewardAnalysis) -> formula.Term:
    """A feature that the formula left out is fitted beside its terms, not taken for zero."""
    evidence, fitted = reward.evidence, _fitted(reward)
    known = formula.candidates(evidence.variables)
    names, labels = evidence.variables.names, evidence.naming.labels(evidence.variables)
    feature = known[index_of(name, [f.name(names) for f in known], [f.name(labels) for f in known])]
    features = list(dict.fromkeys([*(term.feature for term in fitted.terms), feature]))
    terms = formula.weigh(features, reward.target, fitted.r2)
    return next(term for term in terms if term.feature == feature)


def _weight(name: str, reward: RewardAnalysis) -> Estimate:
    return _term(name, reward).weight


def _share(name: str, reward: RewardAnalysis) -> Estimate:
    return Estimate.exact(_term(name, reward).share)


def _sign(name: str, sign: str, reward: RewardAnalysis, gate: GateSpec) -> Finding:
    term = _term(name, reward)
    if term.share < ABSENT:
        message = f"`{name}` must be {sign}, and has no part in the reward."
        return Finding(status="fail", message=message, value=term.weight.value, threshold=0)
    found = Limit(fail=0, floor=sign == "positive").finding(
        term.weight, f"`{name}` must be {sign}; its weight is {term.weight.value:.3g}."
    )
    found.weak = not _spelt_out(reward, gate)
    return found


def _spelt_out(reward: RewardAnalysis, gate: GateSpec) -> bool:
    """Signs say what the task is only if the terms that have one are nearly all of the reward."""
    signed = {_term(name, reward).feature for name, rule in gate.features.items() if rule.sign}
    share = sum(t.share for t in reward.formula.terms if t.feature in signed - {CONSTANT})
    return share >= SPELT_OUT


def _must_not_matter(name: str, reward: RewardAnalysis) -> Finding:
    evidence = reward.evidence
    column = column_of(evidence, name)
    if reward.influences is None:
        raise CannotRun("The observations have too many columns to try one at a time.")
    if evidence.columns(evidence.sample.data)[:, column].std() == 0:
        raise CannotRun(f"`{name}` is constant in this data, so its effect cannot be seen.")
    size = float(reward.influences[column])
    return Limit(fail=formulas.MATTERS).finding(
        Estimate.exact(size),
        f"With shaping removed, the influence of `{name}` on the reward is {size:.3g}.",
    )
