"""A model's versions: what stands against each, how they went, and two side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from reward_audit.reports import charts
from reward_audit.reports.charts import Line, Lines, Point
from reward_audit_client.judging import JUDGES
from reward_audit_client.resources.audits import Audit, Formula
from reward_audit_client.resources.common import Verdict
from reward_audit_client.resources.decisions import Clearance
from reward_audit_client.resources.uploads import Model
from reward_audit_client.summaries import named, number

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class GateAnswer:
    """What `reward-audit gate` answers now. `audit_id` is the audit to read about it."""

    gate: str
    clearance: Clearance
    audit_id: str


@dataclass(frozen=True)
class Version:
    """`audits` are newest first."""

    model: Model
    audits: list[Audit]
    gate_answers: list[GateAnswer] = field(default_factory=list)

    @property
    def name(self) -> str:
        return named(self.model)

    @property
    def judged(self) -> Audit | None:
        return next((each for each in self.audits if each.verdict), None)

    @property
    def ungated(self) -> Audit | None:
        return next((a for a in self.audits if a.verdict and "gate" not in a.inputs), None)

    @property
    def formula(self) -> Formula | None:
        return next((a.formula for a in self.audits if a.formula and a.status == "succeeded"), None)

    @property
    def failures(self) -> list[GateAnswer]:
        return [each for each in self.gate_answers if each.clearance.verdict == "fail"]


def over_versions(versions: Sequence[Version]) -> dict[str, Lines]:
    """Chart each version's latest verdict, by caption. A failure that stands overrules it."""
    judged = sorted((v for v in versions if v.judged), key=lambda each: each.model.version)
    if len(judged) < 2:
        return {}
    found = {
        "Outcome": _chart(judged, _outcome, "from doing nothing (0) to the best known (1)"),
        "Distance": _chart(judged, _distance, "from the judge: 0 is equivalent, 1 opposite"),
        "Verdict": _chart(
            judged, lambda v: WORST_FIRST.index(_verdict(v)), "a point opens its audit"
        ),
    }
    found["Verdict"].y_ticks = [(float(k), name) for k, name in enumerate(WORST_FIRST)]
    found["Verdict"].y_range = -0.4, 2.4
    return {caption: chart for caption, chart in found.items() if chart.series[0].y}


def drift(versions: Sequence[Version]) -> Lines | None:
    """Plot the formula's weights by version. A term that a version lacks has weight zero."""
    fitted = {
        each.model.version: {term.label: term.weight for term in each.formula.terms}
        for each in sorted(versions, key=lambda each: each.model.version)
        if each.formula and each.formula.fits
    }
    terms = dict.fromkeys(term for weights in fitted.values() for term in weights)
    series = {term: {v: weights.get(term, 0.0) for v, weights in fitted.items()} for term in terms}
    return charts.lines(series, "version", "weight") if len(fitted) > 1 else None


def _verdict(version: Version) -> Verdict:
    assert version.judged is not None
    return "fail" if version.failures else version.judged.verdict or "inconclusive"


def _outcome(version: Version) -> float | None:
    search = version.judged and version.judged.search
    return search.outcome if search else None


def _distance(version: Version) -> float | None:
    values = {check.name: check.value for check in version.judged.checks} if version.judged else {}
    return next((values[name] for name in JUDGES if values.get(name) is not None), None)


def _chart(versions: list[Version], measure: Callable[[Version], float | None], y: str) -> Lines:
    x, values, points = [], [], []
    for each in versions:
        if (value := measure(each)) is None or each.judged is None:
            continue
        told = [f"version {each.model.version}: {_verdict(each)}"]
        figures = {"outcome": _outcome(each), "distance": _distance(each)}
        told += [f"{name} {number(v)}" for name, v in figures.items() if v is not None]
        audit = each.failures[0].audit_id if each.failures else each.judged.id
        points.append(Point(_verdict(each), told, f"/audits/{audit}"))
        x.append(each.model.version)
        values.append(value)
    first, last = versions[0].model.version, versions[-1].model.version
    margin, low, high = 0.05 * (last - first), min([0.0, *values]), max([1.0, *values])
    return Lines(
        [Line(y, values, x, charts.GREY, points)],
        "version",
        y,
        130,
        x_range=(first - margin, last + margin),
        y_range=(low - 0.08 * (high - low), high + 0.08 * (high - low)),
        whole=True,
    )
