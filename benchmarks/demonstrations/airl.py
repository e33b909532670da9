"""AIRL (Fu et al., 2018) by imitation 1.0.1. Arguments: task, demonstrations, file, steps."""

import sys
import tempfile

import torch
from imitation.algorithms.adversarial.airl import AIRL
from imitation.data.types import Transitions
from imitation.policies.base import NormalizeFeaturesExtractor
from imitation.rewards.reward_nets import BasicShapedRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from stable_baselines3 import PPO

from benchmarks.batched import Batched
from benchmarks.demonstrations.tasks import fixed_horizon, simulator_of
from reward_audit.datasets import formats
from reward_audit_client import export
from reward_audit_client.resources.uploads import ReadOptions

ENVIRONMENTS, ROLLOUT = 16, 4096


def main(task, demonstrations, file, steps):
    data = formats.read_any(demonstrations, ReadOptions())[1].episodes
    shown = Transitions(data.state, data.action, [{}] * len(data), data.next_state, data.done)
    envs = Batched(fixed_horizon(simulator_of(task)).coarse, ENVIRONMENTS)  # As `features` has.
    policy = PPO(
        "MlpPolicy",
        envs,
        learning_rate=6e-4,
        n_steps=ROLLOUT // ENVIRONMENTS,
        batch_size=512,
        policy_kwargs={
            "features_extractor_class": NormalizeFeaturesExtractor,
            "log_std_init": -0.5,
        },
        seed=0,
    )
    spaces = envs.observation_space, envs.action_space
    network = BasicShapedRewardNet(*spaces, normalize_input_layer=RunningNorm)
    with tempfile.TemporaryDirectory() as logs:
        trainer = AIRL(
            demonstrations=shown,
            demo_batch_size=1024,
            gen_replay_buffer_capacity=2 * ROLLOUT,
            n_disc_updates_per_round=8,
            venv=envs,
            gen_algo=policy,
            reward_net=network,
            allow_variable_horizon=simulator_of(task).ending == "success",
            log_dir=logs,
            custom_logger=logger.configure(logs, []),
        )
        trainer.train(int(steps))
    # Without its shaping term, which is the reward that AIRL means to transfer.
    examples = dict(zip(("state", "action", "next_state", "done"), data.arrays, strict=True))
    export.to_onnx(trainer.reward_test.eval(), file, examples=examples)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*sys.argv[1:])
