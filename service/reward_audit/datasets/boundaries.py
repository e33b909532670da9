"""Where episodes end, which of their last steps have no s', and which rows are no steps."""

from dataclasses import dataclass

import numpy as np

from reward_audit.core.transitions import Array, bounds_of
from reward_audit.datasets import flags, resets
from reward_audit.datasets.motion import JUMP, ODD, FittedMotion
from reward_audit.datasets.steps import Steps
from reward_audit.datasets.survey import NUMBERS, Survey, numbered_ends
from reward_audit_client.resources.uploads import Note

SHORTEST_LIMIT = 5


@dataclass(frozen=True, eq=False)
class Boundaries:
    """Masks with one entry a row.

    `junk` rows are no steps at all. A `cut` is an end at which the recording stops and the episode
    may not have; it may not have begun at a `head`.
    """

    ends: Array
    lacks_next: Array
    junk: Array
    cut: Array
    head: Array

    @classmethod
    def stated(cls, steps: Steps) -> "Boundaries":
        """Take the boundaries of a stored dataset, in which nothing is left to infer."""
        assert steps.stated is not None
        none = np.zeros(len(steps), bool)
        return cls(numbered_ends(steps), steps.stated["lacks_next"], none, none, none)


def find(steps: Steps, notes: list[Note]) -> tuple[Steps, Boundaries]:
    """Find where episodes end. Return the steps with their flags put right, and the boundaries."""
    survey = Survey(steps, notes)
    goal_flags = [name for name in ("terminals", "dones") if name in survey.marks]
    flags.find_autoreset_rows(survey)
    if not survey.junk.any():
        flags.align(survey)
        for name in goal_flags:
            flags.find_those_with_no_reset(survey, name)
        if survey.has_next:
            flags.find_borrowed_states(survey)
    added = _find_unmarked_ends(survey)
    for name in goal_flags:
        # A flag at a goal does end its episode where a reset follows it.
        survey.marks[name] |= steps.arrays[name] & added & ~survey.gaps
    mended = steps.with_arrays({k: v for k, v in survey.marks.items() if k != NUMBERS})
    return mended, _boundaries(survey, mended.flagged)


def _boundaries(survey: Survey, flagged: Array) -> Boundaries:
    # An autoreset row holds the final observation of the episode before it.
    before_junk = np.roll(survey.junk, -1) & ~survey.seam
    ends = (survey.ends | before_junk) & ~survey.junk
    lacks_next = survey.borrowed if survey.has_next else ~before_junk & ~survey.goes_on
    stops = survey.gaps | (survey.seam & (not survey.steps.whole))
    if survey.broken.mean() > 0.5:
        stops |= survey.broken & ~survey.marked  # Rows drawn from a buffer, not whole episodes.
    return Boundaries(ends, ends & lacks_next, survey.junk, stops & ~flagged, np.roll(stops, 1))


def _find_unmarked_ends(survey: Survey) -> Array:
    """Add the ends that only the states or the count of steps show, and return their mask."""
    before = survey.ends
    survey.unmarked |= survey.broken | survey.gaps
    found = _resets(survey)
    # A first step may be a jolt that stays near the start: it is junk, or no reset at all.
    first = (survey.ends | survey.junk)[found - 1] | np.isin(found - 1, found)
    junk = _junk_at_starts(survey, found[first])
    found = np.union1d(found[~first], _at_time_limit(survey, found[~first]))
    junk = np.union1d(junk, _junk_among(survey, found))
    survey.junk[junk] = True
    found = np.setdiff1d(found, junk)
    survey.unmarked[found], survey.borrowed[found], survey.goes_on[found] = True, True, False
    added = survey.ends & ~before & ~survey.junk
    count = int(added.sum() + np.sum(~before[junk - 1]))
    survey.note(count, f"Episodes are also cut at {count:,} jumps that no flag marks.")
    return np.asarray(added)


def _resets(survey: Survey) -> Array:
    if not isinstance(survey.motion, FittedMotion) or survey.steps.observations.dtype.kind != "f":
        return np.zeros(0, int)
    before_junk = np.roll(survey.junk, -1)
    restarted = survey.marked & (survey.broken | survey.borrowed | (survey.surprise > JUMP))
    starts = np.roll((restarted & ~before_junk) | survey.seam | survey.junk, 1) & ~survey.junk
    searched = (survey.has_next | ~survey.ends | before_junk) & ~survey.junk & ~survey.borrowed
    # A file that marks its time limits is overruled by plain jumps only.
    least = JUMP if survey.marks_time_limits and survey.marked.any() else ODD
    return resets.ResetFinder(survey.motion, searched).find(np.flatnonzero(starts), least)


def _at_time_limit(survey: Survey, found: Array) -> Array:
    """Resets that hardly moved the state show by the count of steps."""
    ends, stated = survey.ends, survey.steps.time_limit
    ends[found] = True
    lengths = np.diff(np.flatnonzero(ends), prepend=-1)
    if (limit := stated or (_usual_limit(lengths) if len(found) > 1 else None)) is None:
        return found
    count = np.arange(len(ends)) - np.repeat(bounds_of(lengths)[:-1], lengths) + 1
    due = (count % limit == 0) & ~ends
    if stated and not (survey.has_next or survey.marks_time_limits or survey.junk.any()):
        return np.flatnonzero(due)
    likely = np.repeat(lengths % limit == 0, lengths) | (survey.surprise > ODD)
    return np.flatnonzero(due & likely & (len(found) > 0))


def _usual_limit(lengths: Array) -> int | None:
    """A length that many episodes have and few exceed."""
    values, counts = np.unique(lengths, return_counts=True)
    limit = int(values[counts.argmax()])
    plain = counts.max() >= max(3, len(lengths) / 4, 2 * np.sum(lengths > limit))
    return limit if plain and limit >= SHORTEST_LIMIT else None


def _junk_at_starts(survey: Survey, found: Array) -> Array:
    """Autoreset rows that were numbered with the episode that follows them."""
    rows = found[survey.ends[found - 1] & ~survey.steps.flagged[found]]
    return rows[:0] if survey.steps.rewards is None else survey.unpaid(rows)


def _junk_among(survey: Survey, found: Array) -> Array:
    """The resets that are autoreset rows, and no last steps."""
    if survey.junk.any():
        return survey.unpaid(found)
    rewards = survey.steps.rewards
    if rewards is None or survey.steps.flagged[found].any() or not survey.unpaid_by_design(found):
        return found[:0]
    # Where every other step pays the same, a last step that pays nothing is a goal.
    return found if np.ptp(np.delete(rewards, found)) else found[:0]
