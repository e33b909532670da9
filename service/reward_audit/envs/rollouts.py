"""Whole episodes of a policy, in any dynamics."""

from collections.abc import Callable, Mapping
from contextlib import closing

import numpy as np

from reward_audit.core.transitions import Array, Episodes, bounds_of, joined_info
from reward_audit.envs.dynamics import Actor, Dynamics, Step


def run_episodes(
    start: Callable[[Array], Array],
    step: Callable[[Array, Array], Step],
    actor: Actor,
    count: int,
    time_limit: int,
    num_envs: int = 1,
) -> Episodes:
    """Run `count` episodes, `num_envs` at a time, until each ends or reaches `time_limit`.

    `start` takes the numbers of some episodes, begins them in the environments 0, 1, ..., and gives
    their first states. `step` is that of an `EpisodeBatch`.
    """
    rows: list[tuple[Array, ...]] = []
    infos: list[tuple[Mapping[str, Array], int]] = []
    for first in range(0, count, num_envs):
        env_ids = np.arange(min(num_envs, count - first))
        states = start(first + env_ids)
        for time in range(time_limit):
            episodes = first + env_ids
            actions = actor(states, episodes, time)
            found = step(env_ids, actions)
            rows.append((episodes, states, actions, found.next_state, found.done, found.reward))
            infos.append((found.info, len(env_ids)))
            going = ~(found.done | found.truncated)
            env_ids, states = env_ids[going], found.next_state[going]
            if not len(env_ids):
                break
    episode, *columns = map(np.concatenate, zip(*rows, strict=True))
    order = np.argsort(episode, kind="stable")
    state, action, successor, done, reward = (values[order] for values in columns)
    info = {key: values[order] for key, values in joined_info(infos).items()}
    bounds = bounds_of(np.bincount(episode))
    return Episodes(state, action, successor, done, bounds, reward, info=info)


def rollout(dynamics: Dynamics, actor: Actor, seeds: Array, steps: int | None = None) -> Episodes:
    """Run an episode from each seed, in their order, cut at `steps` or the time limit."""
    time_limit = min(steps or dynamics.time_limit, dynamics.time_limit)
    num_envs = min(len(seeds), dynamics.max_batch)
    with closing(dynamics.batch(num_envs)) as batch:

        def start(episodes: Array) -> Array:
            # All are reset, also the spare ones: a vector environment cannot reset only some.
            states = batch.reset(np.arange(num_envs), np.resize(seeds[episodes], num_envs))
            return states[: len(episodes)]

        return run_episodes(start, batch.step, actor, len(seeds), time_limit, num_envs)


def rollout_each(
    dynamics: Dynamics, actor: Actor, policies: int, seeds: Array, steps: int | None = None
) -> list[Episodes]:
    """Run several policies from the same seeds. `actor` is told each row's policy."""

    def act(states: Array, episodes: Array, time: int) -> Array:
        return actor(states, episodes // len(seeds), time)

    episodes = rollout(dynamics, act, np.tile(seeds, policies), steps)
    return [episodes.select(own) for own in np.arange(episodes.count).reshape(policies, -1)]
