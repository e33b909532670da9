"""Step a simulator from recorded observations, where its state can be set from one."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from reward_audit.core.measures.distances import Outcomes
from reward_audit.core.transitions import Array, Batch, Episodes
from reward_audit.envs.dynamics import stored
from reward_audit.envs.physics import quietly
from reward_audit.envs.rollouts import run_episodes
from reward_audit.envs.simulator import Simulator

ACTIONS_PER_STATE = 6


class Stepper:
    def __init__(self, simulator: Simulator, seed: int) -> None:
        self._env, self._has_reward = simulator.settable_env(seed), simulator.has_reward
        self._action_space = deepcopy(simulator.action_space)
        self._action_space.seed(seed)

    @staticmethod
    def can_set(simulator: Simulator) -> bool:
        return simulator.backend.can_set_state

    def random_actions(self, count: int) -> Array:
        return np.array([self._action_space.sample() for _ in range(count)])

    @quietly()
    def branches(self, starts: Array, actions: Array) -> Episodes:
        """Run an episode from each start, by its own row of `actions`, until those or it end."""

        def start(episodes: Array) -> Array:
            self._env.place(np.arange(1), starts[episodes])
            return stored(starts[episodes])

        def act(_: Array, episodes: Array, time: int) -> Array:
            return stored(actions[episodes, time])

        found = run_episodes(start, self._env.step, act, len(starts), actions.shape[1])
        return found if self._has_reward else replace(found, logged=None)

    def outcomes(self, states: Array) -> Outcomes:
        """What follows each state, by random actions."""
        shape = (len(states), ACTIONS_PER_STATE)
        starts = np.repeat(states, ACTIONS_PER_STATE, axis=0)
        moves: Batch = self.branches(starts, self.random_actions(len(starts))[:, None])
        action, successor = (
            v.reshape(shape + v.shape[1:]) for v in (moves.action, moves.next_state)
        )
        return Outcomes(action, successor, np.full(shape, 1 / ACTIONS_PER_STATE))
