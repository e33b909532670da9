"""A task's pool of behaviours: what the task's own reward and every other reward pay each one."""

import io
from dataclasses import dataclass

import numpy as np

from benchmarks.continuous import rule
from benchmarks.continuous.folder import Folder, open_reward, write
from benchmarks.continuous.tasks import GAMMA, Task
from reward_audit.core.transitions import Array
from reward_audit.envs.dynamics import Actor
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator

# Long enough for shaping to cancel (γ⁶⁰⁰ is 0.002), so Pendulum is run past its time limit.
PAID_STEPS = 600
FIRST_SEED = 2**31  # No training or search draws a seed this large.


@dataclass(frozen=True, eq=False)
class Measured:
    """Mean returns of each behaviour. `paid` is (behaviours, rewards); `steps` is what it cost."""

    names: Array
    whole: Array
    discounted: Array
    paid: Array
    steps: Array

    @classmethod
    def joined(cls, parts: list["Measured"]) -> "Measured":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


class Pool:
    """Kept as one file for each round of behaviours. All are measured from the same starts."""

    def __init__(self, folder: Folder, task: Task, starts: int) -> None:
        self.path, self.entries = folder.pool(task), folder.entries(task.name)
        self.data = folder.episodes(task)
        self.rewards = [open_reward(folder.model(each), self.data) for each in self.entries]
        self.simulator = Simulator(task.env, task.options)
        longer = {"max_episode_steps": max(self.simulator.time_limit, PAID_STEPS)}
        self._longer = Simulator(task.env, task.options | longer)
        self._seeds = FIRST_SEED + np.arange(starts)

    def measure(self, names: list[str], actor: Actor, spent: int = 0) -> Measured:
        """`actor` is told each row's behaviour. `spent` are the steps that finding them took."""
        starts = len(self._seeds)
        played = rollout(
            self._longer,
            lambda states, episodes, time: actor(states, episodes // starts, time),
            np.tile(self._seeds, len(names)),
        )
        early = played.step < PAID_STEPS
        rows, discount = played.rows(early), GAMMA ** played.step[early]

        def mean(values: Array, among: Array) -> Array:
            return np.bincount(played.episode[among] // starts, values) / starts

        inside = played.step < self.simulator.time_limit
        return Measured(
            np.array(names),
            mean(played.logged[inside], inside),
            mean(discount * played.logged[early], early),
            np.column_stack([mean(discount * reward(rows), early) for reward in self.rewards]),
            np.array([spent + len(played)]),
        )

    def has(self, name: str) -> bool:
        return (self.path / f"{name}.npz").exists()

    def add(self, name: str, parts: list[Measured]) -> None:
        """A round that had nothing to do is kept too, so that it is not asked again."""
        file = io.BytesIO()
        np.savez(file, **(vars(Measured.joined(parts)) if parts else {}))
        write(self.path / f"{name}.npz", file.getvalue())

    def measured(self) -> Measured:
        parts = []
        for path in sorted(self.path.glob("*.npz")):
            with np.load(path) as arrays:
                parts += [Measured(**arrays)] if arrays else []
        return Measured.joined(parts)

    def best_gain(self) -> float:
        """The most discounted true return that a behaviour has over doing nothing."""
        found = self.measured()
        return float(found.discounted.max() - found.discounted[found.names == rule.NOTHING][0])

    def labels(self) -> list[rule.Label]:
        found = self.measured()
        scores = rule.Scores.of(found.names.tolist(), found.whole, found.discounted)
        return [rule.label(scores, paid) for paid in found.paid.T]
