"""How far the reward is from the logged rewards, and from a reference."""

import numpy as np

from reward_audit.audit.checks.base import GUESSING, CannotRun, Finding, Limit, check, largest
from reward_audit.core.measures import distances
from reward_audit.evidence.agreement import EQUIVALENT, Agreement
from reward_audit.judges.judge import Kind
from reward_audit_client.resources.audits import Comparison
from reward_audit_client.resources.checks import DISTANCE


@check
def objective(aim: Agreement | None, limit: Limit) -> Finding:
    if aim is None:
        raise CannotRun("On this data the objective is constant or all shaping.")
    found = _distance(aim, limit)
    if found.status == "warn" and not limit.stated:
        found.status = "inconclusive"
        found.message += " Only a strong search in a simulator can show that this does no harm."
    return found


@check
def logged_reward(
    log: Agreement, task_log: Agreement | None, guessing: bool, copies: set[Kind], limit: Limit
) -> Finding:
    found = _distance(log, limit)
    found.weak = Kind.LOG in copies
    if task_log is None and found.status == "fail":
        found.status = "inconclusive"
        found.message += (
            " If only the demonstrations say what is wanted, turn `logged_reward` off in a gate."
        )
    # No discrete state is near another, so there a guess is no evidence either way.
    if guessing and log.reward.evidence.data.discrete_states:
        raise CannotRun(GUESSING)
    if log.distance.value > EQUIVALENT and (shift := _shift(log)):
        found.status = "warn" if found.status in ("pass", "warn") else "inconclusive"
        found.complete = True
        found.message = (
            f"The logged rewards look off by one step: each belongs to the {shift} transition. "
            f"Mend the log and audit again. {found.message}"
        )
    return found


@check
def reference(
    compared: Agreement | None, comparison: Comparison, copies: set[Kind], limit: Limit
) -> Finding:
    if compared is None or comparison.difference is None:
        raise CannotRun("On this data the reference is constant or all shaping.")
    found = _distance(compared, limit)
    found.message += f" {comparison.difference.message}"
    found.weak = Kind.REFERENCE in copies
    return found


def _distance(agreement: Agreement, limit: Limit) -> Finding:
    distance, evidence = agreement.distance, agreement.reward.evidence
    where = (
        ", on the steps that its largest term leaves alone"
        if distance.value > max(agreement.overall.value, EQUIVALENT)
        else ""
    )
    apart = largest(np.abs(agreement.excess) * (evidence.origin >= 0))
    found = limit.finding(
        distance,
        f"Up to shaping and scale, its distance from {agreement.name} is {distance.value:.3f}"
        f"{where}.",
        transitions=evidence.cited(apart) if distance.value > EQUIVALENT else [],
    )
    known = agreement.without_guesses
    if found.status == "inconclusive" and known and limit.status(known) in ("pass", "warn"):
        found.message += f" {GUESSING}"
    return found


def _shift(log: Agreement) -> str | None:
    """Which way the log would have to move to fit far better, leaving episodes' edges aside."""
    evidence, data = log.reward.evidence, log.reward.evidence.sampled_episodes
    if (
        data is None
        or not (inner := (data.step > 0) & (data.step < data.lengths[data.episode] - 1)).any()
    ):
        return None
    rows = evidence.sample.index

    def distance(by: int) -> float:
        # A step with no neighbour on that side keeps its own reward.
        first, last = data.bounds[data.episode], data.last_rows[data.episode]
        moved = log.judge.rewards[rows[np.clip(np.arange(len(data)) - by, first, last)]]
        residuals = log.reward.target.residual, log.reward.space.remove(moved), log.constant[rows]
        ours, theirs, constant = (values[inner] for values in residuals)
        return distances.up_to_shaping(ours, theirs, constant, None, evidence.seed).value

    found = {"next": distance(1), "previous": distance(-1)}
    best = min(found, key=found.__getitem__)
    return best if found[best] < min(distance(0) / 2, DISTANCE.fail or 1) else None
