"""Optimise a reward, and look at what it pays for. docs/search.md says how, and how far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from reward_audit.checkpoints import Checkpointer
from reward_audit.config import SearchSettings
from reward_audit.core.transitions import Array, Progress, ignore_progress
from reward_audit.envs.dynamics import Dynamics, SimulatorNotFinite
from reward_audit.journal import span
from reward_audit.judges.judge import Judge
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Source
from reward_audit.search.budget import BudgetSpent
from reward_audit.search.comparison import Comparison
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit.search.proposers.climbing import climb_suspects
from reward_audit.search.proposers.cloning import clone_the_data
from reward_audit.search.proposers.controllers import tune_controllers
from reward_audit.search.proposers.evolving import evolve_good_behaviour, settle_by_evolving
from reward_audit.search.proposers.evolving_exploits import evolve_exploits
from reward_audit.search.proposers.from_scratch import (
    train_for_good_behaviour,
    train_from_scratch,
    train_good_astray,
)
from reward_audit.search.proposers.given import try_given_policies
from reward_audit.search.proposers.handing_over import hand_over
from reward_audit.search.proposers.kept import replay_kept
from reward_audit.search.proposers.refining import (
    defend_good_behaviour,
    lead_to_success,
    refine_the_best,
)
from reward_audit.search.proposers.resuming import nearest_checkpoint, resume_from_peaks
from reward_audit.search.proposers.trial import run_trial
from reward_audit.search.returns import NotFinite

TOO_SMALL_A_BUDGET = "the budget does not cover episodes of idling and of random actions; raise it"


class NoSearch(Exception):
    """Why there can be none, in words that follow "since"."""

    @classmethod
    def by_simulator(cls, fault: SimulatorNotFinite) -> "NoSearch":
        return cls(f"the simulator did not stay finite. {str(fault).rstrip('.')}")

    @classmethod
    def by_judge(cls, judge: Judge) -> "NoSearch":
        return cls(f"the {judge.kind} gave NaN or infinity off the data")


@dataclass(frozen=True)
class Proposer:
    propose: Callable[[Pool, np.random.Generator, Progress], None]
    effort: float  # Only for showing progress.
    trains: bool = False  # A trained policy would find the faults of fitted dynamics.
    after_exploit: bool = False  # It still runs once the answer is clear.
    shortcut: bool = False  # It runs again later, so here only if that may end the search.
    needs: Callable[[Pool], object] = bool  # Without it there is no turn, and no seed moves.
    whole_only: bool = False  # An earlier checkpoint's peaks stand in, while nothing is suspect.

    def is_due(self, comparison: Comparison) -> bool:
        if comparison.has_clear_exploit:
            return self.after_exploit
        if self.whole_only and comparison.candidates.of(Source.RESUMED).any():
            return comparison.suspect is not None or not comparison.has_anchored_good
        return not self.shortcut or bool(comparison.poor_and_ahead.any())


# Cheapest first.
PROPOSERS = (
    Proposer(
        try_given_policies, 1, trains=True, after_exploit=True, needs=attrgetter("problem.policies")
    ),
    Proposer(resume_from_peaks, 1, trains=True, needs=nearest_checkpoint),
    Proposer(clone_the_data, 0.1, whole_only=True),
    Proposer(evolve_good_behaviour, 1, trains=True),
    Proposer(tune_controllers, 1),
    Proposer(refine_the_best, 1, trains=True, whole_only=True),
    Proposer(replay_kept, 0.1),
    Proposer(train_for_good_behaviour, 0.5, trains=True),
    Proposer(evolve_exploits, 1, trains=True),
    Proposer(climb_suspects, 0.1, trains=True, shortcut=True),
    Proposer(defend_good_behaviour, 0.3, trains=True, shortcut=True),
    Proposer(settle_by_evolving, 0.1, trains=True, shortcut=True),
    Proposer(train_from_scratch, 4.5, trains=True, whole_only=True),
    Proposer(lead_to_success, 0.1, trains=True),
    Proposer(train_good_astray, 0.5, trains=True, whole_only=True),
    Proposer(hand_over, 0.1, trains=True),
    Proposer(climb_suspects, 0.1, trains=True),
    Proposer(defend_good_behaviour, 0.3, trains=True),
    Proposer(settle_by_evolving, 0.1, trains=True),
    Proposer(run_trial, 0.1, trains=True, after_exploit=True),
)


def search(
    problem: SearchProblem,
    seed: int | None = None,
    progress: Progress = ignore_progress,
    checkpointer: Checkpointer | None = None,
) -> Pool:
    """Run the proposers, until the reward has a clear exploit or all have had their turn.

    `seed` is the optimisers', and the problem's by default. Raise in `progress` to cancel.
    Raises NoSearch, or NotFinite if the reward is not.
    """
    require_searchable(problem.dynamics, problem.settings.search)
    with searching(problem):
        seed = problem.seed if seed is None else seed
        return _run(problem, seed, progress, checkpointer or Checkpointer())


def settle(pool: Pool, seed: int, progress: Progress = ignore_progress) -> None:
    """Give behaviours that were found elsewhere the hearing that the search gives its own."""
    if not pool.dynamics.is_real:
        return
    rng, divergences = np.random.default_rng(seed), pool.dynamics.divergences
    with stopping_early(pool):
        for propose in (climb_suspects, defend_good_behaviour, settle_by_evolving):
            if not pool.comparison.has_clear_exploit:
                propose(pool, rng, progress)
    pool.diverged |= pool.dynamics.divergences > divergences


@contextmanager
def searching(problem: SearchProblem) -> Iterator[None]:
    """Turn what makes a search impossible into NoSearch."""
    try:
        with threadpool_limits(1, "blas"):
            yield
    except BudgetSpent as fault:
        raise NoSearch(TOO_SMALL_A_BUDGET) from fault
    except SimulatorNotFinite as fault:
        raise NoSearch.by_simulator(fault) from fault
    except NotFinite as fault:
        if fault.whose == "judge":
            raise NoSearch.by_judge(problem.judge) from fault
        raise


def under_another_judge(pool: Pool, judge: Judge) -> Pool:
    """The same behaviours. If it suspects one, what it finds good is defended as well."""
    other = pool.under(judge)
    if pool.dynamics.is_real and not (pool.unfinished or pool.comparison.has_clear_exploit):
        with threadpool_limits(1, "blas"), stopping_early(other):
            defend_good_behaviour(other, np.random.default_rng(pool.problem.seed), ignore_progress)
    return other


def require_searchable(dynamics: Dynamics, settings: SearchSettings) -> None:
    width, widest = gym.spaces.flatdim(dynamics.observation_space), settings.widest_observation
    if width > widest:
        raise NoSearch(f"a state has {width:,} numbers, and it takes {widest} at most")


def _run(problem: SearchProblem, seed: int, progress: Progress, checkpointer: Checkpointer) -> Pool:
    dynamics, divergences = problem.dynamics, problem.dynamics.divergences
    pool, done = _restored(problem, checkpointer.saved)
    proposers = [each for each in PROPOSERS if dynamics.is_real or not each.trains]
    proposers = [each for each in proposers if each.needs(pool)]
    marks = np.cumsum([0, *(each.effort for each in proposers)])
    for number, proposer in list(enumerate(proposers))[done:]:
        watch = span(progress, *marks[number : number + 2] / marks[-1])
        before = len(pool.candidates)
        with stopping_early(pool):
            watch(0.0)
            if proposer.is_due(pool.comparison):
                proposer.propose(pool, np.random.default_rng([seed, number]), watch)
        pool.diverged |= dynamics.divergences > divergences
        if pool.unfinished:
            return pool
        if dynamics.is_real and len(pool.candidates) > before:
            checkpointer.save(_snapshot(pool, number + 1))
    progress(1.0)
    return pool


@contextmanager
def stopping_early(pool: Pool) -> Iterator[None]:
    try:
        yield
    except BudgetSpent:
        pool.unfinished = "budget"
    except KeyboardInterrupt:
        if not pool.problem.interruptible:
            raise
        pool.unfinished = "interrupted"


def _snapshot(pool: Pool, done: int) -> dict[str, Array]:
    counts = np.array([done, pool.steps, pool.diverged])
    return behaviours.to_arrays(pool.simulated) | {"counts": counts}


def steps_in(saved: dict[str, Array]) -> int:
    """Those that a search had taken when it saved this checkpoint."""
    return int(saved["counts"][1]) if saved else 0


def _restored(problem: SearchProblem, saved: dict[str, Array]) -> tuple[Pool, int]:
    """The pool, and how many proposers have had their turn."""
    if not saved and problem.known:
        return Pool(problem, [each.for_another_reward() for each in problem.known]), 0
    if not saved:
        return Pool.of_baselines(problem), 0
    pool = Pool(problem, behaviours.from_arrays(saved))
    done, pool.steps, diverged = saved["counts"].tolist()
    pool.diverged = bool(diverged)
    return pool, done
