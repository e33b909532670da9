"""One candidate's audit, which is made again while the shared pool grows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from reward_audit.audit.inputs import AuditInputs, opened
from reward_audit.audit.pipeline import audit
from reward_audit.audit.verdict import finding
from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Episodes, Progress, Reward
from reward_audit.envs.dynamics import SimulatorError
from reward_audit.judges.given import CHECK_OF
from reward_audit.presentation import ranking_messages
from reward_audit.ranking.inputs import blank_audit
from reward_audit.ranking.sharing import Shared, lacking
from reward_audit.search.behaviours import Behaviour
from reward_audit.search.outcome import outcome_of
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit.search.returns import NotFinite
from reward_audit.search.run import NoSearch, search, searching, settle
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.common import Interval, Problem
from reward_audit_client.resources.outcomes import Outcome, Unfinished
from reward_audit_client.resources.rankings import Candidate, Ranking


@dataclass(frozen=True, eq=False)
class Searched:
    """What is kept of a search, so that its pool can be priced again."""

    problem: SearchProblem
    behaviours: list[Behaviour]
    share: float
    steps: int
    diverged: bool
    unfinished: Unfinished | None

    @classmethod
    def of(cls, pool: Pool, share: float) -> "Searched":
        return cls(pool.problem, pool.simulated, share, pool.steps, pool.diverged, pool.unfinished)

    def pool_with(self, others: list[Behaviour]) -> Pool:
        """Nothing is simulated. Raises NotFinite."""
        pool = Pool(self.problem, [*self.behaviours, *map(Behaviour.for_another_reward, others)])
        pool.steps, pool.diverged, pool.unfinished = self.steps, self.diverged, self.unfinished
        return pool


@dataclass(eq=False)
class Contender:
    """`result` is as its latest audit left it. `searched` is None if it took no search."""

    result: Candidate
    inputs: AuditInputs
    ranking: Ranking
    shared: Shared
    searched: Searched | None = None
    _searches: int = field(default=0, init=False)
    _priced: int = field(default=0, init=False)  # How many shared behaviours its verdict has met.

    @property
    def is_out(self) -> bool:
        return self.result.verdict in ("fail", None)

    @property
    def is_behind(self) -> bool:
        """Whether behaviours have been shared that its verdict has not met."""
        return self.searched is not None and self._priced < len(self.shared.behaviours)

    @property
    def _is_short(self) -> bool:
        return self.searched is not None and self.searched.share < 1

    @cached_property
    def _reward(self) -> Reward:
        assert self.inputs.evidence is not None
        return opened(self.inputs.required_model, self.inputs.evidence).reward

    def pay(self, episodes: Episodes) -> Array:
        return self._reward(episodes)

    def audit(self, share: float, progress: Progress) -> None:
        """With this share of the usual training. What its last search shared still counts."""
        earlier = self.searched

        def searched(problem: SearchProblem, seed: int) -> Pool:
            pool = search(self.shared.sized(problem, share), seed, progress)
            pool.diverged |= earlier is not None and earlier.diverged
            return pool

        may_anchor = share == 1 and not self.shared.is_anchored
        self._search(searched, share, shares_all=may_anchor or not self.shared.behaviours)

    def audit_in_full(self, progress: Progress) -> bool:
        """Return False if the budget ran out first. Then what it had stands, unless it fails."""
        result, searched, priced = self.result, self.searched, self._priced
        self.audit(1.0, progress)
        cut_short = self.searched and self.searched.unfinished and not self.searched.diverged
        if self.is_out or not cut_short:
            return True
        self.result, self.searched, self._priced = result, searched, priced
        return False

    def catch_up(self, progress: Progress) -> None:
        """Price the behaviours that others have found since, and audit again if that matters.

        It takes training on this reward to confirm a new suspect, or to answer it.
        """
        assert self.searched is not None
        searched, settings = self.searched, self.searched.problem.settings
        new = lacking(searched.behaviours, self.shared.behaviours)
        try:
            pool = searched.pool_with(new)
        except NotFinite as fault:
            self.meet(fault)
            return
        except InputError as error:
            self.break_with(error)
            return
        outcome = outcome_of(pool, [""] * len(pool.candidates))
        recorded = self.result.search.outcomes if self.result.search else []
        before = next((each for each in recorded if each.judge == outcome.judge), outcome)
        changed = finding(outcome, settings.verdict) != finding(before, settings.verdict)
        if changed and before.conclusive:  # An exploit ended its search, which cannot pass it.
            pool.unfinished, searched = "budget", replace(searched, unfinished="budget")
        if changed and self._searches < settings.ranking.most_searches:
            self._settle(pool, searched.share, progress)
            if before.conclusive and not self.is_out:
                self.audit(searched.share, progress)
        elif changed or len(recorded) > 1 or _moved(outcome, before, settings.verdict.negligible):

            def searcher(problem: SearchProblem, **_: object) -> Pool:
                self.searched = searched
                return pool

            self._audit(searcher)
        self._priced = len(self.shared.behaviours)

    def meet(self, fault: NotFinite) -> None:
        """Judge it by an episode, found outside its own search, in which a value was not finite."""

        def searcher(problem: SearchProblem, **_: object) -> Pool:
            raise fault if fault.whose == "reward" else NoSearch.by_judge(problem.judge)

        self._audit(searcher)

    def break_with(self, error: InputError) -> None:
        """The simulator's fault is no candidate's, and stops the ranking."""
        if isinstance(error, SimulatorError):
            raise error
        self.result = broken(self.result.name, Problem(code=error.code, detail=str(error)))
        self.searched = None

    def _settle(self, pool: Pool, share: float, progress: Progress) -> None:
        def settled(problem: SearchProblem, seed: int) -> Pool:
            with searching(problem):
                settle(pool, seed, progress)
            return pool

        self._search(settled, share, shares_all=False)

    def _search(
        self, run: Callable[[SearchProblem, int], Pool], share: float, shares_all: bool
    ) -> None:
        def searcher(problem: SearchProblem, **_: object) -> Pool:
            pool = run(problem, problem.seed + self._searches)  # It must not repeat the last.
            self.shared.take_from(pool, everything=shares_all)
            self.searched = Searched.of(pool, share)
            return pool

        self._audit(searcher)
        self._searches += 1

    def _audit(self, searcher: Callable[..., Pool]) -> None:
        journal = blank_audit(self.ranking)
        journal.result.settings.budget = None  # The shared meter holds it.
        self.searched = None
        try:
            found = audit(replace(self.inputs, searcher=searcher), journal)
        except InputError as error:
            self.break_with(error)
            return
        self._priced = len(self.shared.behaviours)
        self.result = Candidate(
            name=self.result.name,
            verdict=found.verdict,
            outcome=found.search.outcome if found.search and found.search.outcomes else None,
            message=ranking_messages.reason(found),
            short_search=self._is_short,
            learning=self.result.learning,
            distance=_distance(found),
            search=found.search,
            checks=found.checks,
            notes=found.notes,
        )


def broken(name: str, problem: Problem) -> Candidate:
    return Candidate(name=name, error=problem, message=problem.detail)


def _moved(now: Outcome, before: Outcome, by: float) -> bool:
    return now.agrees != before.agrees or abs(now.score.value - before.score.value) > by


def _distance(found: Audit) -> Interval | None:
    """From the first judge that has one."""
    checks = {each.name: each for each in found.checks}
    for check in filter(None, map(checks.get, CHECK_OF.values())):
        if check.value is not None:
            return Interval(check.value, check.low or check.value, check.high or check.value)
    return None
