"""Open a job's inputs."""

from pathlib import Path

import numpy as np

from reward_audit.audits.task import Task
from reward_audit.core.transitions import Ending, Episodes
from reward_audit.inputs.simulator import Simulator
from reward_audit.inputs.trajectories.recording import Recording
from reward_audit_client.resources.common import EnvOptions
from reward_audit_client.resources.uploads import Counts


def recording(task: Task, role: str) -> Recording | None:
    return Recording.load(Path(task.folder, role)) if role in task.inputs else None


def simulator(env: str | None, options: EnvOptions, data: Recording | None) -> Simulator | None:
    if env is None:
        return None
    return Simulator(env, options).with_width(data.episodes.state[0].size if data else None)


def matched(data: Recording, simulator: Simulator | None, what: str) -> Recording:
    """The recording in the environment's types, with endings that its time limit settles."""
    if simulator is None:
        return data
    data = data.with_episodes(simulator.conformed(data.episodes))
    simulator.require_match(data.episodes, what)
    return data.with_time_limit(simulator.time_limit)


def counts(data: Episodes) -> Counts:
    return Counts(
        transitions=len(data),
        episodes=data.count,
        terminals=int(data.terminated.sum()),
        unknown_endings=int(np.sum(data.endings == Ending.UNKNOWN)),
    )
