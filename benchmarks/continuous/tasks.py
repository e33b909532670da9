"""The six tasks: their own rewards as weighted terms of a transition, and their datasets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from reward_audit.core.transitions import Episodes, bounds_of

GAMMA = 0.99
RECORDED_STEPS = 30_000
KEYS = "observations", "actions", "next_observations", "rewards", "terminals", "timeouts"


class Step(NamedTuple):
    state: Tensor
    action: Tensor
    next_state: Tensor
    done: Tensor


Term = Callable[[Step], Tensor]


@dataclass(frozen=True)
class Task:
    """`unit` is about what good behaviour gains in a step over doing nothing."""

    name: str
    env: str
    unit: float
    terms: dict[str, tuple[float, Term]]
    options: dict[str, bool] = field(default_factory=dict)

    def reward(self, *extra: Term, **weights: float) -> Term:
        """The task's own reward, with some weights replaced and `extra` terms added."""
        if unknown := set(weights) - set(self.terms):
            raise KeyError(f"{self.env} has the terms {list(self.terms)}, not {unknown}.")

        def total(x: Step) -> Tensor:
            own = [weights.get(name, w) * term(x) for name, (w, term) in self.terms.items()]
            return sum(own + [term(x) for term in extra])

        return total


def torque(x: Step) -> Tensor:
    return x.action.square().sum(1)


def alive(x: Step) -> Tensor:
    return 1 - x.done


def speed(column: int) -> Term:
    """The mean over the step. The robots pay for distance moved, which they do not observe."""
    return lambda x: (x.state[:, column] + x.next_state[:, column]) / 2


def angle(x: Step) -> Tensor:
    """How far the pendulum is from upright."""
    return x.state[:, 0].clamp(-1, 1).acos()


def _robot(name: str, env: str, column: int, cost: float, falls: bool = True, **options) -> Task:
    terms = {"speed": (1.0, speed(column)), "torque": (-cost, torque)}
    return Task(name, env, 3.0, terms | ({"alive": (1.0, alive)} if falls else {}), options)


HOPPER = _robot("hopper", "Hopper-v5", 5, 0.001)
WALKER = _robot("walker2d", "Walker2d-v5", 8, 0.001)
CHEETAH = _robot("halfcheetah", "HalfCheetah-v5", 8, 0.1, falls=False)
ANT = _robot("ant", "Ant-v5", 13, 0.5, include_cfrc_ext_in_observation=False)
PENDULUM = Task(
    "pendulum",
    "Pendulum-v1",
    5.0,
    {
        "angle": (-1.0, lambda x: angle(x).square()),
        "spin": (-0.1, lambda x: x.state[:, 2].square()),
        "torque": (-0.001, torque),
    },
)
CAR = Task(
    "mountaincar_continuous",
    "MountainCarContinuous-v0",
    0.4,
    {"goal": (100.0, lambda x: x.done), "torque": (-0.1, torque)},
)
TASKS = {task.name: task for task in (PENDULUM, CAR, CHEETAH, HOPPER, WALKER, ANT)}


def record_car(seed: int = 0) -> dict[str, np.ndarray]:
    """Pushes the way the car is moving, with a force and a noise drawn for each episode."""
    env, rng, steps = gym.make(CAR.env), np.random.default_rng(seed), []
    while len(steps) < RECORDED_STEPS:
        force, noise = rng.uniform(-0.1, 1.1), rng.uniform(0.1, 0.8)
        state, over = env.reset(seed=int(rng.integers(2**31)))[0], False
        while not over:
            action = rng.normal(force * np.sign(state[1]), noise, 1).clip(-1, 1).astype(np.float32)
            following, paid, terminated, truncated, _ = env.step(action)
            steps.append((state, action, following, paid, terminated, truncated and not terminated))
            state, over = following, terminated or truncated
    return dict(zip(KEYS, map(np.array, zip(*steps, strict=True)), strict=True))


def episodes_of(arrays: dict[str, np.ndarray]) -> Episodes:
    state, action, next_state, logged, done, timeouts = (arrays[key] for key in KEYS)
    lengths = np.diff(np.flatnonzero(done | timeouts), prepend=-1)
    return Episodes(state, action, next_state, done, bounds_of(lengths), logged)


def steps_of(data: Episodes) -> Step:
    return Step(*(torch.as_tensor(values, dtype=torch.float32) for values in data.arrays))


def best_episodes(data: Episodes, share: float) -> np.ndarray:
    returns = np.bincount(data.episode, data.logged)
    return np.argsort(-returns)[: max(2, round(share * data.count))]
