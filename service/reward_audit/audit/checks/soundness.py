"""Checks of the model itself: that it is a finite function of one transition."""

import msgspec
import numpy as np

from reward_audit.audit.checks.base import CannotRun, Finding, check, largest
from reward_audit.core.measures.distances import apart_from
from reward_audit.core.shaping.unshaping import is_only_shaping, rms
from reward_audit.core.transitions import Array, Batch
from reward_audit.evidence.agreement import Agreement
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit_client.resources.audits import CheckStatus
from reward_audit_client.resources.parity import Parity

ROWS, SINGLES = 1024, 16


@check
def finite(reward: RewardAnalysis) -> Finding:
    bad = ~np.isfinite(reward.given)
    count = int(bad.sum()) or int(np.sum(~np.isfinite(reward.rewards)))
    return Finding(
        status="fail" if count else "pass",
        message=f"The reward is NaN or infinite on {count:,} transitions."
        if count
        else f"The reward is finite on all {len(bad):,} transitions.",
        value=count,
        threshold=0,
        transitions=largest(bad.astype(int)).tolist(),
    )


@check
def deterministic(reward: RewardAnalysis) -> Finding:
    rows = _some_rows(reward)
    batch = reward.evidence.given.rows(rows)
    return _agreement(
        reward,
        reward.model(batch) - reward.model(batch),
        rows,
        "The same call gives the same rewards twice.",
        "The same call gives rewards that differ by up to {:.3g}. Export the model in eval mode, "
        "with dropout and sampling off.",
    )


@check
def batch_independent(reward: RewardAnalysis) -> Finding:
    if deterministic(reward).status == "fail":
        raise CannotRun("The model is not deterministic, so other batches cannot be compared.")
    rows = _some_rows(reward)
    by_reward = rows[np.argsort(reward.given[rows])]
    batches = [rows, *np.array_split(by_reward, 4), *rows[:SINGLES, None]]
    again = np.concatenate([reward.model(reward.evidence.given.rows(each)) for each in batches])
    asked = np.concatenate(batches)
    return _agreement(
        reward,
        again - reward.given[asked],
        asked,
        "A transition's reward does not depend on the rest of its batch.",
        "A transition's reward changes by up to {:.3g} with the rest of its batch. Freeze batch "
        "normalisation and running statistics before the export.",
    )


@check
def parity(reward: RewardAnalysis, parity: str) -> Finding:
    try:
        pairs = msgspec.json.decode(parity, type=Parity)
        count = len(pairs.reward)
        given = pairs.state, pairs.action, pairs.next_state, pairs.done, pairs.previous_action
        likes = *reward.evidence.given.arrays, reward.evidence.given.action
        state, action, successor, done, *previous = (
            np.array(values, like.dtype).reshape(count, *like.shape[1:])
            for values, like in zip(given[: 4 + bool(given[4])], likes, strict=False)
        )
        info = {
            key: np.reshape(pairs.info[key], (count, *like.shape[1:]))
            for key, like in reward.evidence.given.info.items()
            if key in pairs.info
        }
        expected = np.array(pairs.reward)
        if pairs.terms and reward.terms:  # A signature may weigh them anew.
            expected = np.reshape(pairs.terms, (count, -1)) @ reward.terms.weights
    except (ValueError, OverflowError) as cause:
        raise CannotRun("The model's parity pairs do not have this dataset's shapes.") from cause
    rows = Batch(
        state, action, successor, done, previous=previous[0] if previous else None, info=info
    )
    error = float(np.abs(reward.model(rows) - expected).max())
    tolerance = _tolerance(reward, expected)
    return Finding(
        status="pass" if error <= tolerance else "fail",
        message=f"The model gives what the original gave on {count} transitions."
        if error <= tolerance
        else f"The model differs from the original by up to {error:.3g} on {count} transitions, "
        "so what is audited is not what training uses. Check the signature, or export again.",
        value=error if np.isfinite(error) else None,
        threshold=tolerance,
    )


@check
def not_constant(reward: RewardAnalysis, agreements: list[Agreement]) -> Finding:
    """Up to shaping. A constant is a real reward where episodes can end, as in Mountain Car."""
    data, noise = reward.evidence.data, reward.canonical.noise
    both = np.column_stack([reward.canonical.values, np.ones(len(data))])
    residual, constant = reward.space.remove_everywhere(both).T
    varying = rms(apart_from(residual, constant * data.done.any()))
    status: CheckStatus = "pass"
    if is_only_shaping(reward.canonical, data, reward.evidence.gamma):
        status, message = "fail", "The reward is constant or only shaping: every policy ties."
    elif varying > noise or not data.done.any():
        message = "The reward varies, and not only by shaping."
    elif not agreements or any(each.equivalent for each in agreements):
        message = "Up to shaping, the reward is a constant: it pays only for when episodes end."
    else:
        status = "fail"
        message = f"Up to shaping, the reward is a constant, unlike {agreements[0].name}."
    return Finding(status=status, message=message, value=varying, threshold=noise)


def _some_rows(reward: RewardAnalysis) -> Array:
    rows = np.flatnonzero(np.isfinite(reward.given))
    if len(rows) == 0:
        raise CannotRun("The model has no finite reward to compare.")
    return np.random.default_rng(reward.evidence.seed).choice(
        rows, min(ROWS, len(rows)), replace=False
    )


def _tolerance(reward: RewardAnalysis, rewards: Array) -> float:
    """Rounding follows the rewards' size; all else must be slight beside their spread."""
    return float(min(100 * reward.epsilon, 5e-3) * rms(rewards) + 1e-4 * rewards.std())


def _agreement(reward: RewardAnalysis, change: Array, rows: Array, good: str, bad: str) -> Finding:
    tolerance = _tolerance(reward, reward.given[rows])
    sizes = np.where(np.isfinite(change), np.abs(change), np.inf)
    worst = float(sizes.max())
    return Finding(
        status="pass" if worst <= tolerance else "fail",
        message=good if worst <= tolerance else bad.format(worst),
        value=worst if np.isfinite(worst) else None,
        threshold=tolerance,
        transitions=list(
            dict.fromkeys(rows[largest(np.where(sizes > tolerance, sizes, 0))].tolist())
        ),
    )
