"""What a stack of policies does in a batch of episodes, a fixed number of steps at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from reward_audit.core.transitions import Array, Episodes, bounds_of
from reward_audit.envs.dynamics import Dynamics, fresh_seeds

SLOTS, STEPS = 16, 128  # For each member, between two updates.


@dataclass(frozen=True, eq=False)
class Experience:
    """Arrays of (members, SLOTS, STEPS, ...). Rows that are not `real` are no transitions.

    `previous` is the action before each, which for the first is from the last experience.
    """

    state: Array
    action: Array
    next_state: Array
    done: Array
    reward: Array
    drives: Array
    ended: Array
    real: Array
    previous: Array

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
        return Episodes(
            state, action, successor, done, bounds_of(lengths), reward, previous=previous
        )


class Collector:
    """Keeps every slot in an episode. Each member draws its starts from its own generator."""

    def __init__(self, dynamics: Dynamics, rngs: Sequence[np.random.Generator]) -> None:
        self._rngs, self._limit = rngs, dynamics.time_limit
        self._slots = np.arange(len(rngs) * SLOTS)
        self._batch = dynamics.batch(len(self._slots))
        self._state = self._reset(self._slots)
        # First episodes are cut at different steps, or slots that never fail would stay in step.
        self._age = self._slots % SLOTS * self._limit // SLOTS
        if not self._batch.resets_singly:
            self._age[:] = 0
        self._last: Array | None = None  # What each slot's next step follows.

    def collect(self, act: Callable[[Array, int], tuple[Array, Array]]) -> Experience:
        """`act` takes all slots' states and the step, and gives their drives and actions."""
        rows = []
        for time in range(STEPS):
            state = self._state
            drives, action = act(state, time)
            step = self._batch.step(self._slots, action)
            real = np.ones(len(state), bool) ^ step.restarted
            self._age += real
            ended = step.done | step.truncated | (self._age >= self._limit)
            rows.append(
                (state, action, step.next_state, step.done, step.reward, drives, ended, real)
            )
            self._state = step.next_state
            if ended.any():
                self._state = self._state.copy()
                self._state[ended], self._age[ended] = self._reset(self._slots[ended]), 0
        stacked = [np.stack(values, axis=1) for values in zip(*rows, strict=True)]
        stacked.append(self._previous(stacked[1], stacked[-1] & ~stacked[-2]))
        return Experience(*(v.reshape(len(self._rngs), SLOTS, *v.shape[1:]) for v in stacked))

    def close(self) -> None:
        self._batch.close()

    def _previous(self, actions: Array, going_on: Array) -> Array:
        left = actions.copy()
        left[~going_on] = 0
        previous = np.roll(left, 1, axis=1)
        previous[:, 0], self._last = 0 if self._last is None else self._last, left[:, -1]
        return previous

    def _reset(self, slots: Array) -> Array:
        seeds = [fresh_seeds(self._rngs[slot // SLOTS], 1) for slot in slots]
        return self._batch.reset(slots, np.concatenate(seeds))
