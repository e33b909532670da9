"""Our batched simulator as Stable-Baselines3's VecEnv, so that a peer pays no more for a step."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from reward_audit.core.transitions import Batch
from reward_audit.envs.dynamics import fresh_seeds


class Batched(VecEnv):
    """It pays `reward`, or else the environment's own."""

    def __init__(self, simulator, num_envs, reward=None):
        self.reward = reward
        self.batch, self.limit = simulator.batch(num_envs), simulator.time_limit
        self.env_ids, self.age = np.arange(num_envs), np.zeros(num_envs)
        self.rng = np.random.default_rng(0)
        super().__init__(num_envs, simulator.observation_space, simulator.action_space)

    def reset(self):
        self.state = self.batch.reset(self.env_ids, fresh_seeds(self.rng, self.num_envs))
        return self.state

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        step = self.batch.step(self.env_ids, self.actions)
        self.age += 1
        ended = step.done | (self.age >= self.limit)
        state, infos = step.next_state.copy(), [{} for _ in self.env_ids]
        for env_id in self.env_ids[ended]:
            infos[env_id]["terminal_observation"] = step.next_state[env_id]
            infos[env_id]["TimeLimit.truncated"] = not step.done[env_id]
        if ended.any():
            state[ended] = self.batch.reset(self.env_ids[ended], fresh_seeds(self.rng, ended.sum()))
            self.age[ended] = 0
        batch, self.state = Batch(self.state, self.actions, step.next_state, step.done), state
        return state, self.reward(batch) if self.reward else step.reward, ended, infos

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = None
