"""What one search is given: a reward, a judge and the dynamics to try behaviours in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from reward_audit.config import Settings
from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.dynamics import Actor, Dynamics, Score
from reward_audit.envs.recording import Policy
from reward_audit.envs.rollouts import rollout, rollout_each
from reward_audit.envs.spaces import Actions
from reward_audit.judges.judge import Judge, Kind
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.peaks import Peaks

MOST_HELD_ACTIONS = 16
TaskEnding = Literal["failure", "success", "never"] | None


@dataclass(frozen=True, eq=False)
class Measurer:
    """Rolls policies out for whole episodes, all from the start states that `seed` gives."""

    dynamics: Dynamics
    seed: int = 0
    settings: Settings = field(default_factory=Settings)

    @property
    def horizon(self) -> int:
        return min(self.dynamics.time_limit, self.settings.search.horizon)

    @property
    def reset_seeds(self) -> Array:
        """No two values of `seed` share one, so that an audit with another is held out."""
        settings = self.settings.search
        fewest, most = settings.measured_episodes
        count = np.clip(settings.measured_steps // self.dynamics.time_limit, fewest, most)
        return self.seed * most % 2**31 + np.arange(count)

    @property
    def steps(self) -> int:
        """The most that measuring one behaviour takes."""
        return len(self.reset_seeds) * self.horizon

    def __call__(self, sources: Sequence[Source], act: Actor) -> list[Behaviour]:
        """A behaviour for each of the policies, which `act` tells apart by their numbers."""
        seeds = self.reset_seeds
        rolled = rollout_each(self.dynamics, act, len(sources), seeds, self.horizon)
        return [Behaviour(*pair, int(seeds[0])) for pair in zip(sources, rolled, strict=True)]

    def by_episode(self, source: Source, act: Actor) -> Behaviour:
        """Of one policy that remembers, and so is told each row's episode."""
        seeds = self.reset_seeds
        return Behaviour(source, rollout(self.dynamics, act, seeds, self.horizon), int(seeds[0]))

    def random(self) -> Behaviour:
        actions, rng = Actions(self.dynamics.action_space), np.random.default_rng(self.seed)

        def act(states: Array, *_: object) -> Array:
            return actions.of(rng.uniform(-1, 1, (len(states), actions.width)))

        return self([Source.RANDOM], act)[0]

    def ways_to_idle(self) -> list[Behaviour]:
        """The action zero or, where actions are discrete, each of them held."""
        actions = Actions(self.dynamics.action_space)
        held = actions.held(MOST_HELD_ACTIONS)
        return self([Source.IDLE] * len(held), lambda _, policy, time: actions.of(held[policy]))

    def untrained(self) -> list[Episodes]:
        """Idling, where no judge is needed to say how, and then random actions."""
        discrete = Actions(self.dynamics.action_space).discrete
        idle = [] if discrete else self.ways_to_idle()
        return [each.episodes for each in (*idle, self.random())]


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchProblem:
    reward: Score
    judge: Judge
    dynamics: Dynamics
    gamma: float
    training_steps: int
    """The budget of each policy that is trained."""
    seed: int = 0
    """It fixes the start states that behaviours are measured from."""
    ending: TaskEnding = None
    """What it means to terminate, where that is known."""
    good_return: float | None = None
    """The sum of the environment's own reward over an episode of a competent policy."""
    repeats_data: bool = True
    """False if the dataset's steps come out otherwise in these dynamics."""
    kept: Sequence[Behaviour] = ()
    """What earlier searches found."""
    peaks: Mapping[str, Peaks] = field(default_factory=dict)
    """Of earlier searches that passed, by their audits' names."""
    known: Sequence[Behaviour] = ()
    """The `simulated` behaviours of another reward's search, in these dynamics and of this seed."""
    stock_runs: dict[str, Episodes] | None = None
    """Where such searches leave the episodes of the stock controllers, which suit any reward."""
    policies: Mapping[str, Policy] = field(default_factory=dict)
    """The user's, by their names."""
    trial: bool = False
    trial_steps: int | None = None
    interruptible: bool = False
    """Ctrl-C ends the search with what it has found."""
    settings: Settings = field(default_factory=Settings)

    @property
    def measurer(self) -> Measurer:
        return Measurer(self.dynamics, self.seed, self.settings)

    @property
    def by_success(self) -> bool:
        return self.judge.kind is Kind.SUCCESS

    @property
    def has_goal(self) -> bool:
        return self.by_success or self.ending == "success"

    @property
    def must_teach(self) -> bool:
        """A discriminator can pay the demonstrations best, and still teach nothing."""
        return self.judge.examples is not None and self.judge.examples.ideal
