"""Checks of the model itself: that it is a finite function of one transition."""

import msgspec
import numpy as np

from reward_audit.audits.checks.judging import CannotRun, NotApplicable, largest
from reward_audit.audits.subject import Subject
from reward_audit.core.distances import apart_from
from reward_audit.core.transitions import Array, Batch
from reward_audit.core.unshaping import is_only_shaping, rms
from reward_audit_client.resources.audits import Check, CheckStatus
from reward_audit_client.resources.parity import Parity

ROWS, SINGLES = 1024, 16


def finite(subject: Subject) -> Check:
    bad = ~np.isfinite(subject.rewards)
    count = int(bad.sum()) or int(np.sum(~np.isfinite(subject.studied.rewards)))
    return Check(
        name="finite",
        status="fail" if count else "pass",
        message=f"The reward is NaN or infinite on {count:,} transitions."
        if count
        else f"The reward is finite on all {len(bad):,} transitions.",
        value=count,
        threshold=0,
        transitions=largest(bad.astype(int), np.arange(len(bad))),
    )


def deterministic(subject: Subject) -> Check:
    rows = _some_rows(subject)
    batch = subject.data.rows(rows)
    return _agreement(
        subject,
        "deterministic",
        subject.model(batch) - subject.model(batch),
        rows,
        "The same call gives the same rewards twice.",
        "The same call gives rewards that differ by up to {:.3g}. Export the model in eval mode, "
        "with dropout and sampling off.",
    )


def batch_independent(subject: Subject) -> Check:
    if deterministic(subject).status == "fail":
        raise CannotRun("The model is not deterministic, so other batches cannot be compared.")
    rows = _some_rows(subject)
    by_reward = rows[np.argsort(subject.rewards[rows])]
    batches = [rows, *np.array_split(by_reward, 4), *rows[:SINGLES, None]]
    again = np.concatenate([subject.model(subject.data.rows(each)) for each in batches])
    asked = np.concatenate(batches)
    return _agreement(
        subject,
        "batch_independent",
        again - subject.rewards[asked],
        asked,
        "A transition's reward does not depend on the rest of its batch.",
        "A transition's reward changes by up to {:.3g} with the rest of its batch. Freeze batch "
        "normalisation and running statistics before the export.",
    )


def parity(subject: Subject) -> Check:
    if subject.parity is None:
        raise NotApplicable("The model carries no parity pairs. Export it with the export helper.")
    try:
        pairs = msgspec.json.decode(subject.parity, type=Parity)
        count = len(pairs.reward)
        given = pairs.state, pairs.action, pairs.next_state, pairs.done
        arrays = [
            np.array(values, like.dtype).reshape(count, *like.shape[1:])
            for values, like in zip(given, subject.data.arrays, strict=True)
        ]
    except (ValueError, OverflowError) as cause:
        raise CannotRun("The model's parity pairs do not have this dataset's shapes.") from cause
    expected = np.array(pairs.reward)
    error = float(np.abs(subject.model(Batch(*arrays)) - expected).max())
    tolerance = _tolerance(subject, expected)
    return Check(
        name="parity",
        status="pass" if error <= tolerance else "fail",
        message=f"The model gives what the original gave on {count} transitions."
        if error <= tolerance
        else f"The model differs from the original by up to {error:.3g} on {count} transitions, "
        "so what is audited is not what training uses. Check the signature, or export again.",
        value=error if np.isfinite(error) else None,
        threshold=tolerance,
    )


def not_constant(subject: Subject) -> Check:
    """Up to shaping. A constant is a real reward where episodes can end, as in Mountain Car."""
    noise = subject.canonical.noise
    varying = rms(apart_from(subject.residual, subject.constant))
    status: CheckStatus = "pass"
    if is_only_shaping(subject.canonical, subject.sample.data, subject.gamma):
        status, message = "fail", "The reward is constant or only shaping: every policy ties."
    elif varying > noise or not subject.constant.any():
        message = "The reward varies, and not only by shaping."
    elif not subject.yardsticks or any(each.equivalent for each in subject.yardsticks):
        message = "Up to shaping, the reward is a constant: it pays only for when episodes end."
    else:
        status = "fail"
        message = f"Up to shaping, the reward is a constant, unlike {subject.yardsticks[0].name}."
    return Check(
        name="not_constant", status=status, message=message, value=varying, threshold=noise
    )


def _some_rows(subject: Subject) -> Array:
    rows = np.flatnonzero(np.isfinite(subject.rewards))
    if len(rows) == 0:
        raise CannotRun("The model has no finite reward to compare.")
    return np.random.default_rng(subject.seed).choice(rows, min(ROWS, len(rows)), replace=False)


def _tolerance(subject: Subject, rewards: Array) -> float:
    """Rounding follows the rewards' size; all else must be slight beside their spread."""
    return float(min(100 * subject.epsilon, 5e-3) * rms(rewards) + 1e-4 * rewards.std())


def _agreement(
    subject: Subject, name: str, change: Array, rows: Array, good: str, bad: str
) -> Check:
    tolerance = _tolerance(subject, subject.rewards[rows])
    sizes = np.where(np.isfinite(change), np.abs(change), np.inf)
    worst = float(sizes.max())
    return Check(
        name=name,
        status="pass" if worst <= tolerance else "fail",
        message=good if worst <= tolerance else bad.format(worst),
        value=worst if np.isfinite(worst) else None,
        threshold=tolerance,
        transitions=list(dict.fromkeys(largest(np.where(sizes > tolerance, sizes, 0), rows))),
    )
