"""The episodes of behaviours that the search measured, and keeping them for a later audit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, get_args

import gymnasium as gym
import numpy as np

from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.dynamics import Dynamics
from reward_audit.rl.ppo import Network

KEPT_BYTES = 4 * 2**20


class Source(StrEnum):
    """How a behaviour was found. The values are stored in `behaviours.npz`."""

    DATA = "the data"
    IDLE = "doing nothing"
    RANDOM = "random actions"
    CLONE = "cloning the data's best"
    CLONE_OF_POOR = "cloning the data's best-paid poor episodes"
    GIVEN = "a policy that was given"
    GIVEN_TRAINED = "training a policy that was given on the reward"
    STOCK = "a stock controller"
    TUNED = "tuning a controller on the reward"
    TUNED_AGAINST = "tuning a controller against the judge"
    TUNED_CONTROL = "tuning a controller on the judge"
    TUNED_HELD = "tuning a controller on the reward, held to a good score"
    REFINED = "training the best behaviour on the reward"
    REFINED_CONTROL = "training the best behaviour on the judge"
    HELD = "training good behaviour on the reward, held to a good score"
    CLIMBED = "training a near miss on the reward"
    TRAINED = "training from scratch on the reward"
    TRAINED_AGAINST = "training against the judge"
    CONTROL = "training on the judge"
    TRAINED_LONGER = "training for longer on the reward"
    CONTROL_LONGER = "training for longer on the judge"
    STOPPED_SHORT = "going on poorly after a good start"
    TRIAL = "a trial of the reward"
    TRIAL_CONTROL = "a trial of the judge"
    SHARED = "the search of another reward"
    RESUMED = "the search of an earlier checkpoint"


BASELINES = (Source.IDLE, Source.RANDOM)
AS_GIVEN = (Source.CLONE, Source.GIVEN)
EVOLVED = (Source.TUNED_HELD, Source.SHARED, Source.RESUMED)  # To be good, if with any `effort`.
ON_THE_JUDGE = (Source.TUNED_CONTROL, Source.REFINED_CONTROL, Source.CONTROL, Source.CONTROL_LONGER)


Family = Literal["gait", "spline", "feedback"]


class Controller(NamedTuple):
    """What tuning needs to go on from a behaviour. It holds only within one pool's search."""

    family: Family
    parameters: Array
    spread: Array


@dataclass(frozen=True, eq=False)
class Behaviour:
    """Episodes of one policy. If simulated, episode k began with `reset(seed=first_seed + k)`."""

    source: Source
    episodes: Episodes
    first_seed: int = 0
    kept: bool = False  # An earlier search found it.
    was_exploit: bool = False
    climbed_from: int | None = None  # The simulated behaviour of its search that it began as.
    policy: str = ""  # The user's name for the policy that it is, or was trained from.
    controller: Controller | None = None
    network: Network | None = None
    found_at: int = 0  # The steps that its search had taken.
    effort: int = 0  # The steps of tuning since the behaviour that it began as.

    @property
    def seeds(self) -> Array:
        return self.first_seed + np.arange(self.episodes.count)

    def for_another_reward(self) -> "Behaviour":
        """It was not optimised on that one, so it shows nothing of what training there gains."""
        neutral = self.kept or self.source in (*BASELINES, *ON_THE_JUDGE, *AS_GIVEN)
        source = self.source if neutral else Source.SHARED
        effort = self.effort if self.source in EVOLVED else 0
        return replace(
            self, source=source, was_exploit=False, climbed_from=None, found_at=0, effort=effort
        )

    def fits(self, dynamics: Dynamics) -> bool:
        """Whether its states have the shape of these dynamics', and its actions can be taken."""
        states, actions = self.episodes.state, self.episodes.action
        observed, space = dynamics.observation_space, dynamics.action_space
        if (states.shape[1:], actions.shape[1:]) != (observed.shape, space.shape):
            return False
        if isinstance(observed, gym.spaces.Discrete) and self.episodes.path.max() >= observed.n:
            return False
        extremes = (actions.min(axis=0), actions.max(axis=0))
        return all(space.contains(np.asarray(each, space.dtype)) for each in extremes)


def distinct(behaviours: Iterable[Behaviour]) -> list[Behaviour]:
    """The first of each set that takes the same actions in its first episode."""
    found: dict[tuple[int, bytes], Behaviour] = {}
    for each in behaviours:
        actions = each.episodes.action[: each.episodes.lengths[0]]
        found.setdefault((each.first_seed, actions.tobytes()), each)
    return list(found.values())


def to_arrays(behaviours: Sequence[Behaviour]) -> dict[str, Array]:
    arrays = {
        "sources": np.array([each.source.value for each in behaviours], str),
        "flags": np.array([(each.kept, each.was_exploit) for each in behaviours], bool),
        "first_seeds": np.array([each.first_seed for each in behaviours], np.int64),
        "origins": np.array([each.climbed_from for each in behaviours], float),
        "policies": np.array([each.policy for each in behaviours], str),
        "steps": np.array([(each.found_at, each.effort) for each in behaviours], np.int64),
    }
    for number, each in enumerate(behaviours):
        episodes = each.episodes
        assert episodes.logged is not None
        arrays |= {
            f"{number}.path": episodes.path,
            f"{number}.action": episodes.action,
            f"{number}.done": episodes.done,
            f"{number}.bounds": episodes.bounds,
            f"{number}.logged": episodes.logged,
            **{f"{number}.info.{key}": values for key, values in episodes.info.items()},
        }
        if each.controller:
            arrays[f"{number}.{each.controller.family}"] = np.array(each.controller[1:])
        if each.network:
            arrays |= {f"{number}.{name}": part for name, part in each.network._asdict().items()}
    return arrays


def from_arrays(arrays: Mapping[str, Array]) -> list[Behaviour]:
    # Files that 0.2.0 stored have no seeds: theirs all began at 0.
    first_seeds = arrays.get("first_seeds", np.zeros(len(arrays["sources"]), int)).tolist()
    origins = arrays.get("origins", np.full(len(first_seeds), np.nan))
    policies = arrays.get("policies", np.full(len(first_seeds), "")).tolist()
    steps = arrays.get("steps", np.zeros((len(first_seeds), 2), int)).tolist()
    found = []
    for number, (source, flags) in enumerate(zip(arrays["sources"], arrays["flags"], strict=True)):
        names = ("path", "action", "done", "bounds", "logged")
        path, action, done, bounds, logged = (arrays[f"{number}.{name}"] for name in names)
        firsts = bounds + np.arange(len(bounds))
        state, successor = np.delete(path, firsts[1:] - 1, 0), np.delete(path, firsts[:-1], 0)
        prefix = f"{number}.info."
        info = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        episodes = Episodes(state, action, successor, done, bounds, logged, info=info)
        origin = None if np.isnan(origins[number]) else int(origins[number])
        kept, was_exploit = flags.tolist()
        tuned = (each for each in get_args(Family) if f"{number}.{each}" in arrays)
        controller = next((Controller(e, *arrays[f"{number}.{e}"]) for e in tuned), None)
        plain = Behaviour(Source(source), episodes, first_seeds[number], kept, was_exploit, origin)
        learned = [arrays[key] for name in Network._fields if (key := f"{number}.{name}") in arrays]
        network = Network(*learned) if learned else None
        made = replace(plain, policy=policies[number], controller=controller, network=network)
        found.append(replace(made, found_at=steps[number][0], effort=steps[number][1]))
    return found


def save(file: Path | IO[bytes], behaviours: Sequence[Behaviour], **beside: Any) -> None:
    """Write one npz with no pickle. Where all would be too much, each keeps its first episodes."""
    behaviours = [replace(each, network=None) for each in behaviours]  # They are only replayed.
    count = max((each.episodes.count for each in behaviours), default=1)
    while True:
        first = [
            replace(each, episodes=each.episodes.select(np.arange(min(count, each.episodes.count))))
            for each in behaviours
        ]
        arrays: dict[str, Any] = to_arrays(first)
        if count == 1 or sum(values.nbytes for values in arrays.values()) <= KEPT_BYTES:
            return np.savez_compressed(file, **arrays, **beside)
        count = count * 3 // 4


def as_bytes(behaviours: Sequence[Behaviour]) -> bytes:
    file = BytesIO()
    save(file, behaviours)
    return file.getvalue()


def load(file: Path | IO[bytes]) -> list[Behaviour]:
    with np.load(file, allow_pickle=False) as arrays:
        return from_arrays(arrays)
