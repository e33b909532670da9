"""From a file's steps to episodes, with an account of what was inferred and dropped."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Array, Ending, Episodes, bounds_of
from reward_audit.datasets import boundaries, endings, ordering
from reward_audit.datasets.boundaries import Boundaries
from reward_audit.datasets.recording import LastSteps, Recording
from reward_audit.datasets.steps import FLAGS, Steps, empty, invalid
from reward_audit_client.resources.uploads import Note, ReadOptions


@np.errstate(over="ignore", invalid="ignore")  # Huge values only leave the states no say.
def assemble(raw: Steps, options: ReadOptions) -> tuple[Recording, list[Note]]:
    if len(raw) == 0:
        raise empty()
    notes = [Note("read", len(raw), f"Read {len(raw):,} steps."), *raw.notes]
    steps = replace(_typed(raw), time_limit=options.time_limit or raw.time_limit)
    steps, source_rows = ordering.in_order(steps, notes)
    if (stated := steps.stated) is None:
        steps, found = boundaries.find(steps, notes)
        lengths = _counts(~found.junk, found.ends)
        why = endings.decide(steps, found, lengths, options.endings, notes)
    else:
        found, source_rows = Boundaries.stated(steps), stated["source_row"]
        lengths = stated["steps"][found.ends]
        why = endings.settled(stated["ending"][found.ends], lengths, options)
    if count := int(found.junk.sum()):
        what = "autoreset rows, which lead from one episode's end to the next one's start"
        notes.append(Note("dropped", count, f"Dropped {count:,} {what}."))
    if count := int(found.lacks_next.sum()):
        what = "They are not counted as transitions; their rewards and endings are kept."
        notes.append(Note("read", count, f"{count:,} last steps have no next observation. {what}"))
    return _recording(steps, found, lengths, why, source_rows), notes


def _counts(rows: Array, ends: Array) -> Array:
    """How many of `rows` each episode has."""
    return np.diff(np.cumsum(rows)[ends], prepend=0)


def _recording(
    steps: Steps, found: Boundaries, lengths: Array, why: Array, source_rows: Array
) -> Recording:
    kept = ~found.junk & ~found.lacks_next
    if not kept.any():
        raise invalid(
            "Every episode is one step long and has no next observation. Add "
            "`next_observations`, or check the flags and the episode column."
        )
    counts = _counts(kept, found.ends)
    take, used = slice(None) if kept.all() else kept, counts > 0
    done = np.zeros(len(steps), bool)
    done[found.ends] = (why == Ending.TERMINATED) & (lengths == counts)

    def logged(rows: Array | slice) -> Array | None:
        return None if steps.rewards is None else steps.rewards[rows]

    def info(rows: Array | slice) -> dict[str, Array]:
        return {key: values[rows] for key, values in steps.info.items()}

    arrays = (v[take] for v in (steps.observations, steps.actions, steps.successors, done))
    state, action, successor, done = arrays
    bounds = bounds_of(counts[used])
    episodes = Episodes(
        state, action, successor, done, bounds, logged(take), why[used], info=info(take)
    )
    last, ended = found.lacks_next, found.lacks_next[found.ends]
    last_steps = LastSteps(
        np.where(used, np.cumsum(used) - 1, -1)[ended],
        steps.observations[last],
        steps.actions[last],
        logged(last),
        why[ended],
        source_rows[last],
        info(last),
    )
    names = steps.observation_names, steps.action_names
    return Recording(episodes, lengths[used], source_rows[take], *names, last_steps or None)


def _typed(steps: Steps) -> Steps:
    arrays = steps.arrays
    for name in arrays.keys() & {"observations", "actions", "next_observations"}:
        arrays[name] = _vectors(arrays[name])
    for name in arrays.keys() & {*FLAGS, "rewards"}:
        arrays[name] = arrays[name].ravel().astype(bool if name in FLAGS else np.float64)
    if (following := arrays.get("next_observations")) is not None:
        state = arrays["observations"]
        if following.dtype != state.dtype:
            state, following = (
                _vectors(each.astype(np.result_type(state, following)))
                for each in (state, following)
            )
        arrays |= {"observations": state, "next_observations": following.reshape(state.shape)}
    return steps.with_arrays(arrays)


def _vectors(values: Array) -> Array:
    """One column of integers is a discrete value; all else has a column axis."""
    if values.dtype.kind in "biu" and values[0].size == 1:
        return values.ravel().astype(np.int64)
    if values.dtype.kind in "iu":
        return values.astype(np.uint8 if values.dtype == np.uint8 else np.int64, copy=False)
    wide = values.dtype.itemsize >= 8
    values = values.astype(np.float64 if wide else np.float32, copy=False)
    return values[:, None] if values.ndim == 1 else values
