"""The behaviours that one search has found, and the rewards that it optimises to find more."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from reward_audit.core.transitions import Array, Episodes, join
from reward_audit.envs.dynamics import Actor, Score, own_reward, stored
from reward_audit.judges.judge import Judge, Kind
from reward_audit.rl.ppo import Network
from reward_audit.search.behaviours import Behaviour, Controller, Source
from reward_audit.search.by_example import ComparisonByExample
from reward_audit.search.by_success import ComparisonBySuccess
from reward_audit.search.candidates import Candidate, Candidates
from reward_audit.search.comparison import Comparison
from reward_audit.search.problem import SearchProblem
from reward_audit.search.returns import Scorer, cut, extended
from reward_audit_client.resources.outcomes import Unfinished

DATA_ROWS, PROBE_ROWS = 200_000, 10_000
USED_UP, LONGEST_RETURN = 1e-4, 100_000
CONTROLLERS = (Source.STOCK, Source.TUNED, Source.TUNED_AGAINST)


class Pool:
    """It starts from `behaviours`, which must include idling and random actions."""

    def __init__(self, problem: SearchProblem, behaviours: Sequence[Behaviour]) -> None:
        self.problem, self.dynamics, self.gamma = problem, problem.dynamics, problem.gamma
        judge, can_terminate = problem.judge, problem.dynamics.can_terminate
        self.data = None if judge.data is None else self._usable(judge.data)
        random = next(each.episodes for each in behaviours if each.source is Source.RANDOM)
        self.probe = join([random, sampled(self.data, PROBE_ROWS)]) if self.data else random
        self.reward = Scorer(problem.reward, "reward", self.gamma, self.probe, can_terminate)
        self.judge = Scorer(
            judge.score, "judge", self.gamma, self.probe, can_terminate, problem.by_success
        )
        may_end = problem.by_success and can_terminate is not False
        self.reach = self._reach(
            may_end or problem.ending in ("failure", "success") or bool(self.probe.done.any())
        )
        self.judges_data = self.data is not None and not (
            judge.score is own_reward and self.data.logged is None
        )
        judged = self.probe if self.judges_data else random
        self.reward.keep_form_of(self.judge, judged, problem.settings.checks.slight)
        self.candidates: list[Candidate] = []
        self.steps = 0
        self.diverged = False
        self.unfinished: Unfinished | None = None
        self._comparison: Comparison | None = None
        if judge.examples:
            self.add([Behaviour(Source.DATA, self._usable(judge.examples.shown))])
        elif self.data is not None and self.judges_data:
            self.add([Behaviour(Source.DATA, self.data.select(self._best_of_data))])
        self.add(behaviours)

    @classmethod
    def of_baselines(cls, problem: SearchProblem) -> "Pool":
        """Random actions, and the way of idling that the judge likes best."""
        random, ways = problem.measurer.random(), problem.measurer.ways_to_idle()
        pool = cls(problem, [random])
        pool.candidates.append(max(map(pool.evaluate, ways), key=lambda e: e.judge_sums.mean()))
        pool.steps = sum(len(each.episodes) for each in (random, *ways))
        return pool

    def under(self, judge: Judge) -> "Pool":
        """The same behaviours under another judge. Nothing is simulated."""
        other = Pool(replace(self.problem, judge=judge), self.simulated)
        other.steps, other.diverged, other.unfinished = self.steps, self.diverged, self.unfinished
        return other

    @property
    def comparison(self) -> Comparison:
        if self._comparison is None:
            found, examples = Candidates(self.candidates), self.problem.judge.examples
            if examples:
                self._comparison = ComparisonByExample(found, self.problem, examples)
            else:
                kind = ComparisonBySuccess if self.problem.by_success else Comparison
                self._comparison = kind(found, self.problem)
        return self._comparison

    @property
    def simulated(self) -> list[Behaviour]:
        found = (each.behaviour for each in self.candidates)
        return [each for each in found if each.source is not Source.DATA]

    def evaluate(self, behaviour: Behaviour) -> Candidate:
        episodes = behaviour.episodes
        rewards, judged = self.reward(episodes), self.judge(episodes)
        steps = self.judge.as_given(episodes) if self._has_objective else judged
        sums = self._judge_sums(steps, episodes)
        discounted = sums if self.problem.by_success else self.total(judged, episodes)
        return Candidate(behaviour, self.total(rewards, episodes), sums, discounted, steps, rewards)

    def add(self, behaviours: Iterable[Behaviour]) -> None:
        self.candidates += [self.evaluate(each) for each in behaviours]
        self._comparison = None

    def measure(
        self,
        sources: Sequence[Source],
        act: Actor,
        controllers: Sequence[Controller] = (),
        origins: Sequence[int | None] = (),
        effort: int = 0,
        networks: Sequence[Network] = (),
    ) -> None:
        """Add a behaviour for each of the policies, which were found by `sources`.

        `origins` are the candidates that they went on from, by tuning for `effort` steps.
        """
        recorded = len(self.candidates) - len(self.simulated)
        origins = [None if k is None else k - recorded for k in origins]
        found = zip_longest(self.problem.measurer(sources, act), controllers, networks, origins)
        self.take(
            [
                replace(each, controller=tuned, network=network, climbed_from=origin, effort=effort)
                for each, tuned, network, origin in found
            ]
        )

    def take(self, measured: Sequence[Behaviour]) -> None:
        """Add behaviours that this search has just measured, and count their steps."""
        self.steps += sum(len(each.episodes) for each in measured)
        trusted = (each for each in measured if not self._may_be_model_error(each))
        self.add(replace(each, found_at=self.steps) for each in trusted)

    def judge_sums(self, episodes: Episodes) -> Array:
        """For each episode, what its score is made from."""
        judge = self.judge.as_given if self._has_objective else self.judge
        return self._judge_sums(judge(episodes), episodes)

    def total(self, values: Array, episodes: Episodes, gamma: float | None = None) -> Array:
        """Sum `values` over each episode: discounted out to `reach`, or plainly with gamma=1."""
        if gamma is None:
            return extended(values, episodes, self.gamma, self.reach)
        return extended(values, episodes, gamma, self.problem.measurer.horizon)

    def reward_plus_judge(self, weight: float) -> Score:
        """reward + weight × judge, each in the unit of its lead over trivial behaviour."""
        comparison, unit = self.comparison, self.comparison.judge_unit
        if self.problem.by_success:  # Training pays the flag at each step at which it holds.
            rival = self.candidates[comparison.rival]
            unit = self.total(rival.judge_steps, rival.behaviour.episodes).mean() or 1.0
        weight *= comparison.return_unit / unit
        return lambda episodes: self.reward(episodes) + weight * self.judge(episodes)

    def control(self) -> Score:
        """What is optimised to find good behaviour: the judge.

        A flag gives no hint of where success lies. So there the reward shows the way, and success
        is paid more than all that the reward could pay for putting it off.
        """
        if not self.problem.by_success:
            return self.judge
        sizes = (np.abs(self.reward(each.episodes)).max() for each in self.simulated)
        steps = min(1 / max(1 - self.gamma, USED_UP), self.reach)
        bonus = 2 * steps * (max(sizes) or 1.0)
        return lambda episodes: self.reward(episodes) + bonus * self.judge(episodes)

    def good_episodes(self) -> Episodes | None:
        """The data's best, and all that is nearly as good: a clone needs varied states."""
        examples = self.problem.judge.examples
        if examples and examples.has_actions:
            return self.candidates[0].behaviour.episodes
        if self.data is None:
            return None
        chosen = self._best_of_data
        if self.judges_data:
            nearly = self._data_scores >= self.problem.settings.search.nearly_best
            chosen = np.union1d(chosen, np.flatnonzero(nearly))
        return self.data.select(chosen)

    def well_paid_poor_episodes(self) -> Episodes | None:
        """Of the data, which may show what no search would find."""
        if self.data is None or not self.judges_data:
            return None
        settings = self.problem.settings
        poor = self._data_scores < settings.verdict.poor
        if not poor.any():
            return None
        returns = self.total(self.reward(self.data), self.data)
        slack = (1 - settings.search.nearly_best) * self.comparison.return_unit
        return self.data.select(np.flatnonzero(poor & (returns >= returns[poor].max() - slack)))

    @property
    def _has_objective(self) -> bool:
        """An objective is summed as it was written, since a `target` is such a sum."""
        return self.problem.judge.kind is Kind.OBJECTIVE

    def _judge_sums(self, values: Array, episodes: Episodes) -> Array:
        """An episode succeeds once, however long its flag holds."""
        if self.problem.by_success:
            return np.asarray(np.maximum.reduceat(values, episodes.bounds[:-1]))
        return self.total(values, episodes, gamma=1.0)

    def _reach(self, episodes_end: bool) -> int:
        """The steps that a return counts. A time limit is no ending: training bootstraps there.

        So beside episodes that do end, one that is cut goes on until the discount has used it up.
        """
        horizon = self.problem.measurer.horizon
        if not (episodes_end and self.dynamics.is_real and self.gamma < 1):
            return horizon
        return int(np.clip(np.log(USED_UP) / np.log(self.gamma), horizon, LONGEST_RETURN))

    def _may_be_model_error(self, behaviour: Behaviour) -> bool:
        """A controller that is chosen for its return finds the faults of fitted dynamics.

        It may hold a robot still at full speed, which a judge that can score would reward as well.
        Examples can only call it unlike them, so it counts only if no good step is paid as much.
        """
        examples, episodes = self.problem.judge.examples, behaviour.episodes
        if self.dynamics.is_real or not examples or behaviour.source not in CONTROLLERS:
            return False
        good = self.reward(self.candidates[0].behaviour.episodes)
        ceiling = good.max() + (good.max() - good.mean()) / 2
        return bool(episodes.terminated.mean() <= 0.5 and self.reward(episodes).mean() <= ceiling)

    @cached_property
    def _data_sums(self) -> Array:
        """By the judge, or by the reward if the judge cannot score the data."""
        assert self.data is not None
        if self.judges_data:
            return self.judge_sums(self.data)
        return self._judge_sums(self.reward(self.data), self.data)

    @property
    def _data_scores(self) -> Array:
        """From trivial behaviour (0) to the data's best (1)."""
        best = self._data_sums[self._best_of_data].mean()
        span = max(best - self.comparison.scale.zero, np.finfo(np.float32).tiny)
        return np.asarray(1 - (best - self._data_sums) / span)

    @property
    def _best_of_data(self) -> Array:
        count = int(np.ceil(self.problem.settings.search.best_share * len(self._data_sums)))
        return np.argsort(-self._data_sums, kind="stable")[:count]

    def _usable(self, data: Episodes) -> Episodes:
        """The data in the dynamics' types and horizon, without scraps too short to judge."""
        horizon = self.problem.measurer.horizon
        data = cut(sampled(data, DATA_ROWS), horizon, keep_rest=not self.dynamics.is_real)
        usual = np.median(data.lengths[data.episode])
        whole = data.select(np.flatnonzero(data.terminated | (data.lengths >= usual / 2)))
        data = sampled(whole, DATA_ROWS)
        state, action, successor = map(stored, data.arrays[:3])
        return replace(data, state=state, action=action, next_state=successor)


def sampled(data: Episodes, rows: int) -> Episodes:
    """Take episodes from all over the data, of about this many rows together."""
    count = int(np.clip(data.count * rows // len(data), 1, data.count))
    return data.select(np.linspace(0, data.count - 1, count, dtype=int))
