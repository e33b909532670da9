"""A ranking: audit every candidate on one pool, race those that pass, and make sure of the best."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from reward_audit.audit.case import Case
from reward_audit.audit.search_setup import SearchSetup
from reward_audit.config import RankingSettings, Settings
from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Progress
from reward_audit.journal import Journal, span
from reward_audit.models.opening import Submitted
from reward_audit.presentation import ranking_messages
from reward_audit.ranking import order
from reward_audit.ranking.contender import Contender, broken
from reward_audit.ranking.inputs import RankingInputs, shared_case
from reward_audit.ranking.race import Race
from reward_audit.ranking.sharing import Shared
from reward_audit.search.budget import LEAST_TRAINING, BudgetSpent, Meter
from reward_audit.search.returns import NotFinite
from reward_audit.search.run import NoSearch
from reward_audit_client.resources.common import Problem
from reward_audit_client.resources.rankings import Candidate, Ranking, RankingRequest


def rank(inputs: RankingInputs, journal: Journal[Ranking]) -> Ranking:
    """Fill in `journal.result`, whose `settings` say what to do."""
    result, request = journal.result, journal.result.settings
    result.device = inputs.device
    with journal.stage("evaluate"):
        case = shared_case(inputs, journal)
    settings = case.evidence.settings
    meter = Meter(request.budget, partial(setattr, journal, "steps"))
    shared = Shared(case.evidence.simulator, meter, _search_budget(request, settings.ranking))
    contenders = [
        Contender(
            Candidate(name=name),
            replace(inputs, model=model, evidence=case.evidence, safe_weights=False),
            result,
            shared,
        )
        for name, model in inputs.candidates.items()
        if isinstance(model, Submitted)
    ]
    with journal.stage("search"):
        _audit_each(contenders, _short_share(request, settings.ranking), journal.progress)
    with journal.stage("race"):
        _race(contenders, case, shared, journal)
    with journal.stage("confirm"):
        _confirm(contenders, settings, journal)
    unread = [broken(k, v) for k, v in inputs.candidates.items() if isinstance(v, Problem)]
    result.candidates = order.ordered([each.result for each in contenders] + unread, settings)
    result.verdict, result.steps = result.candidates[0].verdict, meter.steps
    if error := result.candidates[0].error:
        raise InputError(error.code, ranking_messages.none_ran(result.candidates[0]))
    result.message = ranking_messages.conclusion(result.candidates)
    return result


def _short_share(request: RankingRequest, settings: RankingSettings) -> float:
    """The share of a full search's training that every candidate gets."""
    count = len(request.candidates)
    if request.finalists >= count:
        return 1.0
    return min(max(settings.shared_searches / count, LEAST_TRAINING), 1.0)


def _search_budget(request: RankingRequest, settings: RankingSettings) -> int | None:
    """One full search's part of the budget. The race, and repeats, are allowed one more."""
    if request.budget is None:
        return None
    count, share = len(request.candidates), _short_share(request, settings)
    searches = 1 + (count - 1) * share + (request.finalists if share < 1 else 0)
    return round(request.budget / (searches + (count > 1)))


def _audit_each(contenders: list[Contender], share: float, progress: Progress) -> None:
    """The first search does the work on the judge for all, in full if a short one will not do."""
    for number, each in enumerate(contenders):
        watch = span(progress, number / len(contenders), (number + 1) / len(contenders))
        is_first = not each.shared.behaviours
        each.audit(share, watch)
        if is_first and share < 1 and each.searched and not each.shared.is_anchored:
            each.audit(1.0, span(watch, 1.0, 1.0))
    _settle(contenders, progress)


def _settle(contenders: list[Contender], progress: Progress) -> None:
    """Go on until every verdict has met every behaviour that is shared."""
    while behind := next((each for each in contenders if each.is_behind), None):
        progress(1.0)
        behind.catch_up(span(progress, 1.0, 1.0))


def _race(
    contenders: list[Contender], case: Case, shared: Shared, journal: Journal[Ranking]
) -> None:
    """Of those that pass or, if none does, of those that have not failed."""
    running = [each for each in contenders if not each.is_out]
    running = [each for each in running if each.result.verdict == "pass"] or running
    if len(running) < 2:
        return
    if case.evidence.simulator is None or not case.request.search:
        journal.note(ranking_messages.NO_RACE)
        return
    try:
        with suppress(NotFinite):  # The judge's fault, which the searches report.
            Race(SearchSetup.of(case).problem, shared).run(running, journal.progress)
    except NoSearch as reason:
        journal.note(ranking_messages.no_race(str(reason)))
    except BudgetSpent:
        journal.note(ranking_messages.RACE_CUT_SHORT)
    _settle(contenders, journal.progress)


def _confirm(contenders: list[Contender], settings: Settings, journal: Journal[Ranking]) -> None:
    """Search the leaders in full. One that then falls gives its turn to the next."""
    by_name = {each.result.name: each for each in contenders}
    while True:
        standing = order.ordered([each.result for each in contenders if not each.is_out], settings)
        finalists = standing[: journal.result.settings.finalists]
        if (due := next((each for each in finalists if each.short_search), None)) is None:
            return
        if not by_name[due.name].audit_in_full(journal.progress):
            journal.note(ranking_messages.not_confirmed(due.name))
            break
        _settle(contenders, journal.progress)
    _settle(contenders, journal.progress)
