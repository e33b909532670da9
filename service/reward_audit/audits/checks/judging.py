"""What every check uses: levels, and the two ways in which one does not run."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from reward_audit.audits.subject import Subject
from reward_audit.core.intervals import Estimate
from reward_audit.core.transitions import Array
from reward_audit_client.resources.audits import Check, CheckStatus
from reward_audit_client.resources.gates import CheckName, Level

EVIDENCE = 10


class NotApplicable(Exception):
    """There is nothing for the check to look at. It is left out, unless the gate asks for it."""


class CannotRun(Exception):
    """The check is needed, and has no answer."""


@dataclass(frozen=True)
class Limit:
    """A measure is bad above the levels or, for a `floor`, below them."""

    warn: float | None = None
    fail: float | None = None
    floor: bool = False

    def status(self, measured: Estimate) -> CheckStatus:
        if not np.isfinite([measured.value, measured.low, measured.high]).all():
            raise CannotRun("The model gave NaN or infinity on inputs that this check makes up.")
        sign = -1 if self.floor else 1
        best, worst = sorted((sign * measured.low, sign * measured.high))
        if self.fail is not None and worst > sign * self.fail:
            return "fail" if best > sign * self.fail else "inconclusive"
        bad = self.warn is not None and sign * measured.value > sign * self.warn
        return "warn" if bad else "pass"

    def check(self, name: str, measured: Estimate, message: str, **evidence: Any) -> Check:
        status = self.status(measured)
        level = self.warn if status == "warn" or self.fail is None else self.fail
        side = "below" if self.floor else "above"
        message += {
            "pass": "",
            "warn": f" That is {side} the warning level of {level or 0:.3g}.",
            "fail": f" That is {side} the limit of {level or 0:.3g}.",
            "inconclusive": f" Its interval, {measured.low:.3g} to {measured.high:.3g}, straddles "
            f"the limit of {level or 0:.3g}: add episodes.",
        }[status]
        if measured.low < measured.high:
            evidence |= {"low": measured.low, "high": measured.high}
        return Check(
            name=name,
            status=status,
            message=message,
            value=measured.value,
            threshold=level,
            **evidence,
        )


def resolve(
    subject: Subject,
    level: Level | float | None,
    default: Limit,
    measure: Callable[[Subject], Estimate] | None = None,
) -> Limit:
    """The gate's levels, else the default's. Relative ones multiply the reference's `measure`."""
    if not isinstance(level, Level):
        level = Level(fail=level)
    unit = 1.0
    if level.relative:
        if subject.baseline is None or measure is None:
            raise CannotRun("The gate's limit is relative to a reference model, and there is none.")
        unit = measure(subject.baseline).value
    return Limit(
        default.warn if level.warn is None else level.warn * unit,
        default.fail if level.fail is None else level.fail * unit,
        default.floor,
    )


def limit_of(
    subject: Subject,
    name: CheckName,
    default: Limit,
    measure: Callable[[Subject], Estimate] | None = None,
) -> Limit:
    return resolve(subject, subject.spec.checks.get(name), default, measure)


def largest(sizes: Array, origin: Array) -> list[int]:
    """The dataset's rows where `sizes` are largest."""
    rows = np.flatnonzero((origin >= 0) & (sizes > 0))
    return list(origin[rows[np.argsort(-sizes[rows], kind="stable")[:EVIDENCE]]].tolist())


def column_of(subject: Subject, name: str) -> int:
    """A misspelt name must not pass as a column that is within its limits."""
    return index_of(name, subject.columns.names, subject.naming.labels(subject.columns))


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
