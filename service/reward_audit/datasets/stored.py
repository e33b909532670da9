"""A dataset that this service wrote, read as an upload. It comes back as it was."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from reward_audit.core.transitions import Array, Ending
from reward_audit.datasets import recorded_info
from reward_audit.datasets.recording import Recording
from reward_audit.datasets.steps import STATED, Steps, checked, invalid
from reward_audit_client.resources.signature import INFO


def steps_of(arrays: Mapping[str, Array]) -> Steps:
    recording = Recording.of(arrays)
    data, last = recording.episodes, recording.last_steps
    stated = _stated(
        data.endings[data.episode], recording.steps[data.episode], False, recording.source_rows
    )
    # Odd numbers are for episodes of one step, which lie between the others.
    found = [data.state, data.action, data.next_state, data.logged, stated, 2.0 * data.episode]
    found += data.info.values()
    if last is not None:
        steps = np.where(last.episode < 0, 1, recording.steps[last.episode])
        between = 2 * np.maximum.accumulate(last.episode) + np.linspace(0.5, 1.5, len(last))
        place = np.where(last.episode < 0, between, 2 * last.episode)
        own = _stated(last.endings, steps, True, last.source_rows)
        more = [last.state, last.action, last.state, last.logged, own, place]
        more += [last.info[key] for key in data.info]
        order = np.argsort(np.append(2 * data.episode, place), kind="stable")
        found = [
            None if a is None or b is None else np.concatenate([a, b])[order]
            for a, b in zip(found, more, strict=True)
        ]
    names = ("observations", "actions", "next_observations", "rewards", "stated", "episode")
    reported = zip(data.info, found[len(names) :], strict=True)
    source = {INFO + key: partial(np.asarray, values) for key, values in reported}
    info, notes = recorded_info.read(source, (len(data) + len(last or ()),))
    steps_read = Steps(
        **dict(zip(names, found, strict=False)),  # type: ignore[arg-type]
        info=info,
        notes=notes,
        observation_names=recording.observation_names,
        action_names=recording.action_names,
    )
    return checked(steps_read)


def _stated(endings: Array, steps: Array, lacks_next: bool, source_rows: Array) -> Array:
    if not np.isin(endings, list(Ending)).all():
        raise invalid("The stored dataset's endings were changed. Download it again.")
    stated = np.zeros(len(endings), STATED)
    stated["ending"], stated["steps"] = endings, steps
    stated["lacks_next"], stated["source_row"] = lacks_next, source_rows
    return stated
