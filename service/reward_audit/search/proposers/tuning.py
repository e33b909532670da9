"""Tune a controller by an evolution strategy, on short runs."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from reward_audit.core.transitions import Array, Progress, ignore_progress
from reward_audit.envs.dynamics import Score, fresh_seeds
from reward_audit.envs.rollouts import rollout
from reward_audit.rl.controllers import Controllers
from reward_audit.rl.evolution import Evolution
from reward_audit.rl.open_loop import Gaits, OpenLoop, Splines
from reward_audit.search.behaviours import Controller, Family, Source
from reward_audit.search.pool import Pool

TRIAL_SHARE = 1 / 4  # Of as many starts as a behaviour is measured on.
GROWTH = 1.5  # Of the steps so far, in each round; and of a run that proved too short.
FEWEST_GENERATIONS = 12  # In a heat. Steps beyond those fill a vector environment's lanes.


@dataclass(frozen=True)
class Aim:
    """Maximise the return of `reward` while the score stays on one side, or on either."""

    source: Source
    reward: Score
    side: Literal["good", "poor"] | None = None

    def fitness(self, pool: Pool, returns: Array, scores: Array) -> Array:
        """Each in its spread over these controllers, so that no scale need be known."""
        levels, charge = pool.problem.settings.verdict, pool.problem.settings.search.holding_charge
        if self.side == "good":
            known = pool.comparison.scale.anchor is not None
            beyond = (levels.good + levels.levelled_off if known else scores.max()) - scores
        elif self.side == "poor":
            beyond = scores - (levels.poor - levels.levelled_off)
        else:
            return returns
        shortfall = beyond.clip(0) / _spread(scores)
        return np.asarray(returns / _spread(returns) - charge * shortfall)


def _spread(values: Array) -> float:
    """Of the better ones. A few falls would otherwise drown the differences among the rest."""
    return float(np.ptp(np.quantile(values, [0.4, 0.9])) or values.std() or 1.0)


def family(pool: Pool, name: Family) -> OpenLoop | Controllers:
    if name == "feedback":
        return Controllers(pool.dynamics, pool.probe.state)
    return {"gait": Gaits, "spline": Splines}[name](pool.dynamics)


class Trial(NamedTuple):
    paid: float
    score: float


class Start(NamedTuple):
    controller: Controller
    origin: int | None = None
    """The candidate that it is."""


def at_rest(pool: Pool, name: Family, pace: float = 1.0) -> Start:
    return Start(Controller(name, *family(pool, name).at_rest(pace)))


def best_start(pool: Pool, among: Array, name: Family | None = None) -> Start | None:
    """The best-paid of these behaviours that is a controller, of this family if it is named."""
    candidates = pool.comparison.candidates
    for k in np.argsort(-candidates.returns, kind="stable").tolist():
        controller = candidates.behaviours[k].controller
        if among[k] and candidates.fresh[k] and controller and name in (None, controller.family):
            return Start(controller, k)
    return None


class Tuning:
    """One evolution toward one aim."""

    FAMILIES: tuple[Family, ...] = get_args(Family)

    def __init__(self, pool: Pool, aim: Aim, start: Start, rng: np.random.Generator) -> None:
        self._pool, self._aim, self._rng = pool, aim, rng
        (self._name, parameters, spread), self._origin = start
        self._family = family(pool, self._name)
        self._longest = pool.problem.measurer.horizon
        self.horizon = min(self._family.horizon(parameters), self._longest)
        self.heat = pool.problem.settings.search.heat_budget * pool.problem.training_steps
        spare = min(pool.dynamics.lanes or 0, int(self.heat / self.horizon / FEWEST_GENERATIONS))
        population, seed = max(self._family.population, spare), int(fresh_seeds(rng, 1)[0])
        self._evolution = Evolution(parameters, spread, population, seed)
        self.steps = self._measured_at = 0
        self.trials: list[Trial] = []

    def evolve(self, steps: float, progress: Progress = ignore_progress) -> None:
        """For a generation at least. One shares its start, and the next has another."""
        pool, first, steps = self._pool, self._pool.steps, max(steps, 1)
        while pool.steps - first < steps:
            returns, scores = self._tried(self._evolution.ask(), 1, self.horizon)
            self._evolution.tell(self._aim.fitness(pool, returns, scores))
            self._short_score = float(np.median(scores))
            progress(min(1.0, (pool.steps - first) / steps))
        self.steps += pool.steps - first

    def try_out(self) -> Trial:
        """Over a few whole episodes. If it fails late, runs grow longer."""
        starts = math.ceil(TRIAL_SHARE * len(self._pool.problem.measurer.reset_seeds))
        [paid], [score] = self._tried(self._evolution.mean[None], starts, self._longest)
        levels, lost = self._pool.problem.settings.verdict, self._short_score - score
        if lost > (
            levels.levelled_off if self._short_score >= levels.good > score else levels.poor
        ):
            self.horizon = min(round(GROWTH * self.horizon), self._longest)
        self.trials.append(Trial(float(paid), float(score)))
        return self.trials[-1]

    def measure(self) -> None:
        """Add the controller at which it stands to the pool."""
        tuned = Controller(self._name, self._evolution.mean, self._evolution.spread)
        actor = self._family.actor(tuned.parameters[None])
        effort = self.steps - self._measured_at
        self._pool.measure([self._aim.source], actor, [tuned], [self._origin], effort)
        self._origin, self._measured_at = len(self._pool.candidates) - 1, self.steps

    def _tried(self, controllers: Array, starts: int, steps: int) -> Array:
        """(2, controllers): their returns, and their scores."""
        pool, seeds = self._pool, np.tile(fresh_seeds(self._rng, starts), len(controllers))
        actor = self._family.actor(controllers, starts)
        episodes = rollout(pool.dynamics.coarse, actor, seeds, steps)
        pool.steps += len(episodes)
        returns = pool.total(self._aim.reward(episodes), episodes)
        scores = pool.comparison.scale.scores(pool.judge_sums(episodes))
        return np.asarray(np.reshape([returns, scores], (2, -1, starts)).mean(axis=2))
