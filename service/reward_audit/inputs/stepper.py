"""Step a simulator from recorded observations, where its state can be set from one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.core.distances import Outcomes
from reward_audit.core.transitions import Array, Batch, Episodes, bounds_of, columns
from reward_audit.inputs.simulator import Simulator, stored

REPLAYED = 200
ACTIONS_PER_STATE = 6


def _angles(observation: Array, count: int) -> Array:
    cos, sin = observation[: 2 * count].reshape(count, 2).T
    return np.append(np.arctan2(sin, cos), observation[2 * count :])


CLASSIC: dict[str, Callable[[Array], Array]] = {
    "Acrobot": lambda observation: _angles(observation, 2),
    "CartPole": np.array,
    "MountainCar": np.array,
    "MountainCarContinuous": np.array,
    "Pendulum": lambda observation: _angles(observation, 1),
}
# How many leading positions a robot's observation leaves out; nothing depends on them.
HIDDEN_POSITIONS = {
    "Ant": 2,
    "HalfCheetah": 1,
    "Hopper": 1,
    "Humanoid": 2,
    "HumanoidStandup": 2,
    "InvertedPendulum": 0,
    "Swimmer": 2,
    "Walker2d": 1,
}


@dataclass(frozen=True)
class Replay:
    """Whether the simulator repeats a dataset's transitions, and its logged rewards."""

    moves: bool
    rewards: bool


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
        return simulator.tabular or simulator.task in CLASSIC | HIDDEN_POSITIONS

    def random_actions(self, count: int) -> Array:
        return np.array([self._actions.sample() for _ in range(count)])

    def replay(self, data: Episodes) -> Replay:
        rows = np.linspace(0, len(data) - 1, REPLAYED, dtype=int)
        again = self.branches(data.state[rows], data.action[rows, None])
        miss = np.abs(columns(again.next_state - data.next_state[rows]))
        move = np.abs(columns(data.next_state[rows] - data.state[rows].astype(float)))
        same = miss.mean(axis=1) <= (0 if data.discrete_states else 0.05 * move.mean())
        # A slippery floor repeats a move only now and then.
        moves = bool(same.mean() > (0.2 if data.discrete_states else 0.8))
        if not moves or data.logged is None or again.logged is None:
            return Replay(moves, False)
        error = np.abs(again.logged - data.logged[rows])[same]
        return Replay(moves, bool(error.mean() <= 0.02 * np.abs(data.logged).mean()))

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
        """The `Dynamics`, by random actions."""
        shape = (len(states), ACTIONS_PER_STATE)
        starts = np.repeat(states, ACTIONS_PER_STATE, axis=0)
        moves: Batch = self.branches(starts, self.random_actions(len(starts))[:, None])
        action, successor = (
            v.reshape(shape + v.shape[1:]) for v in (moves.action, moves.next_state)
        )
        return Outcomes(action, successor, np.full(shape, 1 / ACTIONS_PER_STATE))

    def _set(self, observation: Array) -> None:
        env, task = self._env, self._simulator.task
        if self._simulator.tabular:
            env.s = int(observation)
        elif task in CLASSIC:
            env.state, env.steps_beyond_terminated = CLASSIC[task](observation.astype(float)), None
        else:
            shown = self._simulator.options.get("exclude_current_positions_from_observation", True)
            full = np.append(np.zeros(HIDDEN_POSITIONS[task] if shown else 0), observation)
            env.set_state(full[: env.model.nq], full[env.model.nq :][: env.model.nv])
