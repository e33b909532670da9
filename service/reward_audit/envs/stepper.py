"""Step a simulator from recorded observations, where its state can be set from one."""

from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.core.measures.distances import Outcomes
from reward_audit.core.transitions import Array, Batch, Episodes, bounds_of
from reward_audit.envs import registry
from reward_audit.envs.dynamics import stored
from reward_audit.envs.physics import quietly
from reward_audit.envs.simulator import Simulator

ACTIONS_PER_STATE = 6


def _with_angles(observation: Array, count: int) -> Array:
    """The observation with its first `count` (cos, sin) pairs as angles."""
    cos, sin = observation[: 2 * count].reshape(count, 2).T
    return np.append(np.arctan2(sin, cos), observation[2 * count :])


class Stepper:
    def __init__(self, simulator: Simulator, seed: int) -> None:
        self._simulator = simulator
        self._wrapped = simulator.make()
        self._wrapped.reset(seed=seed)
        self._env: Any = self._wrapped.unwrapped
        self._actions: gym.Space[Any] = self._wrapped.action_space
        self._actions.seed(seed)

    @staticmethod
    def can_set(simulator: Simulator) -> bool:
        return simulator.known.state is not None

    def random_actions(self, count: int) -> Array:
        return np.array([self._actions.sample() for _ in range(count)])

    @quietly()
    def branches(self, starts: Array, actions: Array) -> Episodes:
        """An episode from each start, by its own row of `actions`, until those or it end."""
        rows: list[tuple[Any, ...]] = []
        lengths = []
        for state, planned in zip(starts, actions, strict=True):
            self._set(state)
            first = len(rows)
            for action in planned:
                successor, reward, done, _, _ = self._env.step(action)
                rows.append((state, action, successor, done, reward))
                state = successor
                if done:
                    break
            lengths.append(len(rows) - first)
        states, taken, successors, ends, rewards = map(np.array, zip(*rows, strict=True))
        logged = rewards.astype(np.float64) if self._simulator.has_reward else None
        arrays = stored(states), stored(taken), stored(successors), ends.astype(bool)
        return Episodes(*arrays, bounds_of(np.array(lengths)), logged)

    def outcomes(self, states: Array) -> Outcomes:
        """What follows each state, by random actions."""
        shape = (len(states), ACTIONS_PER_STATE)
        starts = np.repeat(states, ACTIONS_PER_STATE, axis=0)
        moves: Batch = self.branches(starts, self.random_actions(len(starts))[:, None])
        action, successor = (
            v.reshape(shape + v.shape[1:]) for v in (moves.action, moves.next_state)
        )
        return Outcomes(action, successor, np.full(shape, 1 / ACTIONS_PER_STATE))

    def _set(self, observation: Array) -> None:
        env, task = self._env, self._simulator.known
        if task.state == "index":
            env.s = int(observation)
        elif task.state == "task":
            env.batch.place(env.slot, observation[None])
        elif task.state == "joints":
            hides = self._simulator.options.get(registry.HIDE_POSITION, True)
            full = np.append(np.zeros(task.hidden if hides else 0), observation)
            env.set_state(full[: env.model.nq], full[env.model.nq :][: env.model.nv])
        else:
            env.state = _with_angles(observation.astype(float), task.angles)
            env.steps_beyond_terminated = None
