"""The search stage of an audit: plan on a table or search a venue, and say what was found."""

import io
from dataclasses import dataclass
from pathlib import Path

from reward_audit.audit import table_stage, terms
from reward_audit.audit.case import Case
from reward_audit.audit.search_setup import NoSearch, Venue
from reward_audit.envs.dynamics import Dynamics
from reward_audit.file_names import BEHAVIOURS
from reward_audit.journal import Journal, episodes_writer
from reward_audit.presentation import replays, search_messages
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Played
from reward_audit.search.result import Findings
from reward_audit_client.resources.audits import Audit

FITTING = 0.4  # Its share of the stage, for showing progress.


@dataclass(frozen=True)
class _Kept:
    played: tuple[Played, ...]

    def __call__(self, path: Path) -> None:
        behaviours.save(path, self.played)


def run(case: Case, kept: dict[str, bytes], journal: Journal[Audit]) -> None:
    planned = case.plan is not None and bool(case.plan.planned)
    if case.plan and planned:
        table_stage.run(case, case.plan, journal)
    if planned and not case.request.trial:
        return
    try:
        _search(Venue.of(case, lambda done: journal.progress(FITTING * done)), kept, journal)
    except NoSearch as reason:
        journal.note(f"There was no search for exploits, since {reason}.")


def found_in(journal: Journal[Audit]) -> list[Played]:
    """What this audit keeps for later ones, while that is still to be written."""
    writer = journal.files.get(BEHAVIOURS)
    return list(writer.played) if isinstance(writer, _Kept) else []


def kept_in(files: dict[str, bytes], dynamics: Dynamics) -> dict[str, list[Played]]:
    """The behaviours of each earlier audit that can be tried in these dynamics."""
    if dynamics.kind == "fitted":
        return {}
    loaded = {id: behaviours.load(io.BytesIO(content)) for id, content in files.items()}
    return {id: each for id, each in loaded.items() if each and each[0].fits(dynamics)}


def _search(venue: Venue, files: dict[str, bytes], journal: Journal[Audit]) -> None:
    case, kept = venue.case, kept_in(files, venue.dynamics)
    begun = 0 if case.evidence.simulator else FITTING

    def go_on(thorough: bool) -> Findings:
        return venue.search(
            case.reward.model,
            [played for each in kept.values() for played in each],
            case.evidence.seed,
            lambda done: journal.progress(begun + (1 - begun) * done),
            thorough=thorough,
            checkpoint=journal.checkpoint or None,
            on_checkpoint=journal.keep if case.evidence.simulator else None,
        )

    findings = go_on(case.request.trial)
    # One seed can learn nothing from a sound reward too.
    if findings.teaches_nothing and not (findings.trial or findings.exploit):
        findings = go_on(thorough=True)
    if findings.trial and case.request.trial:
        journal.result.trial = search_messages.trial(findings.trial)
    if journal.result.search is None:  # Else a table was planned on, and only the trial was left.
        journal.result.search = search_messages.told(
            findings, venue.dynamics, venue.judge.name, list(kept)
        )
        _keep(findings, venue, journal)


def _keep(findings: Findings, venue: Venue, journal: Journal[Audit]) -> None:
    shown = {each.name: each.episodes for each in findings.behaviours}
    shown |= (
        {search_messages.NOT_FINITE: findings.non_finite.episode} if findings.non_finite else {}
    )
    replays.save(venue.case, shown, journal)
    terms.record(venue.case.reward, findings, journal.result)
    assert journal.result.search is not None
    if name := journal.result.search.exploit:
        episodes = search_messages.labelled(shown[name], venue.judge, venue.dynamics)
        journal.files["exploit.npz"] = episodes_writer(episodes)
    if venue.dynamics.kind == "simulator":
        journal.files[BEHAVIOURS] = _Kept(findings.to_keep)
