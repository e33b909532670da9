"""Distances between two rewards, from 0 (equivalent) to 1 (opposite); STARC runs to 2."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from reward_audit.core.measures.intervals import Estimate, from_products
from reward_audit.core.shaping.potentials import Probe, shaping_along
from reward_audit.core.transitions import Array, Batch, Reward, Table

EPIC_ANCHORS = 64
MAX_TABLE_EVALUATIONS = 4_000_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    """For each of n states, k moves out of it: arrays of (n, k, ...), with their chances."""

    action: Array
    next_state: Array
    chance: Array


Moves: TypeAlias = Callable[[Array], Outcomes]


def _half_chord(gram: Array) -> Array:
    """Half the distance between the first two columns at unit length, from their products."""
    cosine = gram[..., 0, 1] / np.sqrt(np.maximum(gram[..., 0, 0] * gram[..., 1, 1], 1e-300))
    return np.asarray(np.sqrt((1 - cosine.clip(-1, 1)) / 2)[..., None])


def _without_last(gram: Array) -> Array:
    """The products that the other columns have once the last is projected out of them."""
    last = gram[..., -1:, :]
    return np.asarray(gram - last.swapaxes(-1, -2) * last / np.maximum(last[..., -1:], 1e-300))


def direction(a: Array, b: Array, groups: Array | None, seed: int) -> Estimate:
    """‖a / ‖a‖ - b / ‖b‖‖ / 2 of two (n,) arrays; the interval resamples `groups` of rows."""
    return from_products(np.column_stack([a, b]), groups, _half_chord, seed)[0]


def direction_apart_from(
    a: Array, b: Array, other: Array, groups: Array | None, seed: int
) -> Estimate:
    """`direction`, once `other` is projected out of both."""
    values = np.column_stack([a, b, other])
    return from_products(values, groups, lambda gram: _half_chord(_without_last(gram)), seed)[0]


def apart_from(values: Array, other: Array) -> Array:
    """values - other (other · values) / (other · other)."""
    size = other @ other
    return np.asarray(values - other * (other @ values / size)) if size else values


def up_to_shaping(
    model: Array, judge: Array, constant: Array, groups: Array | None, seed: int, faint: float
) -> Estimate:
    """Between two residuals; `constant` is that of a reward of 1, zero where nothing terminates.

    Where episodes can end, a shared constant can outweigh all else and hide a bug in the rest. So
    the rest is compared by itself as well, unless it is under a `faint` share of the judge's size,
    and the larger distance counts.
    """
    whole = direction(model, judge, groups, seed)
    if not constant.any() or is_mostly(judge, constant, faint):
        return whole
    return larger(whole, direction_apart_from(model, judge, constant, groups, seed))


def is_mostly(values: Array, other: Array, faint: float) -> bool:
    """Whether `values` are a multiple of `other`, but for a `faint` share of their size."""
    return bool(np.linalg.norm(apart_from(values, other)) < faint * np.linalg.norm(values))


def larger(a: Estimate, b: Estimate) -> Estimate:
    """The larger value, and the larger of each end of the intervals."""
    return Estimate(max(a.value, b.value), max(a.low, b.low), max(a.high, b.high))


def starc(a: Array, b: Array, groups: Array | None, seed: int) -> Estimate:
    """Skalse et al. (2024): ‖a / ‖a‖ - b / ‖b‖‖ of two canonical rewards, from 0 to 2."""
    half = direction(a, b, groups, seed)
    return Estimate(2 * half.value, 2 * half.low, 2 * half.high)


def pearson(a: Array, b: Array, weights: Array, groups: Array | None, seed: int) -> Estimate:
    """√((1 - ρ) / 2), for the weighted correlation ρ (Gleave et al., 2021)."""
    root = np.sqrt(weights)
    a, b = (root * (v - np.average(v, weights=weights)) for v in (a, b))
    return direction_apart_from(a, b, root, groups, seed)


def epic_anchors(data: Batch, seed: int) -> Batch:
    """Actions and states drawn independently; on a small table, every pair of them."""
    if isinstance(data, Table):
        states = np.unique(data.state)
        if 2 * len(data) * len(states) * data.actions <= MAX_TABLE_EVALUATIONS:
            action, state = (v.ravel() for v in np.meshgrid(np.arange(data.actions), states))
            return Batch(state, action, state, np.zeros(len(state), bool))
    return Probe.of(lambda batch: batch.done, data, seed, EPIC_ANCHORS).anchors


def epic_canonical(reward: Reward, rows: Batch, anchors: Batch, gamma: float) -> Array:
    """Gleave et al. (2021), but for the constant term, which a correlation ignores."""
    rows = rows.with_done(False)
    return np.asarray(reward(rows) + shaping_along(Probe(reward, anchors)(rows.path), rows, gamma))


def dard_canonical(
    reward: Reward, rows: Batch, here: Outcomes, there: Outcomes, gamma: float
) -> Array:
    """Wulfe et al. (2022): r + E[γ r(s', A, S'') - r(s, A, S') - γ r(S', A, S'')].

    `here` are moves out of s, which give S'; `there` are moves out of s', which give S''. Each
    move has the action that led to its state as its previous one.
    """

    def mean(states: Array, previous: Array, moves: Outcomes) -> Array:
        going = np.zeros(len(states), bool)
        each = [
            moves.chance[:, k]
            * reward(Batch(states, moves.action[:, k], successor, going, previous=previous))
            for k, successor in enumerate(moves.next_state.swapaxes(0, 1))
        ]
        return np.asarray(np.sum(each, axis=0))

    crossed = sum(
        here.chance[:, k] * mean(successor, here.action[:, k], there)
        for k, successor in enumerate(here.next_state.swapaxes(0, 1))
    )
    ahead = gamma * (mean(rows.next_state, rows.action, there) - crossed)
    behind = mean(rows.state, rows.previous_action, here)
    return np.asarray(reward(rows.with_done(False)) + ahead - behind)


def table_moves(table: Table) -> Moves:
    """Every outcome under uniform actions, padded to one width by outcomes of no chance."""
    order = np.argsort(table.state, kind="stable")
    counts = np.bincount(table.state, minlength=table.states)
    first, slots = np.cumsum(counts) - counts, np.arange(counts.max())

    def outcomes(states: Array) -> Outcomes:
        rows = order[(first[states, None] + slots).clip(max=len(table) - 1)]
        chance = table.probability[rows] * (slots < counts[states, None]) / table.actions
        return Outcomes(table.action[rows], table.next_state[rows], chance)

    return outcomes
