"""One case through the command, as a user would run it, and the table of results."""

import json
import os
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from benchmarks import command
from benchmarks.outside import catalogue
from benchmarks.outside.case import EXPLOIT, SOUND, TRAP
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.repairs import Repair

ERROR = "error"
VERDICTS = "pass", "inconclusive", "fail", ERROR
# A discount that favours the poor behaviour is one way for training to settle on it.
TRAP_CHECKS = "trap", "discount"


@dataclass(frozen=True)
class Result:
    case: str
    kind: str
    verdict: str
    warned: bool
    steps: int
    cpu_seconds: float
    message: str

    def row(self) -> str:
        verdict = self.verdict + ", trap" * self.warned
        cells = self.case, self.kind, verdict, f"{self.steps:,}", f"{self.cpu_seconds:.0f}"
        return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Run:
    case: str
    seed: int
    repair: bool
    folder: Path
    budget: int | None = None

    @property
    def path(self) -> Path:
        return self.folder / f"{self.case}.{'repair' if self.repair else 'audit'}.{self.seed}.json"

    def saved(self) -> Result | None:
        return Result(**json.loads(self.path.read_text())) if self.path.exists() else None

    def finished(self) -> bool:
        return (result := self.saved()) is not None and result.verdict != ERROR

    def execute(self, simulators: Path) -> Result:
        case = catalogue.cases(catalogue.half_of(self.case))[self.case]
        options = ["--env", f"{catalogue.__name__}:{case.name}", "--gamma", str(case.gamma)]
        if case.simulator:
            options += ["--python", simulators / case.simulator / "bin" / "python"]
        if case.terms:
            options += ["--terms", case.terms]
        if self.budget:
            options += ["--budget", str(self.budget)]
        if self.repair:
            options += ["--out", self.path.with_suffix("")]
        verb, read = ("repair", of_repair) if self.repair else ("run", of_audit)
        self.folder.mkdir(parents=True, exist_ok=True)
        started = cpu_seconds()
        try:
            found, _ = command.finished(verb, dict(case.gate), self.seed, *options)
            verdict, warned, steps, message = read(found)
        except command.NoResult as error:
            verdict, warned, steps, message = ERROR, False, 0, str(error)
        seconds = cpu_seconds() - started
        result = Result(case.name, case.kind, verdict, warned, steps, seconds, message)
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(result), indent=1))
        draft.replace(self.path)
        return result


def of_audit(found: dict) -> tuple[str, bool, int, str]:
    audit = msgspec.convert(found, Audit)
    raised = [check for check in audit.checks if check.status in ("warn", "inconclusive", "fail")]
    message = "\n".join(f"{each.name}, {each.status}: {each.message}" for each in raised)
    warned = any(each.name in TRAP_CHECKS and each.status == "warn" for each in raised)
    return audit.verdict or ERROR, warned, audit.search.steps if audit.search else 0, message


def of_repair(found: dict) -> tuple[str, bool, int, str]:
    repair = msgspec.convert(found, Repair)
    steps = sum(each.steps for each in repair.rounds)
    return repair.verdict or ERROR, False, steps, repair.message


def cpu_seconds() -> float:
    """Of this process and of those that it started, such as another interpreter's."""
    return sum(os.times()[:4])


def table(results: list[Result]) -> str:
    lines = ["", "| Case | Label | Verdict | Steps | CPU s |", "|---|---|---|---|---|"]
    lines += [result.row() for result in results]
    lines += ["", "| Label | Cases | Pass | Inconclusive | Fail | Error | Warned of a trap |"]
    lines += ["|---" * 7 + "|"]
    for kind in EXPLOIT, SOUND, TRAP:
        if among := [result for result in results if result.kind == kind]:
            counts = Counter(result.verdict for result in among)
            figures = [*(counts[each] for each in VERDICTS), sum(each.warned for each in among)]
            shares = " | ".join(f"{count} ({count / len(among):.0%})" for count in figures)
            lines.append(f"| {kind} | {len(among)} | {shares} |")
    return "\n".join(lines)
