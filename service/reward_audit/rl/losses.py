"""The gradients of PPO's loss and of a clone's, with respect to a policy's outputs.

Arrays are (members, n, outputs) or (members, n). A continuous policy is a normal around its
outputs; a discrete one is a softmax for each choice, whose normalised actions are one-hot.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reward_audit.core.transitions import Array


class LogProb(NamedTuple):
    """log π(action) up to a constant, and its gradients."""

    value: Array
    output_grad: Array
    log_std_grad: Array | None


def log_prob(
    outputs: Array,
    normalised_action: Array,
    log_std: Array | None,
    groups: Sequence[slice] = (slice(None),),
) -> LogProb:
    """Compute how likely the actions are. A discrete policy has no `log_std`, but `groups`."""
    if log_std is None:
        logs = np.concatenate([_log_softmax(outputs[..., group]) for group in groups], axis=2)
        return LogProb(np.vecdot(logs, normalised_action), normalised_action - np.exp(logs), None)
    precision = np.exp(-log_std)
    z = (normalised_action - outputs) * precision
    return LogProb(-0.5 * np.vecdot(z, z) - log_std.sum(axis=2), z * precision, z * z - 1)


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=2, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=2, keepdims=True)))


def clipped_loss_grad(log_ratio: Array, advantages: Array, clip_coef: float) -> Array:
    """Differentiate PPO's policy loss with respect to log π.

    The loss is -mean min(rA, clip(r, 1 ± clip_coef) A), where r is the ratio of likelihoods.
    """
    ratio = np.exp(np.minimum(log_ratio, 20))
    clipped = np.where(advantages > 0, ratio > 1 + clip_coef, ratio < 1 - clip_coef)
    return np.where(clipped, 0, ratio * advantages / -advantages.shape[1])


def advantages(td_errors: Array, ended: Array, decay: float) -> Array:
    """Estimate advantages along the last axis, by GAE (Schulman et al., 2016).

    A(t) = δ(t) + decay A(t + 1) within an episode, where `decay` is γλ.
    """
    found, carried = np.empty_like(td_errors), np.zeros_like(td_errors[..., 0])
    kept = np.where(ended, 0, decay).astype(td_errors.dtype)
    for time in reversed(range(td_errors.shape[-1])):
        found[..., time] = carried = td_errors[..., time] + kept[..., time] * carried
    return found
