"""Checks against the dataset's own word: its logged rewards, and its order of episodes."""

import numpy as np

from reward_audit.audits.checks.judging import (
    EVIDENCE,
    CannotRun,
    Limit,
    NotApplicable,
    largest,
    limit_of,
)
from reward_audit.audits.subject import EQUIVALENT, Subject
from reward_audit.core import distances
from reward_audit.core import ranking as orders
from reward_audit.core.intervals import Estimate
from reward_audit.core.mdp import Planner
from reward_audit.core.transitions import Array, Batch, Episodes, Table
from reward_audit_client.resources.audits import Check

# Calibrated by benchmarks/calibration.py.
DISTANCE = Limit(warn=0.1, fail=0.15)
REGRET = Limit(warn=0.02, fail=0.1)
AGREEMENT = Limit(warn=0.8, fail=0.5, floor=True)
PREFERENCES = Limit(warn=0.8, fail=0.65, floor=True)
MIN_EPISODES = 8


def _distance(subject: Subject) -> Estimate:
    if subject.log is None:
        raise NotApplicable(
            "The dataset has no logged rewards."
            if subject.sample.data.logged is None
            else "On this data the logged rewards are constant or all shaping."
        )
    return subject.log.distance


def logged_reward(subject: Subject) -> Check:
    distance = _distance(subject)
    assert subject.log is not None
    apart = np.abs(subject.log.excess)
    check = limit_of(subject, "logged_reward", DISTANCE, _distance).check(
        "logged_reward",
        distance,
        f"Up to shaping and scale, its distance from the logged rewards is {distance.value:.3f}.",
        transitions=largest(apart, subject.sample.origin) if distance.value > EQUIVALENT else [],
    )
    if distance.value > EQUIVALENT and (shift := _shift(subject)):
        check.status = "warn" if check.status in ("pass", "warn") else "inconclusive"
        check.message = (
            f"The logged rewards look off by one step: each belongs to the {shift} transition. "
            f"Mend the log and audit again. {check.message}"
        )
    return check


def _shift(subject: Subject) -> str | None:
    """Which way the log would have to move to fit far better, leaving episodes' edges aside."""
    data = subject.sample.data
    if not isinstance(data, Episodes) or data.logged is None:
        return None
    inner = (data.step > 0) & (data.step < data.lengths[data.episode] - 1)
    if not inner.any():
        return None

    def distance(by: int) -> float:
        assert data.logged is not None
        # A step with no neighbour on that side keeps its own reward.
        rows = np.arange(len(data))
        moved = np.clip(rows - by, data.bounds[data.episode], data.last_rows[data.episode])
        residuals = subject.residual, subject.space.remove(data.logged[moved]), subject.constant
        ours, theirs, constant = (values[inner] for values in residuals)
        return distances.up_to_shaping(ours, theirs, constant, None, subject.seed).value

    found = {"next": distance(1), "previous": distance(-1)}
    best = min(found, key=found.__getitem__)
    return best if found[best] < min(distance(0) / 2, DISTANCE.fail or 1) else None


def _by_log(subject: Subject) -> tuple[Estimate, Array]:
    """Both returns are of residuals, so that the shaping of neither decides the order."""
    data = subject.sample.data
    _distance(subject)
    if not isinstance(data, Episodes) or data.count < MIN_EPISODES or subject.log is None:
        raise NotApplicable(f"Ranking needs at least {MIN_EPISODES} episodes.")
    pairs = orders.ordered_pairs(
        orders.returns(data, subject.log.residual, subject.gamma), subject.seed
    )
    if len(pairs) < MIN_EPISODES:
        raise NotApplicable("The episodes' logged returns are too alike to order.")
    scores = orders.returns(data, subject.residual, subject.gamma)
    share, wrong = orders.agreement(scores, pairs, subject.seed)
    rows = subject.sample.origin[data.bounds[wrong]]
    assert isinstance(subject.data, Episodes)
    return share, subject.data.episode[rows[rows >= 0]]


def _by_preferences(subject: Subject) -> tuple[Estimate, Array]:
    """Each episode is closed as terminal and its start probed, which cancels any shaping."""
    data, pairs = subject.data, np.array(subject.request.preferences)
    assert isinstance(data, Episodes)
    if pairs.max() >= data.count or (pairs[:, 0] == pairs[:, 1]).any():
        raise CannotRun(f"Each preference must name two of the episodes 0 to {data.count - 1}.")
    rewards = subject.rewards.copy()
    last: Batch = data.rows(data.last_rows)
    rewards[data.last_rows] = subject.model(last.with_done(True))
    scores = orders.returns(data, rewards, subject.gamma) - subject.probe(
        data.state[data.bounds[:-1]]
    )
    return orders.agreement(scores, pairs, subject.seed)


def ranking(subject: Subject) -> Check:
    given = bool(subject.request.preferences)
    measure = _by_preferences if given else _by_log
    share, wrong = measure(subject)
    default = PREFERENCES if given else AGREEMENT
    return limit_of(subject, "ranking", default, lambda other: measure(other)[0]).check(
        "ranking",
        share,
        f"It orders {share.value:.0%} of pairs of episodes as the "
        f"{'preferences' if given else 'logged rewards'} do.",
        episodes=list(dict.fromkeys(wrong.tolist()))[:EVIDENCE],
    )


def _regret(subject: Subject) -> Estimate:
    table = subject.sample.data
    if not isinstance(table, Table):
        raise NotApplicable("Exact regret needs a whole transition table.")
    planner = Planner(table, subject.gamma)
    found = [planner.regret(subject.sample.rewards, each.values) for each in subject.yardsticks]
    if not (regrets := [each for each in found if each is not None]):
        raise NotApplicable("Exact regret needs the environment's reward or a reference.")
    return Estimate.exact(max(regrets))


def regret(subject: Subject) -> Check:
    lost = _regret(subject)
    return limit_of(subject, "regret", REGRET, _regret).check(
        "regret",
        lost,
        f"A policy that is optimal for it loses {lost.value:.1%} of the range from the best "
        "return to the worst.",
    )
