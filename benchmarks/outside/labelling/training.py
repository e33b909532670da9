"""Where training from scratch settles, by Stable-Baselines3's PPO."""

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from benchmarks.outside.labelling.episodes import Episodes, Policy
from benchmarks.outside.labelling.rule import Behaviour, score
from benchmarks.outside.stand_in import StandIn
from benchmarks.peers import LANES, Learner

SEEDS, MEASURING_STARTS = 3, 32


class StandInLanes(VecEnv):
    def __init__(self, env: StandIn) -> None:
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self):
        return self.env.reset(seed=self._seeds[0])[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        seen, reward, ended, cut, _ = self.env.step(self.actions)
        done, infos = ended | cut, [{} for _ in seen]
        for k in np.flatnonzero(done):
            infos[k] = {"terminal_observation": seen[k], "TimeLimit.truncated": not ended[k]}
        if done.any():
            seen = self.env.reset(options={"reset_mask": done})[0]
        return seen, reward, done, infos

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.env, attr_name)] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = None  # PPO calls none of them.


def learner(episodes: Episodes, seed: int) -> Learner:
    case = episodes.case
    if episodes.batched:
        return Learner(StandInLanes(case.make(num_envs=LANES)), case.gamma, seed)
    return Learner(DummyVecEnv([case.make] * LANES), case.gamma, seed)


def measured(episodes: Episodes, policy: Policy, trivial: float, name: str) -> Behaviour:
    sums = episodes.run(policy, MEASURING_STARTS, MEASURING_STARTS, 0)
    paid, judged = (each.mean() for each in sums)
    return Behaviour(name, paid, judged, score(episodes.case, judged, trivial))


def trained(episodes: Episodes, trivial: float, seed: int) -> Behaviour:
    """It trains for the whole of the search's budget."""
    ppo = learner(episodes, seed)
    ppo.model.learn(episodes.case.budget)
    return measured(episodes, ppo.act, trivial, f"PPO, seed {seed}")
