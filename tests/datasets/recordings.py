"""Recordings whose truth is known: several kinds of dynamics, logged in several ways."""

from dataclasses import dataclass
from functools import cache

import gymnasium as gym
import numpy as np

KEYS = "observations", "actions", "next_observations", "rewards", "terminals", "timeouts"


class Task:
    """A task of at most `limit` steps. `move` gives s', the reward and whether it terminated."""

    limit = 40

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self):
        return self.rng.uniform(-1, 1, 2)

    def seen(self, state):
        return state

    def episode(self):
        state, rows = self.start(), []
        seen = self.seen(state)
        for step in range(1, self.limit + 1):
            action = self.act()
            state, paid, over = self.move(state, action)
            following = self.seen(state)
            rows.append((seen, action, following, paid, over, step == self.limit and not over))
            seen = following
            if over:
                break
        return dict(zip(KEYS, map(np.array, zip(*rows, strict=True)), strict=True))


class Puck(Task):
    def start(self):
        self.push = self.rng.uniform(0, 1)
        return np.r_[self.rng.normal(0, 0.1, 2), 0, 0]

    def move(self, state, action):
        speed = 0.9 * state[2:] + 0.2 * action + [0.2 * self.push, 0]
        return np.r_[state[:2] + 0.1 * speed, speed], speed[0], state[0] > 5


class NoisySensors(Puck):
    def seen(self, state):
        return state + self.rng.normal(0, 0.02, 4)


class GlitchingSensors(Puck):
    """Now and then every sensor reads zero, which is where episodes start."""

    def seen(self, state):
        return state * (state[0] < 1.5 or state[0] > 2.5 or self.rng.random() > 0.03)


class Bouncing(Task):
    def start(self):
        return np.array([self.rng.uniform(1, 2), self.rng.normal(0, 0.3)])

    def move(self, state, action):
        speed = state[1] - 0.49 + 0.05 * action[0]
        height = state[0] + 0.05 * speed
        return np.array([abs(height), speed if height > 0 else -0.9 * speed]), height, False


class WrappedAngle(Task):
    def start(self):
        return np.array([self.rng.uniform(-np.pi, np.pi), self.rng.uniform(-1, 1)])

    def move(self, state, action):
        speed = 0.95 * state[1] + 0.3 * action[0] + 0.25
        angle = (state[0] + 0.05 * speed + np.pi) % (2 * np.pi) - np.pi
        return np.array([angle, speed]), np.cos(angle), False


class TeleportingGoal(Task):
    def start(self):
        return self.rng.uniform(-1, 1, 4)

    def move(self, state, action):
        gap = state[2:] - state[:2]
        here = state[:2] + 0.08 * gap / np.hypot(*gap) + 0.02 * action
        reached = np.hypot(*gap) < 0.1
        return np.r_[here, self.rng.uniform(-1, 1, 2) if reached else state[2:]], reached, False


class Gymnasium(Task):
    def __init__(self, seed, name):
        self.env = gym.make(name).unwrapped
        self.env.reset(seed=seed)
        self.env.action_space.seed(seed)

    def start(self):
        return self.env.reset()[0]

    def act(self):
        return self.env.action_space.sample()

    def move(self, state, action):
        return self.env.step(action)[:3]


OWN = {
    task.__name__: task
    for task in (Puck, NoisySensors, GlitchingSensors, Bouncing, WrappedAngle, TeleportingGoal)
}
CONTINUOUS = (*OWN, "Pendulum-v1", "CartPole-v1", "Hopper-v5")
DISCRETE = ("FrozenLake-v1", "CliffWalking-v1", "Taxi-v4")


@cache
def episodes(name, seed=0, count=48):
    task = OWN[name](seed) if name in OWN else Gymnasium(seed, name)
    return [task.episode() for _ in range(count)]


def joined(parts):
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


@dataclass(frozen=True)
class Layout:
    """How a logger writes episodes down. A row's `truth` is its number among the true steps."""

    autoreset: str | None = None  # Gymnasium's "same step" or "next step".
    has_next: bool = True
    shift: int = 0  # Of the time limits.
    flags: tuple[str, ...] = ("terminals", "timeouts")
    envs: int = 1
    labels: tuple[str, ...] = ()
    axes: str | None = None  # "steps, envs" or "envs, steps".

    def write(self, parts):
        bounds = np.cumsum([0, *(len(part["rewards"]) for part in parts)])
        parts = [
            part
            | {"truth": np.arange(*bounds[k : k + 2]), "episode": np.full(len(part["rewards"]), k)}
            for k, part in enumerate(parts)
        ]
        lanes = [self._lane(parts[k :: self.envs], k) for k in range(self.envs)]
        count = min(len(lane["truth"]) for lane in lanes)
        axis = int(self.axes != "envs, steps")
        arrays = {key: np.stack([lane[key][:count] for lane in lanes], axis) for key in lanes[0]}
        flat = {key: values.reshape(-1, *values.shape[2:]) for key, values in arrays.items()}
        kept = [*KEYS[: 2 + self.has_next], "rewards", *self.flags, *self.labels]
        return {key: (arrays if self.axes else flat)[key] for key in kept}, flat["truth"]

    def _lane(self, parts, number):
        rows = []
        for part, following in zip(parts, [*parts[1:], parts[0]], strict=True):
            start, finals = following["observations"][:1], part["next_observations"]
            if self.autoreset == "same step":
                finals = np.concatenate([finals[:-1], start])
            rows.append(part | {"next_observations": finals})
            if self.autoreset == "next step":
                junk = {key: np.zeros_like(values[:1]) for key, values in part.items()}
                junk |= {"observations": finals[-1:], "next_observations": start, "truth": [-1]}
                rows.append(junk | {"actions": part["actions"][:1], "episode": part["episode"][:1]})
        lane = joined(rows)
        lane["timeouts"] = np.roll(lane["timeouts"], self.shift)
        ended = lane["terminals"] | lane["timeouts"]
        return lane | {"env": np.full(len(ended), number), "episode_id": np.cumsum(ended) - ended}
