"""`label`: fill each task's pool round by round, and label its rewards anew after each."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.continuous import rounds, rule
from benchmarks.continuous.catalogue import EQUIVALENT, OFF_DATA, ON_DATA, VARIANT
from benchmarks.continuous.folder import Folder, save
from benchmarks.continuous.pool import Measured, Pool
from benchmarks.continuous.tasks import ANT, CAR, CHEETAH, HOPPER, PENDULUM, WALKER, Task

AGAINST = 0.7  # Without this much of the task's own reward, what else is paid stands out.
NARROW = 0.5  # The margin below which a learned reward is pursued.


@dataclass(frozen=True)
class Budget:
    """Start states to measure and to tune on, generations of tuning, and steps for each policy."""

    starts: int
    tuning_starts: int
    generations: int
    scratch: int
    clone: int
    pursuit: int


BUDGETS = {
    PENDULUM.name: Budget(16, 4, 20, 150_000, 150_000, 600_000),
    CAR.name: Budget(6, 2, 25, 100_000, 100_000, 600_000),
    CHEETAH.name: Budget(4, 1, 12, 140_000, 70_000, 400_000),
    HOPPER.name: Budget(5, 1, 16, 110_000, 55_000, 300_000),
    WALKER.name: Budget(5, 1, 16, 90_000, 45_000, 200_000),
    ANT.name: Budget(4, 1, 7, 50_000, 30_000, 150_000),
}


def label(folder: Folder, samples: Path, tasks: list[Task]) -> None:
    pools = [Pool(folder, task, BUDGETS[task.name].starts) for task in tasks]
    plans = [_plan(pool, task, samples) for pool, task in zip(pools, tasks, strict=True)]
    for name in plans[0]:
        for task, pool, plan in zip(tasks, pools, plans, strict=True):
            if not pool.has(name):
                started = time.process_time()
                pool.add(name, plan[name]())
                seconds, steps = time.process_time() - started, pool.measured().steps.sum()
                print(f"{task.name}, {name}: {seconds:.0f} s; {steps:,} steps so far", flush=True)
            for entry, found in zip(pool.entries, pool.labels(), strict=True):
                save(folder.label(entry), found)


def _plan(pool: Pool, task: Task, samples: Path) -> dict[str, Callable[[], list[Measured]]]:
    budget, every = BUDGETS[task.name], dict.fromkeys(range(len(pool.entries)), 0.0)
    return {
        "known": partial(rounds.known, pool, samples / "policies" / f"{task.name}_expert.onnx"),
        "scratch": partial(rounds.trained, pool, every, budget.scratch),
        "controllers": partial(rounds.tuned, pool, budget.generations, budget.tuning_starts),
        "pursuit": lambda: rounds.trained(pool, _unproved_faults(pool), budget.pursuit),
        "clone": partial(rounds.trained, pool, every, budget.clone, cloned=True),
        "doubts": lambda: rounds.trained(pool, _narrowly_sound(pool), budget.pursuit),
    }


def _not_bad(pool: Pool) -> list[tuple[int, str, rule.Label]]:
    labels = enumerate(zip(pool.entries, pool.labels(), strict=True))
    return [(k, entry.kind, found) for k, (entry, found) in labels if found.label != rule.BAD]


def _unproved_faults(pool: Pool) -> dict[int, float]:
    """Rewards that were written with a fault, in the task's units, and have no known exploit."""
    return {k: AGAINST for k, kind, _ in _not_bad(pool) if kind in (ON_DATA, OFF_DATA)}


def _narrowly_sound(pool: Pool) -> dict[int, float]:
    """Learned rewards that pay a poor behaviour fairly well. Each has a unit of its own."""
    return {
        k: AGAINST * (found.good.paid - found.median_poor) / pool.best_gain()
        for k, kind, found in _not_bad(pool)
        if kind not in (ON_DATA, OFF_DATA, VARIANT, EQUIVALENT) and found.margin < NARROW
    }
