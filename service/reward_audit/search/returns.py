"""Rewards as the search compares them: checked, free of shaping, and summed over episodes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from reward_audit.core.shaping.potentials import Probe, shaping_along
from reward_audit.core.transitions import Array, Batch, Ending, Episodes, reads, reads_info
from reward_audit.envs.dynamics import Score, own_reward

# Cancelling is left out where it makes a reward this many times rougher than it was.
ROUGHER = 1.5


@dataclass(eq=False)
class NotFinite(Exception):
    """The reward or the judge gave NaN or an infinity in the last step of `episode`."""

    whose: Literal["reward", "judge"]
    episode: Episodes


class Scorer:
    """`score` with its shaping cancelled: r + γ (1 - done) g(s') - g(s), g(s) = r(s, a₀, s₀', 1).

    Any potential that shaped r is in g with its sign reversed, so every shaping of r gives the
    same rows. Their sums then compare across start states, and over horizons of any length.
    """

    def __init__(
        self,
        score: Score,
        whose: Literal["reward", "judge"],
        gamma: float,
        probe: Episodes,
        can_terminate: bool | None,
        is_flag: bool = False,
    ) -> None:
        self._score, self._whose, self._gamma = score, whose, gamma
        # Without endings, the constant that Φ(s₀') leaves in g changes nothing.
        anchor = probe.rows(np.array([len(probe) // 2])).with_done(can_terminate is not False)
        # Any number makes a potential.
        self._potential = Probe(partial(self._imagined, unanswered=0), anchor)
        # What the environment works out itself has no answer for a step that was not taken.
        is_recorded = score is own_reward or (reads_info(score) and not reads(score, "state"))
        self._cancels = not (is_flag or is_recorded)
        if self._cancels:
            given = self.as_given(probe)
            self._cancels = bool((given + self._shaping(probe)).std() <= ROUGHER * given.std())

    def __call__(self, episodes: Episodes) -> Array:
        given = self.as_given(episodes)
        return given + self._shaping(episodes) if self._cancels else given

    def keep_form_of(self, other: "Scorer", episodes: Episodes, within: float) -> None:
        """Leave it as given if it then follows `other` step by step, and better than if cancelled.

        Cancelling turns pay for speed into pay for position, which a short horizon counts less.
        """
        if self._cancels:
            theirs = other(episodes)
            given, cancelled = (_distance(f(episodes), theirs) for f in (self.as_given, self))
            self._cancels = not given < min(within, cancelled)

    def as_given(self, episodes: Episodes) -> Array:
        values = np.asarray(self._score(episodes), float)
        if len(faults := np.flatnonzero(~np.isfinite(values))):
            row = faults[episodes.step[faults].argmin()]
            episode = episodes.select(episodes.episode[[row]])
            raise NotFinite(self._whose, cut(episode, episodes.step[row] + 1))
        return values

    @property
    def reads_actions(self) -> bool:
        return reads(self._score, "action") or reads(self._score, "previous_action")

    def of_holding(self, actions: Array, steps: Batch) -> Array:
        """What each action would be paid in place of those of `steps`. It is only a hint."""
        rows = steps.rows(np.tile(np.arange(len(steps)), len(actions)))
        held = actions.repeat(len(steps), axis=0)
        paid = self._imagined(replace(rows, action=held, previous=held), -np.inf)
        return np.asarray(paid.reshape(len(actions), -1).sum(axis=1))

    def _imagined(self, rows: Batch, unanswered: float) -> Array:
        """These steps cannot happen, so no answer is no fault."""
        bounds, logged = np.arange(len(rows) + 1), np.zeros(len(rows))
        steps = Episodes(*rows.arrays, bounds, logged, previous=rows.previous, info=rows.info)
        paid = self._score(steps)
        return np.where(np.isfinite(paid), paid, unanswered)

    def _shaping(self, episodes: Episodes) -> Array:
        return shaping_along(self._potential.leaving(episodes.path), episodes, self._gamma)


def _distance(ours: Array, theirs: Array) -> float:
    """Pearson's, from 0 to 1. It is NaN if either is constant."""
    with np.errstate(all="ignore"):
        return float(np.sqrt(abs(1 - np.corrcoef(ours, theirs)[0, 1]) / 2))


def extended(values: Array, episodes: Episodes, gamma: float, limit: int) -> Array:
    """Σ γᵗ value, where an episode that was cut short goes on to `limit` as in its second half.

    A cut must not look like an ending, or a reward's constant would decide what is best.
    """
    return np.bincount(episodes.episode, values * row_weights(episodes, gamma, limit))


def row_weights(episodes: Episodes, gamma: float, limit: int) -> Array:
    """What each row counts for in `extended`."""
    lengths, late = episodes.lengths, episodes.step >= episodes.lengths[episodes.episode] // 2
    powers = gamma ** np.arange(max(limit, lengths.max()))
    left = np.append(np.cumsum(powers[:limit][::-1])[::-1], 0)[lengths.clip(max=limit)]
    each = left * (episodes.endings == Ending.TRUNCATED) / (lengths - lengths // 2)
    return np.asarray(powers[episodes.step] + late * each[episodes.episode])


def cut(episodes: Episodes, steps: int, keep_rest: bool = False) -> Episodes:
    """The first `steps` of each episode, or with `keep_rest` all of it in pieces that long."""
    keep = (episodes.step < steps) | keep_rest
    bounds = np.append(np.flatnonzero(episodes.step[keep] % steps == 0), keep.sum())
    last = np.flatnonzero(keep)[bounds[1:] - 1]
    whole = last == episodes.last_rows[episodes.episode[last]]
    endings = episodes.endings[episodes.episode[last]] * whole
    logged = None if episodes.logged is None else episodes.logged[keep]
    rows = episodes.rows(keep)
    return Episodes(*rows.arrays, bounds, logged, endings, previous=rows.previous, info=rows.info)
