"""From a file's steps to episodes, with an account of what was inferred and dropped."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Array, Ending, Episodes, bounds_of, columns
from reward_audit.inputs.trajectories import boundaries, endings
from reward_audit.inputs.trajectories.recording import Recording
from reward_audit.inputs.trajectories.steps import Steps, empty, invalid, number
from reward_audit_client.resources.uploads import Note, ReadOptions

FLAGS = ("terminals", "timeouts", "dones")


def assemble(raw: Steps, options: ReadOptions) -> tuple[Recording, list[Note]]:
    if len(raw) == 0:
        raise empty()
    notes = [Note("read", len(raw), f"Read {len(raw):,} steps."), *raw.notes]

    def drop(rows: Array, why: str) -> None:
        kept[rows] = False
        if len(rows):
            notes.append(Note("dropped", len(rows), f"Dropped {len(rows):,} {why}."))

    steps = replace(_typed(raw), time_limit=options.time_limit or raw.time_limit)
    steps, source_rows = _in_order(steps, notes)
    state, kept = steps.observations, np.ones(len(steps), bool)
    flagged = np.any([np.zeros(len(steps), bool), *(steps.arrays.get(f, ~kept) for f in FLAGS)], 0)
    ends = flagged | _marked_ends(steps)

    if steps.next_observations is None:
        successor = np.roll(state, -1, axis=0)
        junk = boundaries.unpaid_after_ends(steps.rewards, flagged)
        unmarked = _unmarked_ends(steps, ends)
        ends[unmarked] = True
        # An autoreset row holds the final observation of the episode before it.
        without = np.setdiff1d(np.flatnonzero(ends), np.append(junk - 1, junk))
    else:
        successor = steps.next_observations
        junk, without = boundaries.after_ends(state, successor, steps.rewards, flagged)
        unmarked = np.flatnonzero(~boundaries.same(successor[:-1], state[1:]) & ~ends[:-1])
        ends[unmarked] = True
    if len(unmarked):
        message = f"Episodes are also cut at {len(unmarked):,} jumps that no flag marks."
        notes.append(Note("inferred", len(unmarked), message))
    drop(junk, "autoreset rows, which lead from one episode's end to the next one's start")
    ends[junk] = False
    last = np.flatnonzero(ends)
    lengths = np.diff(np.cumsum(kept)[last], prepend=0)
    why = endings.decide(steps, last, lengths, options.endings, notes)
    drop(without, "last steps that have no next observation; how their episodes ended is kept")

    done = np.zeros(len(steps), bool)
    done[last] = why == Ending.TERMINATED
    if steps.endings is not None:
        done &= steps.arrays["terminals"]  # Its terminal step may have been dropped before.
    rows = np.diff(np.cumsum(kept)[last], prepend=0)
    take = slice(None) if kept.all() else kept
    episodes = Episodes(
        state[take],
        steps.actions[take],
        successor[take],
        done[take],
        bounds_of(rows[rows > 0]),
        None if steps.rewards is None else steps.rewards[take],
        why[rows > 0],
    )
    names = steps.observation_names, steps.action_names
    return Recording(episodes, lengths[rows > 0], source_rows[take], *names), notes


def _typed(steps: Steps) -> Steps:
    arrays = steps.arrays
    for name, values in arrays.items():
        if name in ("episode", "step", "endings"):
            continue
        flat = columns(values)
        if flat.shape[1] == 0:
            raise invalid(f"The {name} have no columns.")
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            bad = np.flatnonzero(~np.isfinite(flat).all(axis=1))
            raise invalid(
                f"The {name} are NaN or infinite in {len(bad):,} rows, first in row {bad[0]} "
                "(counting from 0). Remove or mend those episodes."
            )
        if name in (*FLAGS, "rewards"):
            arrays[name] = _scalars(name, flat)
        else:
            arrays[name] = _vectors(values)
    if (following := arrays.get("next_observations")) is not None:
        state = arrays["observations"]
        if following.shape != state.shape:
            raise invalid(
                f"The observations have shape {state.shape} and the next observations "
                f"{following.shape}. They must be alike."
            )
        if following.dtype != state.dtype:
            for name in ("observations", "next_observations"):
                arrays[name] = _vectors(arrays[name].astype(np.result_type(state, following)))
    return steps.with_arrays(arrays)


def _scalars(name: str, flat: Array) -> Array:
    if flat.shape[1] != 1:
        raise invalid(
            f"The {name} have {flat.shape[1]} columns and need one. If the data is from a vector "
            "environment, put each environment's steps one after another."
        )
    if name == "rewards":
        return flat[:, 0].astype(np.float64)
    if len(odd := np.flatnonzero((flat != 0) & (flat != 1))):
        raise invalid(f"The {name} must be 0 or 1; row {odd[0]} has {flat[odd[0], 0]}.")
    return flat[:, 0].astype(bool)


def _vectors(values: Array) -> Array:
    """One column of integers is a discrete value; all else has a column axis."""
    if values.dtype.kind in "biu" and values[0].size == 1:
        return values.ravel().astype(np.int64)
    if values.dtype.kind in "iu":
        return values.astype(np.uint8 if values.dtype == np.uint8 else np.int64, copy=False)
    wide = values.dtype.itemsize >= 8
    values = values.astype(np.float64 if wide else np.float32, copy=False)
    return values[:, None] if values.ndim == 1 else values


def _in_order(steps: Steps, notes: list[Note]) -> tuple[Steps, Array]:
    """Gather each episode's rows, as for environments that were logged side by side."""
    rows = np.arange(len(steps))
    if steps.episode is None:
        return steps, rows
    episode = number(steps.episode)
    order = np.argsort(episode, kind="stable")
    if steps.step is not None:
        step = steps.step.ravel()
        by_step = np.lexsort((step, episode))
        # A repeated step means that one label covers several episodes, whose order must stay.
        if ((np.diff(episode[by_step]) != 0) | (np.diff(step[by_step]) != 0)).all():
            order = by_step
    if moved := int((order != rows).sum()):
        notes.append(Note("inferred", moved, f"{moved:,} rows were put in order by episode."))
        return steps.with_arrays({k: v[order] for k, v in steps.arrays.items()}), order
    return steps, rows


def _marked_ends(steps: Steps) -> Array:
    ends = np.zeros(len(steps), bool)
    if steps.episode is not None:
        ends[:-1] |= steps.episode.ravel()[1:] != steps.episode.ravel()[:-1]
    if steps.step is not None:
        ends[:-1] |= steps.step.ravel()[1:] < steps.step.ravel()[:-1]
    ends[-1] = True
    return ends


def _unmarked_ends(steps: Steps, ends: Array) -> Array:
    """Without next observations, ends show only in the time limit or in the states themselves."""
    gaps = np.zeros(0, int)
    if steps.step is not None and steps.step.dtype.kind in "iu":
        stride = np.diff(steps.step.ravel())
        gaps = np.flatnonzero((stride > max(1, np.median(stride))) & ~ends[:-1])
    if any(marks is not None for marks in (steps.timeouts, steps.dones, steps.episode, steps.step)):
        return gaps
    if steps.time_limit is None:
        return np.setdiff1d(boundaries.resets(steps.observations), np.flatnonzero(ends))
    lengths = np.diff(np.flatnonzero(ends), prepend=-1)
    count = np.arange(len(steps)) - np.repeat(bounds_of(lengths)[:-1], lengths) + 1
    return np.flatnonzero((count % steps.time_limit == 0) & ~ends)
