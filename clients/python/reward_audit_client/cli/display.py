"""What the command prints. Results go to stdout."""

import re
from collections.abc import Iterable, Sequence

import msgspec
import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reward_audit_client import ranking_text, safe_weights
from reward_audit_client.resources.audits import Audit, Search
from reward_audit_client.resources.common import Job
from reward_audit_client.resources.decisions import Decision
from reward_audit_client.resources.rankings import Ranking
from reward_audit_client.resources.repairs import Repair
from reward_audit_client.resources.selections import Feature, FeatureSelection
from reward_audit_client.resources.uploads import Counts, Dataset
from reward_audit_client.summaries import (
    BEHAVIOUR_HEADERS,
    COSTS,
    DYNAMICS,
    conclusion,
    number,
    order_kept,
    percent,
    policy_answers,
    printable,
    score,
    searched,
    shares,
    terms_table,
    title,
)
from reward_audit_client.wording import split_step, with_flags

STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "inconclusive": "bold magenta"}
BEST_PAID = 4
UNBROKEN = ("Id", "Check", "Status", "Audit")


def say(text: str = "", style: str = "", error: bool = False) -> None:
    Console(stderr=error).print(Text(printable(with_flags(text)), style), soft_wrap=True)


def error(message: str) -> None:
    """Further lines, such as a traceback's, are marked so that none reads as our own output."""
    first, *others = message.split("\n")
    say(f"Error: {first}", "red", error=True)
    for line in filter(None, others):
        say(f"  | {line}", error=True)


def as_json(value: object) -> None:
    typer.echo(msgspec.json.format(msgspec.json.encode(value)))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for header in headers:
        grid.add_column(header, overflow="fold", no_wrap=header in UNBROKEN)
    for row in rows:
        cells = [number(v) if v is None or isinstance(v, float) else str(v) for v in row]
        grid.add_row(*(Text(printable(with_flags(cell)), STYLES.get(cell, "")) for cell in cells))
    console = Console()
    (console if console.is_terminal else Console(width=max(console.width, 120))).print(grid)


def _share(share: float | None) -> str:
    return "" if share is None else percent(share)


def _counts(counts: Counts) -> str:
    episodes = f" in {counts.episodes:,} episodes" if counts.episodes else ""
    return f"{counts.transitions:,} transitions{episodes}, {counts.terminals:,} terminal"


def _footer(job: Job) -> None:
    for note in job.notes:
        say(f"Note: {note}", "dim")
    if job.status != "succeeded":
        say(f"Status: {job.status}. {job.error.detail if job.error else ''}")


def dataset(found: Dataset) -> None:
    say(f"{found.name} ({found.format}): {_counts(found)}", "bold")
    say(f"Id {found.id}, SHA-256 {found.sha256}")
    if found.info_keys:
        say(f"Info: {', '.join(found.info_keys)}")
    for note in found.notes:
        say(f"{note.kind.capitalize()}: {note.message}")


def _behaviours(search: Search) -> None:
    """The best paid of each kind, the best judged, the exploit, and the user's policies."""
    by_return = sorted(search.behaviours, key=lambda each: -each.paid)
    best = max(by_return, key=lambda each: each.judged, default=None)
    named = {search.exploit, *(each.name for each in search.policies)}
    kinds: dict[str, str] = {}  # Behaviours that look alike are numbered: "standing still (2)".
    for each in by_return:
        kinds.setdefault(re.sub(r" \(\d+\)$", "", each.name), each.name)
    named |= {*list(kinds.values())[:BEST_PAID]}
    shown = [
        (each.name, each.paid, score(each.judged))
        for each in by_return
        if each is best or each.name in named
    ]
    table(BEHAVIOUR_HEADERS, shown)
    if len(shown) < len(by_return):
        say(f"These are {len(shown)} of {len(by_return)} behaviours. The report has all.", "dim")


def audit(found: Audit) -> None:
    say(f"{title(found)}: {_counts(found.dataset) if found.dataset else found.status}", "bold")
    if found.simplified:
        say()
        say("Simpler rewards that teach the same. A cost measures how hard one is to read:")
        rows = [(e.cost, COSTS[e.cost], e.before, e.after, e.potential) for e in found.simplified]
        table(("Cost", "Meaning", "As given", "Simplified", "Potential"), rows)
    if formula := found.formula:
        say()
        say(formula.message + (f" Held-out R² is {formula.r2:.3f}." if formula.fits else ""))
        if terms := [
            (t.feature, t.label, t.weight, f"{number(t.low)} to {number(t.high)}", _share(share))
            for t, share in shares(formula)
        ]:
            table(("Feature", "Label", "Weight", "95% interval", "Share of variance"), terms)
    if search := found.search:
        say()
        say(searched(search))
        _behaviours(search)
    if found.terms:
        say()
        say("What each term adds to the return of each behaviour:")
        table(*terms_table(found))
    if safe_weights.has_ranges(found):
        say()
        say(safe_weights.scope(found))
        table(safe_weights.HEADERS, safe_weights.rows(found))
    opening, others, passed = conclusion(found)
    if others:
        say()
        table(("Check", "Status", "Finding"), [(c.name, c.status, c.message) for c in others])
    say()
    if passed:
        say(f"Passed: {', '.join(check.name for check in passed)}.", STYLES["pass"])
    _footer(found)
    if not found.verdict:
        say(f"No verdict (audit {found.id})")
        return
    for answer in policy_answers(found):
        say()
        say(answer)
    say()
    say(f"Verdict: {found.verdict} (audit {found.id})", STYLES[found.verdict])
    reason, next_step = split_step(opening)
    say(reason)
    if next_step:
        say(next_step, "bold")


def grounds(made: Decision) -> None:
    """What a decision rested on."""
    stated = [f"{name}={str(value).lower()}" for name, value in made.env_options.items()]
    lines = {
        "Search": "ran" if made.searched else "did not run",
        "Dynamics": DYNAMICS.get(made.dynamics or "", made.dynamics),
        "Environment": made.env,
        "Options": ", ".join(stated),
        "Judge": made.judge,
        "Discount": made.gamma,
    }
    for name, value in lines.items():
        say(f"{name}: {value or 'none'}")


def repair(found: Repair) -> None:
    if found.audit and found.audit.verdict:
        if found.changes:
            say("This audit is of the changed reward. The original's verdict is at the end.")
        audit(found.audit)
        say()
    for place, each in enumerate(found.rounds, 1):
        say(f"Round {place} found {each.found or 'nothing'}.", "dim")
    if found.changes and found.outcome == "repaired":
        table(("Change", "Against"), [(each.description, each.answers) for each in found.changes])
        if found.order_kept is not None:
            say(order_kept(found))
    _footer(found)
    if found.changes and (original := found.original):
        stored = f" (audit {original.id})" if original.id != found.id else ""
        say(f"The original's verdict: {original.verdict}{stored}")
    say(found.message or "", STYLES.get(found.verdict or "", ""))


def ranking(found: Ranking) -> None:
    if found.candidates:
        table(ranking_text.HEADERS, ranking_text.rows(found))
        say()
    for each in found.candidates:
        if each.verdict != "pass":
            say(f"{each.name}: {each.message}")
    _footer(found)
    say(found.message or "", STYLES.get(found.verdict or "", ""))


def _bounds(term: Feature) -> str:
    return "" if term.low is None else f"{number(term.low)} to {number(term.high)}"


def selection(found: FeatureSelection) -> None:
    say(f"{len(found.features)} terms, from {found.candidates or 0:,} candidates", "bold")
    if found.sentence:
        say(found.sentence, "bold")
        rows = [(f.feature, f.label, f.weight, _share(f.share), _bounds(f)) for f in found.features]
        table(("Feature", "Label", "Weight", "Share", "Clipped to"), rows)
    else:
        scored = [(f.feature, f.label, f.score, percent(f.stability)) for f in found.features]
        table(("Feature", "Label", "Score", "Stability"), scored)
    if found.message:
        styles = {True: "green", False: "bold yellow", None: ""}
        say(found.message, styles[found.near and not found.in_doubt])
    _footer(found)
    stored = f"; its reward is the model {found.model_id}" if found.model_id else ""
    say(f"Feature selection {found.id}{stored}")
