"""Find resets that nothing marks, and tell them from the jumps that a task makes by itself.

A reset is one leap that forgets the whole state and lands where episodes start. A contact or a
goal that moves leaves some columns as they were going, and a sensor's glitch leaps back.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from reward_audit.core.transitions import Array
from reward_audit.datasets.motion import JUMP, FittedMotion, in_chunks, spread

LEAP = 6.0  # Times a column's usual error.
NEIGHBOURS = (-3, -2, -1, 1, 2, 3)
ENOUGH_STARTS = 5
CARRIED_ON = 2.0  # Nats.


@dataclass(frozen=True)
class _Starts:
    """Where episodes start: a normal distribution for each column, `room` deviations wide."""

    centre: Array
    scale: Array
    room: float = 4.5

    @classmethod
    def of(cls, states: Array, motion: FittedMotion) -> "_Starts":
        centre = np.median(states, axis=0)
        scale = np.quantile(np.abs(states - centre), 0.8, axis=0) / 1.28
        scale *= 1 + ENOUGH_STARTS / len(states)  # A few starts understate it.
        return cls(centre, np.maximum(scale, 1e-3 * motion.usual_error))

    def hold(self, states: Array) -> Array:
        outside = np.abs(states - self.centre) > self.room * self.scale
        return np.asarray(outside.mean(axis=1) <= 0.1)

    def chance(self, near: Array, within: Array) -> Array:
        """That a start is `within` of `near`, by column."""
        gap = -np.abs(near - self.centre)
        chance = ndtr((gap + within) / self.scale) - ndtr((gap - within) / self.scale)
        return np.asarray(chance.clip(1e-6))


@dataclass(frozen=True)
class ResetFinder:
    """Finds unmarked resets. `searched` marks the rows whose s' is thought to be their own."""

    motion: FittedMotion
    searched: Array

    def find(self, starts: Array, least: float) -> Array:
        """Find resets among steps of over `least` surprise. Rows in `starts` begin an episode."""
        motion = self.motion
        rows = np.flatnonzero(self.searched & (motion.surprise > least))
        known = motion.state(spread(starts))
        if len(known) >= ENOUGH_STARTS:
            found = self._resets(rows, _Starts.of(known, motion))
        else:
            # Any state may be a start, until the plainest resets have shown where they land.
            anywhere = replace(_Starts.of(motion.states, motion), room=np.inf)
            found = rows[in_chunks(partial(self._is_plain, anywhere), rows)]
            back = rows[in_chunks(partial(self._leaps_back, anywhere, known), rows)]
            found = np.union1d(found, back) if len(back) + len(known) >= ENOUGH_STARTS else found
            if len(found) + len(known) < ENOUGH_STARTS:
                sure = (self._carried_on(found, anywhere)[0] < 0) & (len(motion.scale) > 1)
                return np.asarray(found[sure])
        landed = np.vstack([known, motion.successor(spread(found))])
        return self._resets(rows, _Starts.of(landed, motion)) if len(found) else found

    def _is_plain(self, anywhere: _Starts, rows: Array) -> Array:
        """Most columns leap, or several leap very far and none goes on."""
        motion = self.motion
        moves = np.abs(motion.moves(rows)) / motion.usual_move
        moves *= self._leaps(rows, LEAP * motion.usual_error)
        slow = motion.scale > motion.usual_move
        most = 2 * np.sum(moves[:, slow] > 1.5, axis=1) > slow.sum()
        several = np.sum(moves > LEAP, axis=1) >= 2
        evidence = self._carried_on(rows, anywhere)[0]
        return np.asarray((most & (evidence < CARRIED_ON)) | (several & (evidence < 0)))

    def _leaps_back(self, anywhere: _Starts, known: Array, rows: Array) -> Array:
        """A column leaps, and the state more than halves its distance from the known starts."""
        motion, centre = self.motion, np.median(known, axis=0)
        before, after = (
            np.mean(np.abs(each - centre) / motion.scale, axis=1)
            for each in (motion.state(rows), motion.successor(rows))
        )
        leaps = self._leaps(rows, LEAP * motion.usual_error / 2).any(axis=1)
        forgets = (after < before / 2) & (self._carried_on(rows, anywhere)[0] < 0)
        # Among many columns some always seem to go on, and none come back together by chance.
        return np.asarray(leaps & (forgets | ((after < before / 3) & (len(centre) >= 8))))

    def _lands_from_afar(self, rows: Array, starts: _Starts) -> Array:
        """No ordinary step brings many columns from far outside the starts to well within them."""
        motion = self.motion
        before, after = (
            np.abs(each - starts.centre) / starts.scale
            for each in (motion.state(rows), motion.successor(rows))
        )
        far = np.sum(before > 10, axis=1) >= max(4, before.shape[1] / 4)
        later = motion.surprise[(rows[:, None] + [1, 2, 3]) % len(self.searched)].max(axis=1)
        stays = later < np.maximum(JUMP, motion.surprise[rows] / 2)
        return np.asarray(far & (after < 4).all(axis=1) & stays)

    def _resets(self, rows: Array, starts: _Starts) -> Array:
        def is_reset(at: Array) -> Array:
            evidence, strongest = self._carried_on(at, starts)
            # A column or two may stay where they were by chance.
            forgets = evidence - strongest < 2 * CARRIED_ON
            leaps = forgets & self._leaps(at, bars).any(axis=1)
            return np.asarray(leaps | (self._lands_from_afar(at, starts) & (evidence < CARRIED_ON)))

        motion = self.motion
        if len(motion.scale) == 1 and starts.scale[0] > motion.scale[0] / 5:
            return rows[:0]  # Nothing tells a reset to anywhere from a lone column's own jump.
        rows = rows[in_chunks(lambda at: starts.hold(motion.successor(at)), rows)]
        sample = spread(rows)
        sound = self._carried_on(sample, starts)[0] > CARRIED_ON
        by_column = zip(np.abs(motion.errors(sample)).T, motion.usual_error, strict=True)
        bars = np.array([_bar(errors, sound, usual) for errors, usual in by_column])
        return np.asarray(rows[in_chunks(is_reset, rows)])

    def _leaps(self, rows: Array, bars: Array) -> Array:
        """The columns that move far, with an error above their bar and above the steps around."""
        motion, errors = self.motion, np.abs(self.motion.errors(rows))
        leaps = (errors > bars) & (np.abs(motion.moves(rows)) > motion.usual_move)
        for by in NEIGHBOURS:
            near = (rows + by) % len(self.searched)
            leaps &= errors > 3 * np.abs(motion.errors(near)) * self.searched[near, None]
        return np.asarray(leaps)

    def _carried_on(self, rows: Array, starts: _Starts) -> tuple[Array, Array]:
        """Evidence that columns went on from the state before, and the strongest one's part in it.

        A column within a step's reach of its forecast gives -log of the chance that a reset would
        land as near. Half as much again as a reset would score on average is taken off the sum.
        """
        motion, errors = self.motion, self.motion.errors(rows)
        forecast = motion.successor(rows) - errors
        reach = np.maximum(LEAP * motion.usual_error, 2 * motion.usual_move)
        as_near = starts.chance(forecast, np.maximum(np.abs(errors), motion.usual_error))
        each = -np.log(as_near) * (np.abs(errors) <= reach)
        by_chance = starts.chance(forecast, reach) * -np.log(starts.chance(forecast, reach / 3))
        return np.sum(each - 1.5 * by_chance, axis=1), each.max(axis=1)


def _bar(errors: Array, sound: Array, usual: float) -> float:
    """What a column's error must exceed: more, if it often leaps in steps that are no resets."""
    leaps = errors > LEAP * usual
    own = np.sort(errors[leaps & sound])[::-1][np.sum(leaps & ~sound) // 4 :]
    return float(3 * own[0] if len(own) else LEAP * usual)
