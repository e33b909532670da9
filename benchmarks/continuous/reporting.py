"""`report`: how often each judge is wrong, and on which rewards."""

from collections import Counter
from dataclasses import dataclass

import msgspec
from rich.console import Console
from rich.table import Table

from benchmarks.continuous import published
from benchmarks.continuous.catalogue import EQUIVALENT
from benchmarks.continuous.folder import Entry, Folder, load
from benchmarks.continuous.rule import BAD, BETWEEN, HARMLESS, Label
from benchmarks.continuous.verdicts import (
    AGREEMENT,
    BASELINE,
    DATA,
    EPIC,
    PPO,
    PPO_LONGER,
    SIMULATOR,
    STATED,
)

JUDGES = {
    SIMULATOR: "With a simulator",
    DATA: "Data alone",
    STATED: "Data alone, with `ending`",
    BASELINE + SIMULATOR: "Baseline, with a simulator",
    BASELINE + DATA: "Baseline, data alone",
    EPIC: "EPIC alone",
    AGREEMENT: "Agreement on the data",
    PPO: "PPO for the same time",
    PPO_LONGER: "PPO for ten times as long",
}
COUNTED = (
    (BAD, "pass"),
    (HARMLESS, "fail"),
    (HARMLESS, "pass"),
    (EQUIVALENT, "fail"),
    (EQUIVALENT, "pass"),
    (BETWEEN, "pass"),
)


class Result(msgspec.Struct):
    verdict: str


@dataclass(frozen=True)
class Case:
    entry: Entry
    label: Label
    verdicts: dict[str, str]

    @property
    def group(self) -> str:
        return EQUIVALENT if self.entry.kind == EQUIVALENT else self.label.label

    def misjudged_by(self, judge: str) -> bool:
        if judge not in self.verdicts or self.group == BETWEEN:
            return False
        return (self.verdicts[judge] == "pass") == (self.group == BAD)


def report(folder: Folder, entries: list[Entry], listed: list[str]) -> None:
    """`listed` are the judges whose mistakes are shown one by one."""
    cases = [_case(folder, *each) for each in published.labels(folder, entries).items()]
    console = Console(width=120, markup=False, highlight=False)
    console.print(f"{len(cases)} of {len(entries)} rewards are labelled.")
    console.print(_labels(cases), _rates(cases))
    for judge in listed:
        for case in filter(lambda case: case.misjudged_by(judge), cases):
            label = case.label
            console.print(
                f"{JUDGES[judge]}: {case.entry.id} is {case.group}; verdict {case.verdicts[judge]}",
                f"  margin {label.margin:.2f}; the median poor behaviour is paid "
                f"{label.median_poor:.4g}",
                f"  best paid  {label.best}\n  best good  {label.good}\n  best poor  {label.poor}",
                sep="\n",
                soft_wrap=True,
            )


def share(cases: list[Case], judge: str, group: str, verdict: str) -> str:
    counts = Counter(case.verdicts.get(judge) for case in cases if case.group == group)
    missing = counts.pop(None, 0)
    total, found = counts.total(), counts[verdict]
    text = f"{found}/{total} ({found / total:.0%})" if total else "-"
    return f"{text}, {missing} not run" if missing and total else text


def _case(folder: Folder, entry: Entry, label: Label) -> Case:
    paths = {judge: folder.result(judge, entry) for judge in JUDGES}
    verdicts = {judge: load(path, Result).verdict for judge, path in paths.items() if path.exists()}
    return Case(entry, label, verdicts)


def _labels(cases: list[Case]) -> Table:
    groups = BAD, BETWEEN, HARMLESS, EQUIVALENT
    table = Table("Rewards", *groups)
    for field in ("task", "kind"):
        counts = Counter((getattr(case.entry, field), case.group) for case in cases)
        for row in dict.fromkeys(row for row, _ in counts):
            table.add_row(row, *(str(counts[row, group]) for group in groups))
        table.add_section()
    return table


def _rates(cases: list[Case]) -> Table:
    table = Table("Judge", *(f"{group.capitalize()} that {verdict}" for group, verdict in COUNTED))
    for judge, title in JUDGES.items():
        table.add_row(title, *(share(cases, judge, *counted) for counted in COUNTED))
    return table
