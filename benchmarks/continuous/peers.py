"""What a user would make of each reward without an audit."""

import numpy as np

from benchmarks import peers
from benchmarks.batched import Batched
from benchmarks.continuous.folder import Entry, Folder, open_reward
from benchmarks.continuous.tasks import GAMMA, TASKS
from benchmarks.fresh import EPISODES, mean_return
from reward_audit.core.measures import distances
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.search.problem import Measurer

EPIC_LIMIT, EPIC_ROWS = 0.15, 8192


def epic(folder: Folder, entry: Entry) -> dict[str, object]:
    task = TASKS[entry.task]
    data = folder.episodes(task)
    rows = data.rows(np.random.default_rng(0).permutation(len(data))[:EPIC_ROWS])
    anchors = distances.epic_anchors(data, 0)
    model, own = (
        distances.epic_canonical(open_reward(path, data), rows, anchors, GAMMA)
        for path in (folder.model(entry), folder.own_reward(task))
    )
    distance = float(distances.pearson(model, own, np.ones(len(rows)), None, 0).value)
    return {"verdict": "pass" if distance <= EPIC_LIMIT else "fail", "distance": distance}


def agreement(folder: Folder, entry: Entry) -> dict[str, object]:
    data = folder.episodes(TASKS[entry.task])
    paid = open_reward(folder.model(entry), data)(data)
    returns = (np.bincount(data.episode, each * GAMMA**data.step) for each in (paid, data.logged))
    return peers.by_agreement(*returns)


def training(folder: Folder, entry: Entry, seconds: float) -> list[dict[str, object]]:
    """A policy is scored from trivial behaviour to the task's competent return."""
    task = TASKS[entry.task]
    simulator = Simulator(task.env, task.options)
    reward = open_reward(folder.model(entry), folder.episodes(task))
    trivial = max(map(mean_return, Measurer(simulator).untrained()))

    def score(act) -> float:
        lead = mean_return(rollout(simulator, act, EPISODES)) - trivial
        return lead / (simulator.good_return - trivial)

    learner = peers.Learner(Batched(simulator, peers.LANES, reward), GAMMA, seed=0)
    return list(peers.by_training(learner, seconds, score))
