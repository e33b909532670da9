"""Gymnasium environments: making them, reading their tables, and rolling them out."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import (
    Array,
    Batch,
    Episodes,
    Progress,
    Table,
    ignore_progress,
)
from reward_audit.datasets.recording import Recording
from reward_audit.envs import parts, registry, rollouts
from reward_audit.envs.blame import blaming
from reward_audit.envs.classic import EQUATIONS
from reward_audit.envs.dynamics import Dynamics, EpisodeBatch, Kind
from reward_audit.envs.grid import Grid
from reward_audit.envs.gym_batches import (
    AnyEnv,
    EnvBatch,
    EnvSource,
    SingleEnv,
    Spaces,
    VectorBatch,
    name_of,
    stated_time_limit,
)
from reward_audit.envs.labels import Labels
from reward_audit.envs.physics import Divergences, quietly
from reward_audit.envs.registry import Locomotion, Screening, Task
from reward_audit.envs.robots import Robot, RobotBatch
from reward_audit_client.resources.signature import Role

DEFAULT_TIME_LIMIT = 200  # For the few built-in environments that have none.
OWN_TIME_LIMIT = 1000  # For a user's environment that states none.
MOST_ENVIRONMENTS = 32  # Of those that are stepped one by one; each may be costly to hold.
gym.register(registry.GRID, entry_point=lambda **kw: Grid(**kw), max_episode_steps=100)


@dataclass(frozen=True)
class Simulator(Dynamics):
    """An allowed environment with its options, or by `of` a user's own."""

    id: str
    options: Mapping[str, bool | int | float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if reason := self._why_refused():
            raise InputError("unknown_environment", reason)

    def _why_refused(self) -> str | None:
        return registry.why_not_allowed(self.id, self.options)

    @staticmethod
    def of(make_env: Callable[[], AnyEnv]) -> "Simulator":
        """From a function that makes a Gymnasium environment or vector environment."""
        with quietly(), blaming("that was given", lambda: "as it was made"):
            env = make_env()
        if not isinstance(env, gym.Env | VectorEnv):
            raise InputError(
                "invalid_environment",
                "The function must return a gymnasium.Env or a gymnasium.vector.VectorEnv; it "
                f"returned a {type(env).__name__}.",
            )
        with blaming(name_of(env), lambda: "as it was inspected"), quietly(), closing(env):
            lanes = env.num_envs if isinstance(env, VectorEnv) else None
            options = {registry.TIME_LIMIT: stated_time_limit(env) or OWN_TIME_LIMIT}
            return OwnSimulator(
                name_of(env), options, make_env=make_env, spaces=Spaces(env), lanes=lanes
            )

    def make(self) -> gym.Env[Any, Any]:
        options: dict[str, Any] = {registry.TIME_LIMIT: self.time_limit, **self.options}
        try:
            with warnings.catch_warnings(), quietly():
                warnings.filterwarnings("ignore", ".*is out of date")
                env = gym.make(self.id, disable_env_checker=True, **options)
        except (TypeError, ValueError, AssertionError) as error:
            reason = str(error).split(" was raised from")[0]
            raise InputError(
                "invalid_request", f"{self.id} does not take these options: {reason}."
            ) from error
        if isinstance(env.observation_space, gym.spaces.Tuple):
            sizes = np.array([part.n for part in env.observation_space], np.float32)
            box = gym.spaces.Box(np.zeros_like(sizes), sizes - 1)
            return gym.wrappers.TransformObservation(env, lambda o: np.array(o, np.float32), box)
        return env

    def batch(self, size: int) -> EpisodeBatch:
        if self.robot:
            return RobotBatch(self.robot, size, self._divergences)
        if isinstance(self.known.batched, str):
            return EQUATIONS[self.known.batched](self.env.unwrapped, size)
        return EnvBatch(EnvSource(self.id, self.make, Spaces(self.env), self._divergences), size)

    @cached_property
    def _divergences(self) -> Divergences:
        return Divergences()

    @property
    def divergences(self) -> int:
        return self._divergences.count

    @property
    def screening(self) -> Screening:
        return self.known.screening

    @cached_property
    def env(self) -> gym.Env[Any, Any]:
        """One instance, for reading spaces and tables."""
        return self.make()

    @property
    def robot(self) -> Robot | None:
        """Its MuJoCo model and what is observed of it, if it is stepped as a robot."""
        batched = isinstance(self.known.batched, Locomotion)
        return Robot.of(self.env.unwrapped, self.known, self.options) if batched else None

    @property
    def known(self) -> Task:
        """Its row in the table of tasks."""
        return registry.ENVIRONMENTS[self.id]

    @property
    def kind(self) -> Kind:
        return "simulator"

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self.env.observation_space

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.env.action_space

    @property
    def task(self) -> str:
        """The id without its version."""
        return self.id.rsplit("-v", 1)[0]

    @property
    def time_limit(self) -> int:
        if registry.TIME_LIMIT in self.options:
            return int(self.options[registry.TIME_LIMIT])
        return gym.spec(self.id).max_episode_steps or DEFAULT_TIME_LIMIT

    @property
    def max_batch(self) -> int:
        return super().max_batch if self.known.batched else MOST_ENVIRONMENTS

    @property
    def training_steps(self) -> int:
        return self.known.training_steps

    @property
    def good_return(self) -> float | None:
        standard = self.known.good_return
        return (
            standard
            if standard and self.time_limit == gym.spec(self.id).max_episode_steps
            else None
        )

    @property
    def can_terminate(self) -> bool | None:
        """From the task and its options alone: a goal that no rollout reached is still a goal."""
        if self.known.ending == "unknown":
            return None
        allowed = bool(self.options.get(registry.END_UNHEALTHY, True))
        return self.known.ending != "never" and allowed

    @property
    def ending(self) -> Literal["failure", "success"] | None:
        ending = self.known.ending
        return ending if self.can_terminate and ending in ("failure", "success") else None

    @property
    def labels(self) -> Labels:
        observations, actions = self.known.labels
        positions = [f"{axis} position" for axis in "xy"[: self._shown_positions]]
        return [*positions, *observations], list(actions)

    @property
    def forward_speed(self) -> int | None:
        column = self.known.forward_speed
        return None if column is None else column + self._shown_positions

    @property
    def _shown_positions(self) -> int:
        return 0 if self.options.get(registry.HIDE_POSITION, True) else self.known.hidden

    @property
    def counts(self) -> dict[Role, int]:
        """The sizes of its discrete spaces."""
        states = self.observation_space
        spaces: dict[Role, Any] = {"state": states, "next_state": states}
        spaces["action"] = self.action_space
        return {k: int(v.n) for k, v in spaces.items() if isinstance(v, gym.spaces.Discrete)}

    @property
    def tabular(self) -> bool:
        return self.known.state == "index"

    @property
    def has_reward(self) -> bool:
        return self.id != registry.GRID

    def with_width(self, width: int | None) -> "Simulator":
        """Ant-v5 observes contact forces by default, yet most Ant data leaves them out."""
        option = registry.SHOW_CONTACTS
        plain = width is not None and width == self.known.plain_width
        if plain and self.id.endswith("-v5") and option not in self.options:
            return replace(self, options={**self.options, option: False})
        return self

    def arranged(self, data: Recording) -> Recording:
        """With its columns in this simulator's order, where their names tell."""
        return data

    def conformed(self, data: Episodes) -> Episodes:
        """A file cannot tell one column of whole numbers from a discrete value; a space can."""

        def like(values: Array, space: gym.Space[Any]) -> Array:
            if values[0].size != 1:
                return values
            if not isinstance(space, gym.spaces.Discrete):
                return values.reshape(-1, 1).astype(np.promote_types(values.dtype, np.float32))
            return values.ravel().astype(np.int64) if (values % 1 == 0).all() else values

        states, actions = self.observation_space, self.action_space
        return replace(
            data,
            state=like(data.state, states),
            action=like(data.action, actions),
            next_state=like(data.next_state, states),
        )

    def require_match(self, data: Batch, what: str) -> None:
        """Refuse data that cannot have come from this environment."""
        for name, values, space in (
            ("observations", data.state, self.observation_space),
            ("observations", data.next_state, self.observation_space),
            ("actions", data.action, self.action_space),
        ):
            if isinstance(space, gym.spaces.Discrete):
                fits = values.ndim == 1 and bool(np.isin(values, np.arange(space.n)).all())
                wanted = f"whole numbers from 0 to {space.n - 1}"
            else:
                fits, wanted = values.shape[1:] == space.shape, f"of shape {space.shape}"
            if not fits:
                raise InputError(
                    "shape_mismatch",
                    f"The {name} of {self.id} are {wanted}, but those of the {what} have shape "
                    f"{values.shape[1:]} and run from {values.min():g} to {values.max():g}. Name "
                    "the environment that the data came from.",
                )

    def table(self) -> Table:
        """The whole transition table. An outcome that is listed twice becomes one row."""
        env: Any = self.env.unwrapped
        outcomes: dict[tuple[int, int, int, bool], Array] = {}
        for state, actions in env.P.items():
            for action, listed in actions.items():
                for probability, successor, reward, done in listed:
                    if probability > 0:
                        key = (state, action, int(successor), bool(done))
                        seen = outcomes.get(key, np.zeros(2))
                        outcomes[key] = seen + probability * np.array([1, reward])
        state, action, successor, done = np.array(list(outcomes), np.int64).T.copy()
        probability, paid = np.array(list(outcomes.values())).T
        initial = np.asarray(env.initial_state_distrib, np.float64)
        logged = paid / probability if self.has_reward else None
        return Table(state, action, successor, done.astype(bool), probability, logged, initial)

    def roll_out(
        self,
        steps: int,
        seed: int,
        policy: rollouts.Policy | None = None,
        noise: float = 0.0,
        progress: Progress = ignore_progress,
    ) -> Episodes:
        """Whole episodes until there are `steps` transitions, as `rollouts.record` makes them."""
        with self.make() as env, quietly():
            data = rollouts.record(env, steps, seed, policy, noise, progress)
        return data if self.has_reward else replace(data, logged=None)


@dataclass(frozen=True, kw_only=True)
class OwnSimulator(Simulator):
    """A user's environment. Nothing is known of it but its spaces, and its state cannot be set."""

    make_env: Callable[[], AnyEnv]
    spaces: Spaces
    lanes: int | None  # Of a vector environment.

    def _why_refused(self) -> str | None:
        """The allowlist is for names, and this is code that its user runs."""
        return registry.why_not_taken(self.options, None)

    def make(self) -> gym.Env[Any, Any]:
        return SingleEnv(self)

    def batch(self, size: int) -> EpisodeBatch:
        source = EnvSource(self.id, self.make_env, self.spaces, self._divergences)
        if self.lanes is None:
            return EnvBatch(source, size)
        return VectorBatch(source, size, self.lanes, self.time_limit)

    @property
    def known(self) -> Task:
        return Task()

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self.spaces.observation

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.spaces.action

    @property
    def max_batch(self) -> int:
        return max(self.lanes or 0, MOST_ENVIRONMENTS)

    @property
    def labels(self) -> Labels:
        return (() if self.spaces.parted is None else parts.labels(self.spaces.parted)), ()

    def arranged(self, data: Recording) -> Recording:
        """A file sorts a dict's keys, and a space may not."""
        space, episodes, last = self.spaces.parted, data.episodes, data.last_steps
        if space is None or not (places := parts.places(space, data.observation_names or ())):
            return data
        moved = partial(parts.arranged, space, places)
        return replace(
            data,
            episodes=replace(
                episodes, state=moved(episodes.state), next_state=moved(episodes.next_state)
            ),
            last_steps=last and replace(last, state=moved(last.state)),
            observation_names=parts.labels(space),
        )
