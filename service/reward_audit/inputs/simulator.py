"""Gymnasium environments: making them, reading their tables, and rolling them out."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from reward_audit import environments
from reward_audit.core.errors import InputError
from reward_audit.core.transitions import (
    Array,
    Batch,
    Episodes,
    Progress,
    Table,
    bounds_of,
    ignore_progress,
)
from reward_audit.inputs.grid import Grid
from reward_audit_client.resources.signature import Role

Policy: TypeAlias = Callable[[Array], Array]

DEFAULT_TIME_LIMIT = 200  # For the few environments that have none.
gym.register(environments.GRID, entry_point=lambda **kw: Grid(**kw), max_episode_steps=100)


@dataclass(frozen=True)
class Simulator:
    """An allowed environment with its options."""

    id: str
    options: Mapping[str, bool | int | float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if objection := environments.objection(self.id, self.options):
            raise InputError("unknown_environment", objection)

    def make(self) -> gym.Env[Any, Any]:
        options: dict[str, Any] = {"max_episode_steps": self.time_limit, **self.options}
        try:
            with warnings.catch_warnings():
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

    @cached_property
    def env(self) -> gym.Env[Any, Any]:
        """One instance, for reading spaces and tables."""
        return self.make()

    @property
    def task(self) -> str:
        """The id without its version."""
        return self.id.rsplit("-v", 1)[0]

    @property
    def time_limit(self) -> int:
        usual = gym.spec(self.id).max_episode_steps or DEFAULT_TIME_LIMIT
        return int(self.options.get("max_episode_steps", usual))

    @property
    def counts(self) -> dict[Role, int]:
        """The sizes of its discrete spaces."""
        states = self.env.observation_space
        spaces: dict[Role, Any] = {"state": states, "next_state": states}
        spaces["action"] = self.env.action_space
        return {k: int(v.n) for k, v in spaces.items() if isinstance(v, gym.spaces.Discrete)}

    @property
    def tabular(self) -> bool:
        return self.id in environments.TABULAR

    @property
    def has_reward(self) -> bool:
        return self.id != environments.GRID

    def with_width(self, width: int | None) -> "Simulator":
        """Ant-v5 observes contact forces by default, yet most Ant data leaves them out."""
        option = "include_cfrc_ext_in_observation"
        if self.id == "Ant-v5" and width == 27 and option not in self.options:
            return replace(self, options={**self.options, option: False})
        return self

    def conformed(self, data: Episodes) -> Episodes:
        """A file cannot tell one column of whole numbers from a discrete value; a space can."""

        def like(values: Array, space: gym.Space[Any]) -> Array:
            if values[0].size != 1:
                return values
            if not isinstance(space, gym.spaces.Discrete):
                return values.reshape(-1, 1).astype(np.promote_types(values.dtype, np.float32))
            return values.ravel().astype(np.int64) if (values % 1 == 0).all() else values

        states, actions = self.env.observation_space, self.env.action_space
        return replace(
            data,
            state=like(data.state, states),
            action=like(data.action, actions),
            next_state=like(data.next_state, states),
        )

    def require_match(self, data: Batch, what: str) -> None:
        """Refuse data that cannot have come from this environment."""
        for name, values, space in (
            ("observations", data.state, self.env.observation_space),
            ("observations", data.next_state, self.env.observation_space),
            ("actions", data.action, self.env.action_space),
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
        policy: Policy | None = None,
        noise: float = 0.0,
        progress: Progress = ignore_progress,
    ) -> Episodes:
        """Whole episodes until there are `steps` transitions; with no policy, of random actions.

        Each episode draws its own noise level from 0 to `noise`, so the data holds good behaviour
        and bad. The level is a deviation in half action ranges, or the chance of a random action.
        """
        rng = np.random.default_rng(seed)
        rows: list[tuple[Any, ...]] = []
        lengths = []
        with self.make() as env:
            env.action_space.seed(seed)
            while len(rows) < steps:
                state, _ = env.reset(seed=int(rng.integers(2**31)))
                level, start, over = rng.uniform(0, noise), len(rows), False
                while not over:
                    action = _act(env.action_space, state, policy, level, rng)
                    successor, reward, done, timeout, _ = env.step(action)
                    rows.append((state, action, successor, done, reward))
                    state, over = successor, bool(done or timeout)
                lengths.append(len(rows) - start)
                progress(min(1.0, len(rows) / steps))
        states, actions, successors, ends, rewards = map(np.array, zip(*rows, strict=True))
        return Episodes(
            stored(states),
            stored(actions),
            stored(successors),
            ends.astype(bool),
            bounds_of(np.array(lengths)),
            rewards.astype(np.float64) if self.has_reward else None,
        )


def stored(values: Array) -> Array:
    """A simulator's states or actions in the types that datasets usually have."""
    return values.astype(np.float32 if values.dtype.kind == "f" else np.int64)


def _act(
    space: gym.Space[Any], state: Any, policy: Policy | None, level: float, rng: np.random.Generator
) -> Any:
    if policy is None:
        return space.sample()
    action = policy(np.asarray(state)[None])[0]
    if isinstance(space, gym.spaces.Box):
        deviation = level * (space.high - space.low) / 2
        noisy = action + deviation * rng.standard_normal(space.shape)
        return noisy.clip(space.low, space.high).astype(space.dtype)
    return space.sample() if rng.random() < level else int(action)
