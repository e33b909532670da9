"""What a stack of policies does in a batch of episodes, a fixed number of steps at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from reward_audit.config import PPOSettings
from reward_audit.core.transitions import Array, Episodes, bounds_of, joined_info
from reward_audit.envs.dynamics import Dynamics, fresh_seeds


@dataclass(frozen=True, eq=False)
class Experience:
    """Arrays of (members, num_envs, num_steps, ...). Only `real` rows are transitions.

    `previous` is the action before each, which for the first is from the last experience.
    """

    state: Array
    action: Array
    next_state: Array
    done: Array
    reward: Array
    normalised_action: Array
    ended: Array
    real: Array
    previous: Array
    info: Mapping[str, Array] = field(kw_only=True)

    def episodes(self, member: int) -> Episodes:
        """One member's real rows, cut wherever an episode or the experience ends."""
        real, last = self.real[member], self.ended[member].copy()
        last[:, -1] = True
        last[:, :-1] |= ~real[:, 1:]
        lengths = np.diff(np.flatnonzero(last[real]), prepend=-1)
        state, action, successor, done, reward = (
            values[member][real]
            for values in (self.state, self.action, self.next_state, self.done, self.reward)
        )
        previous = self.previous[member][real]
        info = {key: values[member][real] for key, values in self.info.items()}
        return Episodes(
            state, action, successor, done, bounds_of(lengths), reward, previous=previous, info=info
        )


class Collector:
    """Keeps every environment in an episode. Each member draws starts from its own generator."""

    def __init__(
        self, dynamics: Dynamics, rngs: Sequence[np.random.Generator], settings: PPOSettings
    ) -> None:
        self._rngs, self._time_limit = rngs, dynamics.time_limit
        self._num_envs, self._num_steps = settings.num_envs, settings.num_steps
        self._env_ids = np.arange(len(rngs) * self._num_envs)
        self._batch = dynamics.batch(len(self._env_ids))
        self._state = self._reset(self._env_ids)
        self._age = np.zeros_like(self._env_ids)
        if self._batch.resets_singly:
            # First episodes are cut at different steps, or those that never fail stay in step.
            self._age += self._env_ids % self._num_envs * self._time_limit // self._num_envs
        self._last_action: Array | int = 0  # What each environment's next step follows.

    def collect(self, act: Callable[[Array, int], tuple[Array, Array]]) -> Experience:
        """Take `num_steps` in every environment.

        `act` takes all their states and the step, and gives normalised actions and actions.
        """
        rows, infos = [], []
        for time in range(self._num_steps):
            state = self._state
            normalised, action = act(state, time)
            step = self._batch.step(self._env_ids, action)
            real = np.ones(len(state), bool) ^ step.restarted
            self._age += real
            ended = step.done | step.truncated | (self._age >= self._time_limit)
            rows.append(
                (state, action, step.next_state, step.done, step.reward, normalised, ended, real)
            )
            infos.append((step.info, len(state)))
            self._state = step.next_state
            if ended.any():
                self._state = self._state.copy()
                self._state[ended], self._age[ended] = self._reset(self._env_ids[ended]), 0
        stacked = [np.stack(values, axis=1) for values in zip(*rows, strict=True)]
        _, actions, *_, ended, real = stacked
        stacked.append(self._previous(actions, real & ~ended))
        shape = len(self._rngs), self._num_envs
        info = {
            key: np.moveaxis(values.reshape(self._num_steps, *shape, *values.shape[1:]), 0, 2)
            for key, values in joined_info(infos).items()
        }
        arrays = (values.reshape(*shape, *values.shape[1:]) for values in stacked)
        return Experience(*arrays, info=info)

    def close(self) -> None:
        self._batch.close()

    def _previous(self, actions: Array, going_on: Array) -> Array:
        left = actions.copy()
        left[~going_on] = 0
        previous = np.roll(left, 1, axis=1)
        previous[:, 0], self._last_action = self._last_action, left[:, -1]
        return previous

    def _reset(self, env_ids: Array) -> Array:
        seeds = [fresh_seeds(self._rngs[member], 1) for member in env_ids // self._num_envs]
        return self._batch.reset(env_ids, np.concatenate(seeds))
