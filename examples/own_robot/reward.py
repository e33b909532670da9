"""Six terms, unweighted: python reward.py rollouts.npz reward.onnx

weights.yaml and lazy_weights.yaml each make a reward of them.
"""

import sys

import torch

from reward_audit_client import export

SPEED = 1.0  # Metres a second.
HOME = torch.tensor([0.5, -1.0, 0.5, -1.0])


class Terms(torch.nn.Module):
    def forward(self, action, previous_action, next_state, done):
        pitch, joints, speed = next_state[:, 1], next_state[:, 2:6], next_state[:, 6]
        torques, on_ground = next_state[:, 13:17], next_state[:, 17:19]
        return {
            "tracking": torch.exp(-((speed - SPEED) ** 2) / 0.25),
            "alive": 1 - done.float(),
            "torque": (torques**2).sum(1),
            "action_rate": ((action - previous_action) ** 2).sum(1),
            "air_time": (1 - on_ground).mean(1),
            "posture": pitch**2 + ((joints - HOME) ** 2).sum(1),
        }


if __name__ == "__main__":
    export.to_onnx(Terms(), sys.argv[2], examples=sys.argv[1])
