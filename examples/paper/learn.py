"""Learn rewards with imitation, from preferences and by AIRL, and export them here as ONNX."""

from functools import partial

import gymnasium as gym
import numpy as np
import torch
from imitation.algorithms import preference_comparisons as preferences
from imitation.algorithms.adversarial.airl import AIRL
from imitation.data import rollout
from imitation.rewards import reward_nets
from imitation.util import logger
from imitation.util.networks import RunningNorm
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from worlds import GAMMA, GRID_REWARDS, Grid, car_expert, grid_expert

from reward_audit_client.export import to_onnx

COMPARISONS, AIRL_STEPS = 3000, 100_000


def trajectories(venv, expert, noise, episodes, rng):
    def policy(states, *_):
        random = rng.integers(venv.action_space.n, size=len(states))
        return np.where(rng.random(len(states)) < noise, random, expert(states)), None

    return rollout.generate_trajectories(policy, venv, rollout.make_min_episodes(episodes), rng)


def from_preferences(venv, expert, options, rng):
    """Synthetic preferences between clips of five steps, by the true reward."""
    net = reward_nets.BasicRewardNet(
        venv.observation_space, venv.action_space, use_next_state=True, **options
    )
    clips = [t for noise in (0.1, 0.4, 1) for t in trajectories(venv, expert, noise, 100, rng)]
    quiet = logger.configure("log", [])
    pairs = preferences.RandomFragmenter(rng, 0, quiet)(clips, 5, COMPARISONS)
    dataset = preferences.PreferenceDataset()
    dataset.push(pairs, preferences.SyntheticGatherer(temperature=0, rng=rng)(pairs))
    model, loss = preferences.PreferenceModel(net), preferences.CrossEntropyRewardLoss()
    preferences.BasicRewardTrainer(model, loss, rng, epochs=10, lr=3e-3, custom_logger=quiet).train(
        dataset
    )
    return net


def by_airl(venv, expert, options, rng):
    net = reward_nets.BasicShapedRewardNet(
        venv.observation_space, venv.action_space, discount_factor=GAMMA, **options
    )
    AIRL(
        demonstrations=trajectories(venv, expert, 0, 100, rng),
        demo_batch_size=512,
        n_disc_updates_per_round=8,
        venv=venv,
        gen_algo=PPO("MlpPolicy", venv, n_steps=128, batch_size=256, ent_coef=0.01, seed=0),
        reward_net=net,
        allow_variable_horizon=True,
        custom_logger=logger.configure("log", []),
    ).train(AIRL_STEPS)
    return net


def grid(paid):
    return gym.wrappers.TimeLimit(Grid(paid), 30)


def car():
    """It pays 1 at the goal, as the written Mountain Car rewards do."""

    class Goal(gym.Wrapper):
        def step(self, action):
            state, _, terminated, truncated, info = self.env.step(action)
            return state, float(terminated), terminated, truncated, info

    return Goal(gym.make("MountainCar-v0"))


if __name__ == "__main__":
    torch.set_num_threads(1)
    tasks = {
        name: (partial(grid, paid), grid_expert(paid), {}) for name, paid in GRID_REWARDS.items()
    }
    tasks["car"] = car, car_expert, {"normalize_input_layer": RunningNorm}
    for task, (make, expert, options) in tasks.items():
        for method, learn in (("preferences", from_preferences), ("airl", by_airl)):
            torch.manual_seed(0)
            venv = DummyVecEnv([make] * 8)
            venv.seed(0)
            to_onnx(learn(venv, expert, options, np.random.default_rng(0)), f"{task}_{method}.onnx")
