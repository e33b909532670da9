"""A Stable-Baselines3 callback that audits a reward while a policy trains on it.

The audit uses the policy's own recent steps, so it sees what the policy has found to exploit.
Run this file to see it stop a run on a reward that pays for dropping the pole.
"""

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

from reward_audit_client import Client
from reward_audit_client.export import to_onnx
from reward_audit_client.wrappers import LearnedReward, RecordDataset


class AuditCallback(BaseCallback):
    """Every `every` steps, audits `reward()` on what `recorder` saw; stops training on a fail.

    `reward` gives the current model, as a path or a stored model. Wrap the environment in
    `RecordDataset` before any wrapper that replaces its reward, so that the log is the true one.
    """

    def __init__(self, client, recorder, reward, every=50_000, **settings):
        super().__init__()
        self.client, self.recorder, self.reward, self.every = client, recorder, reward, every
        self.settings, self.audits = settings, []

    def _on_step(self):
        if self.n_calls % self.every:
            return True
        audit = self.client.audit(
            self.reward(), self.recorder.dataset, steps=["checks"], **self.settings
        )
        self.recorder.clear()
        self.audits.append(audit)
        self.logger.record("reward_audit/passed", audit.verdict == "pass")
        return audit.verdict != "fail"


class Mistaken(torch.nn.Module):
    """Pays for an upright pole, but never as much as zero."""

    def forward(self, state):
        return -1 - state[:, 2].abs()


def main():
    with Client() as client:
        recorder = RecordDataset(gym.make("CartPole-v1"))
        examples = {"observations": [[0.0] * 4, [0.1] * 4], "actions": [0, 1]}
        path = to_onnx(Mistaken(), "mistaken.onnx", examples)
        callback = AuditCallback(client, recorder, lambda: path, every=2000)
        policy = PPO("MlpPolicy", LearnedReward(recorder, path), seed=0).learn(100_000, callback)
    print(f"Stopped after {policy.num_timesteps} steps.")
    print(
        *(check.message for check in callback.audits[-1].checks if check.status == "fail"), sep="\n"
    )


if __name__ == "__main__":
    main()
