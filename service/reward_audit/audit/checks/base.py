"""What every check uses: levels, and the two ways in which one does not run.

A check is a function, marked `@check`, with a row of its name in the client's `resources/checks`.
Each of its parameters is handed the part of the `Case` that has that name, and `limit` its levels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeVar

import numpy as np

from reward_audit.audit.verdict import SEVERITY
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.transitions import Array
from reward_audit.evidence.data import Evidence
from reward_audit_client.resources.audits import Check, CheckStatus
from reward_audit_client.resources.checks import Levels

CITED = 10
GUESSING = (
    "It may differ only in the episodes' last steps, where the model reads a next observation that "
    "the data lacks. Record next observations."
)
FUNCTIONS: dict[str, Callable[..., "Finding"]] = {}
F = TypeVar("F", bound=Callable[..., "Finding"])


def check(function: F) -> F:
    FUNCTIONS[function.__name__] = function
    return function


class Finding(Check, kw_only=True):
    """A check's answer. No pass may rest on a `weak` one, and a `firm` one yields to no search.

    One that is `complete` gets no advice.
    """

    name: str = ""
    weak: bool = False
    firm: bool = False
    complete: bool = False


class NotApplicable(Exception):
    """There is nothing for the check to look at. It is left out, unless the gate asks for it."""


class CannotRun(Exception):
    """The check is needed, and has no answer."""


@dataclass(frozen=True)
class Limit(Levels):
    """`stated` is whether the gate set the failing level."""

    stated: bool = False

    def status(self, measured: Estimate) -> CheckStatus:
        if not np.isfinite([measured.value, measured.low, measured.high]).all():
            raise CannotRun("The model gave NaN or infinity on inputs that this check makes up.")
        sign = -1 if self.floor else 1
        best, worst = sorted((sign * measured.low, sign * measured.high))
        if self.fail is not None and worst > sign * self.fail:
            return "fail" if best > sign * self.fail else "inconclusive"
        bad = self.warn is not None and sign * measured.value > sign * self.warn
        return "warn" if bad else "pass"

    def finding(
        self, measured: Estimate, message: str, remedy: str = "add episodes", **cited: Any
    ) -> Finding:
        status = self.status(measured)
        level = self.warn if status == "warn" or self.fail is None else self.fail
        side = "below" if self.floor else "above"
        message += {
            "pass": "",
            "warn": f" That is {side} the warning level of {level or 0:.3g}.",
            "fail": f" That is {side} the limit of {level or 0:.3g}.",
            "inconclusive": f" Its interval, {measured.low:.3g} to {measured.high:.3g}, straddles "
            f"the limit of {level or 0:.3g}: {remedy}.",
        }[status]
        if measured.low < measured.high:
            cited |= {"low": measured.low, "high": measured.high}
        return Finding(
            status=status, message=message, value=measured.value, threshold=level, **cited
        )


def passed(message: str) -> Finding:
    return Finding(status="pass", message=message)


def worst(findings: list[Finding]) -> Finding:
    return max(findings, key=lambda each: SEVERITY.index(each.status))


def largest(sizes: Array) -> Array:
    """The rows where `sizes` are largest."""
    rows = np.flatnonzero(sizes > 0)
    return np.asarray(rows[np.argsort(-sizes[rows], kind="stable")[:CITED]])


def column_of(evidence: Evidence, name: str) -> int:
    """A misspelt name must not pass as a column that is within its limits."""
    return index_of(name, evidence.columns.names, evidence.naming.labels(evidence.columns))


def index_of(name: str, *spellings: list[str]) -> int:
    def plain(text: str) -> str:
        factors = "".join(text.lower().replace("×", "*").replace("**", "^").split()).split("*")
        return "*".join(sorted(factors))

    known = {plain(each): (i, each) for names in spellings[::-1] for i, each in enumerate(names)}
    if plain(name) in known:
        return known[plain(name)][0]
    close = get_close_matches(plain(name), known, n=1)
    advice = f" Did you mean `{known[close[0]][1]}`?" if close else ""
    raise CannotRun(f"The gate names `{name}`, which this data does not have.{advice}")
