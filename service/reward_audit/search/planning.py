"""What a reward teaches on a table, by exact planning. On a counted table, with intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from reward_audit.core.measures import distances
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.measures.mdp import Planner, reachable_rows, side_by_side
from reward_audit.core.shaping.unshaping import ROUNDING, rms
from reward_audit.core.transitions import Array, Episodes, Reward, Table
from reward_audit.envs.tables import Tabulated, counted, is_countable
from reward_audit.evidence.agreement import EQUIVALENT
from reward_audit.evidence.data import GUESSED, Evidence
from reward_audit.evidence.reward import RewardAnalysis, shapings

POOR_START = 0.25
HELD = 16
OBJECTIVE, REFERENCE, LOG, OWN = "objective", "reference", "logged rewards", "environment's reward"


@dataclass(frozen=True, eq=False)
class Planned:
    """By one judge, the returns of each draw: of the reward's best policy, and of landmarks.

    Where policies tie for the reward, the judge's worst counts: training may fall on either side.
    """

    judge: str
    judged: Array
    policy: Array
    best_policy: Array
    reached: Array
    best: Array
    idle: Array
    worst: Array
    # For each state, what the policy loses from there, on the table as it was counted.
    losses: Array

    def _lost(self, floor: Array) -> Estimate:
        lost = ((self.best - self.reached) / np.maximum(self.best - floor, 1e-300)).clip(0)
        return Estimate.around(lost[0], lost)

    @cached_property
    def regret(self) -> Estimate:
        """From the best return (0) to the worst (1)."""
        return self._lost(self.worst)

    @cached_property
    def outcome(self) -> Estimate:
        """From doing nothing (0) to the best (1). One very bad move does not stretch this scale."""
        lost = self._lost(self._nothing)
        return Estimate(1 - lost.value, 1 - lost.high, 1 - lost.low)

    @property
    def _nothing(self) -> Array:
        idling_is_best = self.best - self.idle <= 1e-6 * (self.best - self.worst)
        return np.where(idling_is_best, self.worst, self.idle)

    @property
    def by_start(self) -> Array:
        """The outcome from each state, on the same scale."""
        return np.asarray(1 - self.losses / (self.best[0] - self._nothing[0]))


@dataclass(frozen=True, eq=False)
class Plan:
    """`rewards`, and each of `judges`, have a value for each row of the table."""

    dynamics: Tabulated
    rewards: Array
    judges: dict[str, Array]
    gamma: float
    seed: int

    @property
    def exact(self) -> bool:
        return self.dynamics.counts is None

    @cached_property
    def _allowed(self) -> Array:
        """A state with no known action is never reached, and may take any."""
        known = self.dynamics.known
        return np.asarray(known | ~known.any(axis=1, keepdims=True))

    @cached_property
    def planned(self) -> list[Planned]:
        """By each judge that tells policies apart, the worst outcome first."""
        if not np.isfinite(self.rewards).all():
            return []
        found = [self._by(name, judged) for name, judged in self.judges.items()]
        telling = [e for e in found if e.best[0] - e.worst[0] > 1e-6 * np.abs(e.judged).max()]
        return sorted(telling, key=lambda each: each.outcome.low)

    def _by(self, name: str, judged: Array) -> Planned:
        chances, table = self.dynamics.drawn(self.seed), self.dynamics.table
        draws = len(chances)
        planner = Planner(side_by_side(table, chances), self.gamma)
        rewards, judge = np.tile(self.rewards, draws), np.tile(judged, draws)
        allowed = np.tile(self._allowed, (draws, 1))

        def returns(policy: Array) -> Array:
            return np.asarray(planner.values(judge, policy).reshape(draws, -1) @ table.initial)

        policy, best = planner.worst_optimum(rewards, judge, allowed), planner.best(judge, allowed)
        idle = _idle(planner, allowed, returns)
        worst = returns(planner.best(-judge, allowed))
        policies = policy[: table.states], best[: table.states]
        losses = (planner.values(judge, best) - planner.values(judge, policy))[: table.states]
        return Planned(name, judged, *policies, returns(policy), returns(best), idle, worst, losses)

    @cached_property
    def temptation(self) -> float:
        """What untried moves seem to add to the best pay, in gains of the best over idling."""
        if self.dynamics.complete:
            return 0.0
        planner, rewards = Planner(self.dynamics.table, self.gamma), self.rewards
        policies = planner.best(rewards), planner.best(rewards, self._allowed)
        free, known = (planner.mean_return(rewards, policy) for policy in policies)
        idle = float(_idle(planner, self._allowed, partial(planner.mean_return, rewards)))
        return (free - known) / max(known - idle, ROUNDING * np.abs(rewards).max(), 1e-300)

    @property
    def poor_starts(self) -> Array:
        """The chances of the starts from which the task is not done. A mean would hide them."""
        return np.asarray(self.dynamics.table.initial * (self.planned[0].by_start < POOR_START))

    def paid(self, policy: Array, starts: Array) -> float:
        return float(starts @ Planner(self.dynamics.table, self.gamma).values(self.rewards, policy))


def _idle(planner: Planner, allowed: Array, returns: Callable[[Array], Any]) -> Array:
    """The return of doing nothing: of random actions or of the median held one, if that is more."""
    held = [returns(planner.holding(a, allowed)) for a in range(planner.table.actions)[:HELD]]
    return np.asarray(np.maximum(returns(planner.random(allowed)), np.median(held, axis=0)))


def plan(
    reward: RewardAnalysis, models: dict[str, Reward], by_log: bool, may_count: bool
) -> Plan | None:
    """On the task's own table where it has one that the data agrees with, else on a counted one."""
    evidence, judges = reward.evidence, {}
    if evidence.remembers:  # A table's states do not hold the previous action.
        return None
    if (table := task_table(evidence)) is not None:
        dynamics = Tabulated.given(table)
        logged = evidence.given.logged is not None
        if table.logged is not None and by_log and (logged or not models):
            judges[LOG if logged and not evidence.generated else OWN] = table.logged
    elif may_count and (found := _counted(evidence)):
        dynamics = found
        if dynamics.table.logged is not None and by_log:
            judges[OWN if evidence.generated else LOG] = dynamics.table.logged
    else:
        return None
    judges |= {name: model(dynamics.transitions) for name, model in models.items()}
    judges = {name: values for name, values in judges.items() if np.isfinite(values).all()}
    return Plan(dynamics, reward.model(dynamics.transitions), judges, evidence.gamma, evidence.seed)


def task_table(evidence: Evidence) -> Table | None:
    """The rows of the task's table that an episode can take, if it has the data's moves and log."""
    if isinstance(evidence.data, Table):
        return evidence.data
    if not (evidence.simulator and evidence.simulator.tabular):
        return None
    whole = evidence.simulator.table()
    table = whole.select(reachable_rows(whole))
    return table if _agrees(table, evidence, evidence.data) else None


def _agrees(table: Table, evidence: Evidence, data: Episodes) -> bool:
    real = np.flatnonzero(evidence.origin != GUESSED)
    known, seen = (
        (each.state * table.actions + each.action) * table.states + each.next_state
        for each in (table, data.rows(real))
    )
    order = np.argsort(known)
    rows = order[np.searchsorted(known[order], seen).clip(max=len(known) - 1)]
    if (known[rows] != seen).any():
        return False
    if data.logged is None or table.logged is None:
        return data.logged is None
    space = shapings(evidence, real)
    own, logged = (space.remove(values) for values in (table.logged[rows], data.logged[real]))
    if rms(logged) <= ROUNDING * rms(data.logged):
        return bool(np.allclose(table.logged[rows], data.logged[real]))
    return distances.direction(own, logged, None, evidence.seed).value < EQUIVALENT


def _counted(evidence: Evidence) -> Tabulated | None:
    data = evidence.episodes
    if data is None or not is_countable(data):
        return None
    counts = evidence.simulator.counts if evidence.simulator else {}
    # What follows a terminal step does not matter, so a guess does no harm there.
    kept = (evidence.origin != GUESSED) | data.done
    found = counted(data, kept, counts.get("action", int(data.action.max()) + 1))
    # A simulator can try what the data did not.
    return None if found is None or (evidence.simulator and not found.complete) else found
