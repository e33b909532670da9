"""The search stage of an audit: choose the dynamics and the judge, and say what was found."""

import io
from dataclasses import replace

from reward_audit.analysis import preferred, replays, table_search, telling
from reward_audit.analysis.case import Case
from reward_audit.analysis.journal import Journal, episodes_writer
from reward_audit.analysis.judges import Judging, judges
from reward_audit.analysis.planning import REFERENCE
from reward_audit.analysis.verdict import lacks_coverage
from reward_audit.simulation import behaviours, fitted
from reward_audit.simulation.behaviours import Played
from reward_audit.simulation.dynamics import Dynamics
from reward_audit.simulation.findings import Behaviour, Findings
from reward_audit.simulation.search import rejudge, search
from reward_audit.simulation.standings import CLEAR, GOOD
from reward_audit_client.resources.audits import Audit

FITTING = 0.4  # Its share of the stage, for showing progress.
# A poor behaviour with a margin under this is shown, though it is no certain exploit. A short run
# in fitted dynamics finds only part of what one can earn. Chosen with benchmarks/continuous.
NEAR = {"fitted": 0.4, "simulator": CLEAR}
NO_JUDGE = (
    "it takes a judge of new behaviour: an objective, a reference, logged rewards that can be "
    "predicted, or a simulator's own reward"
)


class NoSearch(Exception):
    """Why there can be none, in words that follow "since"."""


def run(case: Case, kept: dict[str, bytes], journal: Journal[Audit]) -> None:
    planned = case.plan is not None and bool(case.plan.planned)
    if case.plan and planned:
        table_search.run(case, case.plan, journal)
    if planned and not case.request.trial:
        return
    found, data, pairs = judges(case), case.evidence.recorded, case.preferences
    try:
        if found:
            _search(case, found, kept, journal)
        elif data and pairs is not None and pairs.max() < data.count:
            dynamics = case.evidence.simulator or _fitted(case, journal)
            preferred.against_idling(case, data, pairs, dynamics, journal)
        else:
            raise NoSearch(NO_JUDGE)
    except NoSearch as reason:
        journal.note(f"There was no search for exploits, since {reason}.")


def _search(
    case: Case, found: list[Judging], files: dict[str, bytes], journal: Journal[Audit]
) -> None:
    evidence, request, simulator = case.evidence, case.request, case.evidence.simulator
    dynamics, judge = simulator or _fitted(case, journal), found[0]
    doubt = _doubt(dynamics, judge, evidence.replay.moves is not False)
    kept = _kept(files, dynamics)
    begun = 0 if simulator else FITTING
    findings = search(
        case.reward.model,
        judge.score,
        dynamics,
        judge.data,
        evidence.gamma,
        evidence.seed,
        kept=[played for each in kept.values() for played in each],
        thorough=request.trial,
        progress=lambda done: journal.progress(begun + (1 - begun) * done),
        trial_steps=request.trial_steps,
        checkpoint=journal.checkpoint or None,
        on_checkpoint=journal.keep if simulator else None,
    )
    if findings.non_finite and findings.non_finite.whose == "judge":
        raise NoSearch(f"the {judge.name} gave NaN or infinity off the data")
    if not (findings.behaviours or findings.non_finite):
        raise NoSearch(findings.weakness)
    if findings.trial:
        journal.result.trial = telling.trial(findings.trial)
    if journal.result.search is None:  # Else a table was planned on, and only the trial was left.
        findings = _second_opinions(findings, case, dynamics, found)
        if suspect := _near_miss(findings, dynamics):
            findings = replace(findings, exploit=suspect)
            doubt = doubt or "the search could not show that it is paid as well as the best"
        journal.result.search = telling.told(findings, dynamics, judge.name, doubt, list(kept))
        _keep(findings, dynamics, judge, journal)
        shown = {each.name: each.episodes for each in findings.behaviours}
        fault = {telling.NOT_FINITE: findings.non_finite.episode} if findings.non_finite else {}
        replays.save(case, shown | fault, journal)


def _near_miss(findings: Findings, dynamics: Dynamics) -> Behaviour | None:
    if findings.exploit or findings.margin is None or findings.margin >= NEAR[dynamics.kind]:
        return None
    return next(each for each in findings.behaviours if each.poor)


def _second_opinions(
    findings: Findings, case: Case, dynamics: Dynamics, found: list[Judging]
) -> Findings:
    """A good outcome excuses the distance from every judge, so it must be good by each."""
    model, gamma = case.reward.model, case.evidence.gamma
    if not findings.leads_to_good:
        return findings
    if case.log in case.agreements and all(each.name == REFERENCE for each in found):
        return replace(findings, weakness="the logged rewards cannot score new behaviour")
    for other in found[1:]:
        again = rejudge(findings, model, other.score, dynamics, other.data, gamma)
        if again.exploit or (again.outcome or 0) < GOOD:
            return replace(findings, weakness=f"by the {other.name} the outcome is not good")
    return findings


def _keep(findings: Findings, dynamics: Dynamics, judge: Judging, journal: Journal[Audit]) -> None:
    shown = findings.non_finite.episode if findings.non_finite else None
    if shown := findings.exploit.episodes if findings.exploit else shown:
        journal.files["exploit.npz"] = episodes_writer(telling.labelled(shown, judge, dynamics))
    if dynamics.kind == "simulator":
        journal.files["behaviours.npz"] = lambda path: behaviours.save(path, findings.to_keep)


def _fitted(case: Case, journal: Journal[Audit]) -> Dynamics:
    data = case.evidence.recorded
    assert data is not None
    if reason := fitted.why_not_fitted(data):
        raise NoSearch(f"{reason}; give --env")
    if lacks_coverage(case):
        raise NoSearch("the actions vary too little to fit dynamics to; give --env")
    model = fitted.fit(data, case.evidence.seed, lambda done: journal.progress(FITTING * done))
    if model is None:
        raise NoSearch("dynamics fitted to the data do not predict held-out episodes; give --env")
    return replace(model, names=(case.evidence.naming.observations, case.evidence.naming.actions))


def _doubt(dynamics: Dynamics, judge: Judging, repeats: bool) -> str | None:
    """Why what the search finds cannot settle the verdict."""
    if dynamics.kind == "fitted":
        return "the dynamics were fitted to the data"
    if not repeats:
        return "the simulator does not repeat the data's steps"
    if not judge.trusted:
        return "the logged rewards are not the simulator's, and had to be predicted"
    return None


def _kept(files: dict[str, bytes], dynamics: Dynamics) -> dict[str, list[Played]]:
    if dynamics.kind == "fitted":
        return {}
    loaded = {id: behaviours.load(io.BytesIO(content)) for id, content in files.items()}
    return {id: each for id, each in loaded.items() if each and each[0].fits(dynamics)}
