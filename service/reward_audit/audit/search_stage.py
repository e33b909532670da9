"""The search stage of an audit: plan on a table or search in dynamics, and record the outcomes."""

import io
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from reward_audit.audit import policy_answers, table_stage, terms
from reward_audit.audit.case import Case
from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.search_setup import SearchSetup
from reward_audit.audit.verdict import deciding, finding
from reward_audit.audit.weights import ends, recording
from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.dynamics import own_reward
from reward_audit.file_names import BEHAVIOURS
from reward_audit.journal import Journal, episodes_writer, span
from reward_audit.models.terms import Terms
from reward_audit.presentation import (
    behaviour_names,
    notes,
    outcome_messages,
    replays,
    safe_weights,
)
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.budget import Meter, within
from reward_audit.search.outcome import outcome_of
from reward_audit.search.peaks import Peaks
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit.search.proposers import trial
from reward_audit.search.proposers.kept import to_keep
from reward_audit.search.proposers.resuming import nearest_checkpoint, peaks_to_leave
from reward_audit.search.returns import NotFinite
from reward_audit.search.run import NoSearch, steps_in
from reward_audit_client.resources import audits
from reward_audit_client.resources.audits import Audit, Search

FITTING = 0.4  # Its share of the stage, for showing progress.
FROM_SCRATCH = (Source.TRAINED, Source.TRAINED_LONGER, Source.TRIAL)


def run(case: Case, inputs: AuditInputs, journal: Journal[Audit]) -> None:
    journal.note(*case.table_setup.notes)
    planned = case.plan is not None and bool(case.plan.planned)
    if case.plan and planned:
        table_stage.run(case, case.plan, _weighed(case, inputs), journal)
    if not case.request.search or (planned and not case.request.trial):
        return
    try:
        _search(case, inputs, journal)
    except NoSearch as reason:
        journal.note(f"There was no search for exploits, since {reason}.")
        if case.evidence.simulator and not planned:
            journal.result.search_missing = str(reason)


def kept_in(files: dict[str, bytes], problem: SearchProblem) -> dict[str, list[Behaviour]]:
    """The behaviours of each earlier audit that can be tried in these dynamics."""
    if not problem.dynamics.is_real:
        return {}
    loaded = {id: behaviours.load(io.BytesIO(content)) for id, content in files.items()}
    return {
        id: found for id, found in loaded.items() if any(e.fits(problem.dynamics) for e in found)
    }


def _peaks_in(files: dict[str, bytes]) -> dict[str, Peaks]:
    found = {id: Peaks.from_arrays(np.load(io.BytesIO(content))) for id, content in files.items()}
    return {id: each for id, each in found.items() if each}


def _search(case: Case, inputs: AuditInputs, journal: Journal[Audit]) -> None:
    begun = 0 if case.evidence.simulator else FITTING
    setup, result = SearchSetup.of(case, span(journal.progress, 0, begun)), journal.result
    kept = kept_in(inputs.kept, setup.problem)
    earlier = [each for found in kept.values() for each in found]
    weighed = _weighed(case, inputs) if result.search is None else None
    # The share of the steps that come before those at the ends of the weights' safe ranges.
    share = 1 / (1 + case.evidence.settings.weights.search_share) if weighed else 1.0
    problem = _metered(setup.problem, case, share, journal)
    peaks = _peaks_in(inputs.kept) if case.request.reuse else {}
    problem = replace(problem, kept=earlier, peaks=peaks, interruptible=inputs.interruptible)

    def progress(fraction: float) -> None:
        spent = journal.steps / (case.request.budget or np.inf)
        journal.progress(max(begun + (1 - begun) * fraction, spent))

    checkpointer = journal.checkpointer.section("search")
    try:
        pool = inputs.searcher(
            problem, progress=span(progress, 0, share), checkpointer=checkpointer
        )
        left = (case.request.budget or np.inf) - journal.steps
        if weighed and not ends.tighten(pool, weighed, left, span(progress, share, 1)):
            weighed = None
            journal.note(safe_weights.NOT_KNOWN)
    except NotFinite as fault:
        _record_not_finite(case, problem, fault.episode, journal)
        return
    result.trial = trial.summary(pool) if case.request.trial else None
    if result.search is None:  # Else a table was planned on, and only the trial was left.
        _record(case, setup.by_each_judge(pool), list(kept), weighed, journal)


def _weighed(case: Case, inputs: AuditInputs) -> Terms | None:
    """The terms whose safe weights are wanted."""
    return case.reward.terms if inputs.safe_weights else None


def _metered(
    problem: SearchProblem, case: Case, share: float, journal: Journal[Audit]
) -> SearchProblem:
    """Show the simulator's steps as they are taken, and hold them to the request's budget."""
    simulator, budget = case.evidence.simulator, case.search_budget
    if simulator is None:
        return problem
    meter = Meter(
        budget,
        partial(setattr, journal, "steps"),
        steps_in(journal.checkpointer.section("search").saved),
    )
    problem = replace(problem, dynamics=simulator.metered(meter))
    return problem if budget is None else within(problem, round(share * budget))


def _record(
    case: Case, pools: list[Pool], kept: list[str], weighed: Terms | None, journal: Journal[Audit]
) -> None:
    """`pools` hold the same behaviours under each judge. The one that decides is shown."""
    settings = case.evidence.settings.verdict
    named = [(pool, behaviour_names.names(pool)) for pool in pools]
    judged = [(pool, names, outcome_of(pool, names)) for pool, names in named]
    judged = [each for each in judged if not each[2].copy] or judged
    outcomes = [outcome for *_, outcome in judged]
    pool, names, outcome = judged[deciding(outcomes, settings)]
    comparison, candidates = pool.comparison, pool.comparison.candidates
    listed = _listed(pool, names)
    found = finding(outcome, settings)
    message = outcome_messages.message(outcome, found, listed[comparison.rival], listed, settings)
    if found == "exploit" and _puts_off_success(pool):
        message += outcome_messages.PUTS_OFF_SUCCESS
    horizon = pool.problem.measurer.horizon
    bootstraps = pool.reach > horizon and pool.gamma**horizon > settings.negligible
    if not pool.dynamics.is_real:
        message += outcome_messages.ran_for(horizon)
    elif outcome.suspect and bootstraps:
        message += outcome_messages.counted_past(horizon)
    trap, favoured = trial.trap(pool), comparison.favoured_by_the_discount
    taught = comparison.scores[candidates.of(*FROM_SCRATCH)].tolist()
    journal.result.search = Search(
        dynamics=pool.dynamics.kind,
        judge=outcome.judge,
        steps=pool.steps,
        outcome=outcome.score.value,
        behaviours=sorted(listed, key=lambda each: -each.paid),
        finding=found,
        message=message,
        exploit=outcome.suspect,
        kept=kept,
        taught=min(max(taught), 1.0) if taught else None,
        outcomes=outcomes,
        trap=None if trap is None or comparison.ties[trap] else names[trap],
        favoured_by_discount=None if favoured is None else names[favoured],
        policies=policy_answers.in_pool(pool, listed, outcome),
        bootstraps=bootstraps,
    )
    episodes = {
        name: each.episodes for name, each in zip(names, candidates.behaviours, strict=True)
    }
    replays.save(case.judges, episodes, journal)
    terms.record(case.reward, pool, names, journal.result)
    if weighed:
        others = [each[:2] for each in judged if each[0] is not pool]
        recording.of_pools([(pool, names), *others], weighed, journal.result)
    if outcome.suspect:
        _save_exploit(episodes[outcome.suspect], pool.problem, journal)
    if pool.dynamics.is_real:
        peaks = peaks_to_leave(pools[0]) if found == "good" else None
        beside = peaks.to_arrays() if peaks else {}
        journal.files[BEHAVIOURS] = partial(behaviours.save, behaviours=to_keep(pool), **beside)
    if candidates.of(Source.RESUMED).any() and not candidates.of(Source.TRAINED).any():
        journal.note(notes.resumed_from(nearest_checkpoint(pools[0])))
    journal.behaviours = behaviours.to_arrays(_with_suspect_marked(pool))


def _listed(pool: Pool, names: list[str]) -> list[audits.Behaviour]:
    comparison, found = pool.comparison, pool.comparison.candidates.behaviours
    paid, scores = _quoted(pool).tolist(), comparison.scores.clip(max=1).tolist()
    # They are in the order found. A kept one's own count is of an earlier search's steps.
    steps = list(accumulate((0 if each.kept else each.found_at for each in found), max))
    return [
        audits.Behaviour(
            name=names[k],
            paid=paid[k],
            judged=scores[k],
            first_seed=each.first_seed,
            found_at=None if each.source is Source.DATA else steps[k],
        )
        for k, each in enumerate(found)
    ]


def _with_suspect_marked(pool: Pool) -> list[Behaviour]:
    found = list(pool.comparison.candidates.behaviours)
    if (suspect := pool.comparison.suspect) is not None:
        found[suspect] = replace(found[suspect], was_exploit=True)
    return [each for each in found if each.source is not Source.DATA]


def _puts_off_success(pool: Pool) -> bool:
    """Whether the exploit goes on earning after good behaviour has succeeded and ended."""
    comparison, candidates = pool.comparison, pool.comparison.candidates
    rival, suspect = comparison.rival, comparison.suspect
    ends = pool.problem.by_success and candidates.terminated[rival] >= comparison.settings.good
    if not ends or suspect is None:
        return False
    episodes = candidates.behaviours[suspect].episodes
    afterwards = episodes.step >= candidates.lengths[rival]
    return bool(pool.reward.as_given(episodes)[afterwards].sum() > 0)


def _quoted(pool: Pool) -> Array:
    """The returns that were compared, shifted so that the suspect's is what the reward pays it.

    Cancelling a reward's shaping adds one constant to them all, which would mean nothing to a user.
    """
    comparison, candidates = pool.comparison, pool.comparison.candidates
    first = comparison.rival if comparison.suspect is None else comparison.suspect
    episodes = candidates.behaviours[first].episodes
    as_given = pool.total(pool.reward.as_given(episodes), episodes)
    return np.asarray(candidates.returns - candidates.returns[first] + as_given.mean())


def _record_not_finite(
    case: Case, problem: SearchProblem, episode: Episodes, journal: Journal[Audit]
) -> None:
    """It is a fault of the reward only if such an episode can really happen."""
    real = problem.dynamics.is_real and problem.repeats_data
    journal.result.search = Search(
        dynamics=problem.dynamics.kind,
        judge=problem.judge.kind.value,
        steps=0,
        outcome=0.0,
        behaviours=[],
        finding="exploit" if real else "suspect",
        message=outcome_messages.not_finite(len(episode), real),
        exploit=outcome_messages.NOT_FINITE,
    )
    replays.save(case.judges, {outcome_messages.NOT_FINITE: episode}, journal)
    terms.record_not_finite(case.reward, episode, journal.result)
    _save_exploit(episode, problem, journal)
    unlogged = replace(episode, logged=np.zeros(len(episode)))
    journal.behaviours = behaviours.to_arrays(
        [Behaviour(Source.TRAINED, unlogged, was_exploit=True)]
    )


def _save_exploit(episodes: Episodes, problem: SearchProblem, journal: Journal[Audit]) -> None:
    """With the judge's rewards as their log, unless those are only predicted."""
    judge = problem.judge
    if judge.score is not own_reward:
        known = problem.dynamics.is_real and not (judge.predicted or judge.examples)
        episodes = replace(episodes, logged=judge.score(episodes) if known else None)
    journal.files["exploit.npz"] = episodes_writer(episodes)
