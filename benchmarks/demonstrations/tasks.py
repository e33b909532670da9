"""The tasks, and thirty or more demonstrations of each."""

import numpy as np

from reward_audit.config import PPOSettings
from reward_audit.datasets import formats
from reward_audit.datasets.recording import Recording
from reward_audit.envs import registry
from reward_audit.envs.dynamics import own_reward
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.models import onnx_file
from reward_audit.rl.onnx_policy import OnnxPolicy
from reward_audit.rl.ppo import PPO
from reward_audit_client.resources.uploads import ReadOptions

TASKS = {
    "pendulum": "Pendulum-v1",
    "hopper": "Hopper-v5",
    "walker2d": "Walker2d-v5",
    "halfcheetah": "HalfCheetah-v5",
    "ant": "Ant-v5",
    # No default was chosen on these two. Their experts are trained here.
    "reacher": "Reacher-v5",
    "acrobot": "Acrobot-v1",
}
EPISODES, NOISE = 30, 0.02
EXPERT_STEPS, SHORT_EPISODES = 1_000_000, 100


def simulator_of(task):
    return Simulator(TASKS[task]).with_width(27)


def fixed_horizon(simulator):
    """As imitation advises: a robot that falls goes on. A task with a goal has no such option."""
    if simulator.ending != "failure":
        return simulator
    return Simulator(simulator.id, simulator.options | {registry.END_UNHEALTHY: False})


def demonstrations(task, samples, folder):
    """The samples' own where they have some, else rollouts of an expert. With their file."""
    path = samples / "trajectories" / f"{task}_expert.npz"
    if not path.exists():
        path = folder / f"{task}_expert.npz"
    if not path.exists():
        simulator, policy = simulator_of(task), samples / f"policies/{task}_expert.onnx"
        if policy.exists():
            data = rollout(simulator, _noisy(policy, simulator), 5000 + np.arange(EPISODES))
        else:
            learner = PPO(simulator, PPOSettings())
            learner.train([own_reward], EXPERT_STEPS, rates=PPOSettings.annealed_rates)
            [data] = learner.rollout(5000 + np.arange(SHORT_EPISODES))
        Recording(data, data.lengths, np.arange(len(data))).save(path)
    return path, formats.read_any(path, ReadOptions())[1].episodes


def _noisy(policy, simulator):
    expert, rng = OnnxPolicy(onnx_file.load(policy), simulator), np.random.default_rng(0)

    def act(states, *_):
        action = expert(states)
        return np.float32(action + NOISE * rng.standard_normal(action.shape)).clip(-1, 1)

    return act
