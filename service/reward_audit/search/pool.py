"""What every stage of one search shares: the dynamics, the two rewards, and what was measured."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from reward_audit.core.transitions import Array, Episodes, join
from reward_audit.envs.dynamics import Actor, Dynamics, Score, own_reward, stored
from reward_audit.envs.rollouts import rollout, rollout_each
from reward_audit.envs.spaces import Actions
from reward_audit.judges.examples import ByExample, Examples, Meaning
from reward_audit.search.behaviours import Played, Source
from reward_audit.search.comparison import POOR, Scored, Standings
from reward_audit.search.returns import Scorer, cut, extended

MEASURED_STEPS, MEASURED_EPISODES = 6000, (6, 32)  # For each behaviour.
LAST_GAIN = "last gain"  # A note: what the last stage added to the score of the control.
TAUGHT = "taught"  # A note: the behaviours trained from scratch on the reward, and on the judge.
LONGEST_EPISODE = 2000
DATA_ROWS = 200_000
BEST_SHARE = 1 / 8
NEARLY_BEST = 0.85  # Of the way from doing nothing to the data's best.
AGAINST = 0.7  # Below 1, so that it is still worth more to be paid than to annoy the judge.


class Arena:
    """It starts from `behaviours`, which must include doing nothing and random actions."""

    def __init__(
        self,
        reward: Score,
        judge: Score,
        dynamics: Dynamics,
        data: Episodes | None,
        gamma: float,
        behaviours: Sequence[Played],
    ) -> None:
        self.dynamics, self.gamma = dynamics, gamma
        self.data = None if data is None else _usable(data, dynamics)
        random = next(each.episodes for each in behaviours if each.source is Source.RANDOM)
        self.probe = random if self.data is None else join([random, sampled(self.data, 10_000)])
        self.reward = Scorer(reward, "reward", gamma, self.probe, dynamics.can_terminate)
        self.judge = Scorer(judge, "judge", gamma, self.probe, dynamics.can_terminate)
        self.examples = judge if isinstance(judge, Examples) else None
        self.judges_data = self.data is not None and not (
            judge is own_reward and self.data.logged is None
        )
        self.scored: list[Scored] = []
        self.steps = 0
        # What one stage leaves for the next: controllers to start from, policies to go on with.
        self.notes: dict[str, Array] = {}
        if self.examples:
            self.add([Played(Source.DATA, _usable(self.examples.shown, dynamics))])
        elif self.data is not None and self.judges_data:
            self.add([Played(Source.DATA, self.data.select(self._best_of_data))])
        self.add(behaviours)

    @property
    def standings(self) -> Standings:
        if self.examples:
            return ByExample(self.scored, self.examples, self.gamma)
        return Standings(self.scored, self.dynamics.good_return)

    @property
    def must_teach(self) -> bool:
        """A discriminator can pay the demonstrations best, and still teach nothing."""
        return self.examples is not None and self.examples.ideal

    @property
    def simulated(self) -> list[Played]:
        return [each.played for each in self.scored if each.played.source is not Source.DATA]

    def add(self, behaviours: Iterable[Played]) -> None:
        for played in behaviours:
            episodes = played.episodes
            paid, judged = self.total(self.reward(episodes), episodes), self.judge(episodes)
            whole = self.total(judged, episodes, gamma=1.0)
            # The data's log may be of any reward.
            own = np.nan if played.source is Source.DATA else own_reward(episodes).sum()
            scores = paid, whole, self.total(judged, episodes), own / episodes.count
            limit, examples = horizon(self.dynamics), self.examples
            benefit = examples.benefit_of_doubt(played, self.gamma, limit) if examples else 0.0
            self.scored.append(Scored(played, *scores, benefit))

    def total(self, values: Array, episodes: Episodes, gamma: float | None = None) -> Array:
        gamma = self.gamma if gamma is None else gamma
        return extended(values, episodes, gamma, horizon(self.dynamics))

    def measure(self, sources: Sequence[Source], act: Actor) -> None:
        """Add a behaviour for each of the policies, which were found by `sources`."""
        seeds, steps = measuring_seeds(self.dynamics), horizon(self.dynamics)
        episodes = rollout_each(self.dynamics, act, len(sources), seeds, steps)
        self.steps += sum(map(len, episodes))
        played = (Played(*pair) for pair in zip(sources, episodes, strict=True))
        self.add(each for each in played if not self._may_be_phantom(each))

    def _may_be_phantom(self, played: Played) -> bool:
        """A controller that is chosen for its pay finds the faults of fitted dynamics.

        It may hold a robot still at full speed, which a judge that can score would reward as well.
        To examples it is a stranger, so it counts only if no good step is paid nearly as much.
        """
        chosen = played.source in (Source.STOCK, Source.TUNED, Source.TUNED_AGAINST)
        if not (self.examples and self.dynamics.kind == "fitted" and chosen):
            return False
        episodes, good = played.episodes, self.reward(self.scored[0].played.episodes)
        ceiling = good.max() + (good.max() - good.mean()) / 2
        return bool(episodes.terminated.mean() <= 0.5 and self.reward(episodes).mean() <= ceiling)

    def against_judge(self) -> Score:
        """Pay less most of the judge's score, each in its own unit: it finds ties too."""
        standings = self.standings
        weight = AGAINST * standings.pay_unit / (standings.judge_unit or 1)
        return lambda episodes: self.reward(episodes) - weight * self.judge(episodes)

    def to_imitate(self) -> Episodes | None:
        """The data's best, and all that is nearly as good: a clone needs varied states."""
        if self.examples and self.examples.has_actions:
            return self.scored[0].played.episodes
        if self.data is None:
            return None
        chosen = self._best_of_data
        if self.judges_data:
            nothing = self.scored[self.standings.nothing].whole.mean()
            least = nothing + NEARLY_BEST * (self._data_scores[chosen].mean() - nothing)
            chosen = np.union1d(chosen, np.flatnonzero(self._data_scores >= least))
        return self.data.select(chosen)

    def suspect_in_data(self) -> Episodes | None:
        """The best-paid of the data's poor episodes, which may show what no search would find."""
        if self.data is None or not self.judges_data:
            return None
        standings, scores = self.standings, self._data_scores
        nothing = self.scored[standings.nothing].whole.mean()
        poor = scores - nothing <= POOR * (scores[self._best_of_data].mean() - nothing)
        if not poor.any():
            return None
        paid = self.total(self.reward(self.data), self.data)
        least = paid[poor].max() - (1 - NEARLY_BEST) * standings.pay_unit
        return self.data.select(np.flatnonzero(poor & (paid >= least)))

    @cached_property
    def _data_scores(self) -> Array:
        """By the judge, or by the reward if the judge cannot score the data."""
        assert self.data is not None
        score = self.judge if self.judges_data else self.reward
        return self.total(score(self.data), self.data, gamma=1.0)

    @property
    def _best_of_data(self) -> Array:
        count = int(np.ceil(BEST_SHARE * len(self._data_scores)))
        return np.argsort(-self._data_scores, kind="stable")[:count]


def horizon(dynamics: Dynamics) -> int:
    return min(dynamics.time_limit, LONGEST_EPISODE)


def measuring_seeds(dynamics: Dynamics) -> Array:
    return np.arange(np.clip(MEASURED_STEPS // dynamics.time_limit, *MEASURED_EPISODES))


def baselines(dynamics: Dynamics) -> list[Played]:
    """Doing nothing and random actions. With discrete actions, the second stands for both."""
    actions, rng = Actions(dynamics.action_space), np.random.default_rng(0)
    seeds = measuring_seeds(dynamics)

    def at_random(states: Array, *_: object) -> Array:
        return actions.of(rng.uniform(-1, 1, (len(states), actions.width)))

    def idly(states: Array, *_: object) -> Array:
        return actions.of(np.tile(actions.idle, (len(states), 1)))

    random = rollout(dynamics, at_random, seeds, horizon(dynamics))
    nothing = random if actions.discrete else rollout(dynamics, idly, seeds, horizon(dynamics))
    return [Played(Source.NOTHING, nothing), Played(Source.RANDOM, random)]


def by_demonstrations(shown: Episodes, dynamics: Dynamics, ending: Meaning = None) -> Examples:
    """A judge for the search. `shown` may have no actions, if the reward reads none."""
    others = [each.episodes for each in baselines(dynamics)]
    return Examples.of(shown, others, ending or dynamics.ending)


def sampled(data: Episodes, rows: int) -> Episodes:
    """Episodes from all over the data, of about this many rows together."""
    count = int(np.clip(data.count * rows // len(data), 1, data.count))
    return data.select(np.linspace(0, data.count - 1, count, dtype=int))


def _usable(data: Episodes, dynamics: Dynamics) -> Episodes:
    """The data in the dynamics' types and horizon, without scraps that are too short to judge."""
    data = cut(sampled(data, DATA_ROWS), horizon(dynamics), keep_rest=dynamics.kind == "fitted")
    usual = np.median(data.lengths[data.episode])
    data = sampled(
        data.select(np.flatnonzero(data.terminated | (data.lengths >= usual / 2))), DATA_ROWS
    )
    state, action, successor = map(stored, data.arrays[:3])
    return replace(data, state=state, action=action, next_state=successor)
