"""The slopes of PPO's loss and of a clone's, in a policy's outputs.

Arrays are (members, n, outputs) or (members, n). A continuous policy is a normal around its
outputs; a discrete one is their softmax, and its `drives` are one-hot.
"""

import numpy as np

from reward_audit.core.transitions import Array

CLIP = 0.2


def log_likelihood(
    outputs: Array, drives: Array, log_deviation: Array | None
) -> tuple[Array, Array, Array | None]:
    """log π(drives) up to a constant, its slope in the outputs, and in the log deviation."""
    if log_deviation is None:
        shifted = outputs - outputs.max(axis=2, keepdims=True)
        logs = shifted - np.log(np.exp(shifted).sum(axis=2, keepdims=True))
        return np.vecdot(logs, drives), drives - np.exp(logs), None
    precision = np.exp(-log_deviation)
    z = (drives - outputs) * precision
    return -0.5 * np.vecdot(z, z) - log_deviation.sum(axis=2), z * precision, z * z - 1


def clipped_slope(log_ratio: Array, advantage: Array) -> Array:
    """The slope in log π of -mean min(rA, clip(r, 1 ± CLIP) A), r the ratio of likelihoods."""
    ratio = np.exp(np.minimum(log_ratio, 20))
    clipped = np.where(advantage > 0, ratio > 1 + CLIP, ratio < 1 - CLIP)
    return np.where(clipped, 0, ratio * advantage / -advantage.shape[1])


def advantages(errors: Array, ended: Array, decay: float) -> Array:
    """A(t) = δ(t) + decay A(t + 1) within an episode, on the last axis (Schulman et al., 2016)."""
    found, carried = np.empty_like(errors), np.zeros_like(errors[..., 0])
    kept = np.where(ended, 0, decay).astype(errors.dtype)
    for time in reversed(range(errors.shape[-1])):
        found[..., time] = carried = errors[..., time] + kept[..., time] * carried
    return found
