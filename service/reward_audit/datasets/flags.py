"""Hold a file's flags against its states. A logger has one habit, so all flags vote together."""

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.datasets.motion import JUMP, ODD, CountedMotion, FittedMotion
from reward_audit.datasets.survey import NEARLY_ALL, NUMBERS, SURE, Survey


def find_autoreset_rows(survey: Survey) -> None:
    """Mark the rows that only reset the environment.

    After an end, Gymnasium's vector environments pay nothing and go to the next start.
    """
    flagged, broken = survey.steps.flagged, survey.broken
    last = survey.followed(flagged if flagged.any() else survey.marked)
    after = last + 1
    if not len(last) or flagged[after].any() or len(survey.unpaid(after)) < len(after):
        return
    if broken[last].mean() > 1 - NEARLY_ALL or broken[after].mean() > 0.5:
        return
    at_end, later = survey.jump(last), survey.jump(after)
    if survey.unpaid_by_design(after) and at_end <= max(JUMP, 2 * later):
        survey.junk[after] = True
    elif later > JUMP and survey.motion is not None:
        # A crash is a jump too, and so is a first step that jolts.
        starts_later = survey.motion.starts_later(survey.followed(after))
        survey.junk[after] = later > JUMP * at_end or starts_later


def align(survey: Survey) -> None:
    """Move flags that are all one row before, or one row after, the resets."""
    for name, flags in survey.marks.items():
        rows, seam = survey.followed(flags), survey.seam
        certain = survey.steps.whole and survey.marks[NUMBERS][rows].all()
        by = _offset(survey, rows, name) if len(rows) and not certain else 0
        if by:
            survey.marks[name] = np.roll(flags & ~seam, 1) if by > 0 else np.roll(flags, -1) & ~seam
            when = f"one row {'before' if by > 0 else 'after'} the resets"
            survey.note(len(rows), f"{len(rows):,} {name} come {when}, and were moved.")


def _offset(survey: Survey, rows: Array, name: str) -> int:
    """How many rows after these the resets come."""
    jumps = {by: survey.jump(rows + by) for by in (0, -1, 1)}
    numbered = survey.marks[NUMBERS] | survey.seam
    for by in (-1, 1):
        if name != NUMBERS and len(rows) > 1 and numbered[rows + by].mean() > NEARLY_ALL:
            jumps[by] = SURE
    best, second = sorted(jumps, key=lambda by: -jumps[by])[:2]
    # A fall or a crash may be a jump itself, but time runs out on ordinary steps.
    margin = ODD if name == "timeouts" and len(rows) >= 8 else JUMP
    return best if jumps[best] > margin * max(1.0, jumps[second]) else 0


def find_those_with_no_reset(survey: Survey, name: str) -> None:
    """Find the flags of this `name` after which the episode goes on.

    D4RL's mazes flag every step at the goal as terminal, and the episode goes on.
    """
    flags, motion = survey.marks[name], survey.motion
    others = np.any([mask for kind, mask in survey.marks.items() if kind != name], axis=0)
    rows = survey.followed(flags & ~others & ~survey.broken)
    starts = np.flatnonzero(np.roll(others | survey.seam, 1))
    if motion is None or not len(rows) or not motion.goes_on(rows, starts):
        return
    leaving = rows[~flags[rows + 1]]
    if len(leaving) > 0.8 * len(rows) and survey.jump(others) < JUMP:
        # Lone flags, in a task that never resets, are the only episodes that it has.
        survey.goes_on[rows] = True
        return
    if isinstance(motion, CountedMotion) and motion.restarts(leaving, starts):
        rows = np.setdiff1d(rows, leaving)
    flags[rows] = False
    flags[survey.seam | survey.marks.get("timeouts", survey.seam)] = False
    survey.note(len(rows), f"{len(rows):,} {name} end no episode: the state goes on after them.")


def find_borrowed_states(survey: Survey) -> None:
    """Mark last steps whose s' is the next episode's first state, as with a same-step autoreset."""
    for marked in (survey.marked, *survey.marks.values()):
        rows = survey.followed(marked & ~survey.goes_on)
        linked = rows[~survey.broken[rows]]
        if len(linked) >= max(1, NEARLY_ALL * len(rows)) and _are_resets(survey, linked):
            survey.borrowed |= marked & ~survey.broken & ~survey.goes_on
            survey.borrowed |= survey.seam & (survey.surprise > JUMP)


def _are_resets(survey: Survey, rows: Array) -> bool:
    surprise = survey.surprise[rows]
    if isinstance(survey.motion, FittedMotion):
        return bool(np.quantile(surprise, 0.25) > ODD or survey.motion.gathering(rows) > JUMP)
    if survey.motion is None:
        return len(rows) >= 3 and bool(survey.steps.flagged[rows].all())
    return len(rows) >= 3 and bool(np.mean(surprise > 0) > 1 - NEARLY_ALL)
