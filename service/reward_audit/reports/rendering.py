"""Pages and reports as HTML."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from reward_audit.analysis.pictures import Pictures
from reward_audit.reports import charts
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.selections import FeatureSelection
from reward_audit_client.resources.uploads import Model
from reward_audit_client.summaries import number, percent, searched

ASSETS = {
    "plotly.js": files("plotly") / "package_data" / "plotly.min.js",
    **{name: files(__package__) / "static" / name for name in ("page.js", "page.css", "docs.js")},
}
SEVERITY = ("fail", "inconclusive", "warn", "pass")


@dataclass(frozen=True)
class Report:
    """`reading` says what was read, inferred and dropped in the job's datasets."""

    job: Audit | FeatureSelection
    pictures: Pictures
    reading: list[str]


@dataclass(frozen=True)
class Version:
    model: Model
    audit: Audit | None


@cache
def _inline(name: str) -> Markup:
    return Markup(ASSETS[name].read_text(encoding="utf-8"))


@cache
def _script_hash(name: str) -> str:
    return base64.b64encode(hashlib.sha256(_inline(name).encode()).digest()).decode()


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"charts": charts, "inline": _inline, "script_hash": _script_hash}
    environment.filters |= {
        "number": number,
        "percent": percent,
        "searched": searched,
        "thousands": lambda count: f"{count:,}",
        "moment": lambda when: f"{when:%Y-%m-%d %H:%M} UTC",
        "fields": msgspec.structs.asdict,
        "worst_first": lambda checks: sorted(checks, key=lambda c: SEVERITY.index(c.status)),
    }
    return environment


def page(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(values)


def report(found: Report, standalone: bool) -> str:
    job = found.job
    kind = "audit" if isinstance(job, Audit) else "selection"
    template = kind if job.status == "succeeded" else "unfinished"
    return page(template, **vars(found), standalone=standalone)


def versions(name: str, found: list[Version], cursor: str | None) -> str:
    """A term that a version's formula lacks has weight zero there."""
    fitted = {
        each.model.version: {term.feature: term.weight for term in each.audit.formula.terms}
        for each in reversed(found)
        if each.audit and each.audit.formula and each.audit.formula.fits
    }
    terms = dict.fromkeys(term for weights in fitted.values() for term in weights)
    series = {term: {v: weights.get(term, 0.0) for v, weights in fitted.items()} for term in terms}
    drift = charts.lines(series, "version", "weight") if len(fitted) > 1 else None
    return page("versions", name=name, versions=found, cursor=cursor, drift=drift)


def comparison(*pair: Version) -> str:
    audits = {f"{v.model.name}@{v.model.version}": v.audit for v in pair if v.audit}
    formulas = {name: a.formula for name, a in audits.items() if a.formula and a.formula.fits}
    names = dict.fromkeys(check.name for audit in audits.values() for check in audit.checks)
    return page("compare", pair=pair, formulas=formulas, names=names)
