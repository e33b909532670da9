"""Optimise a reward, and look at what it pays for. docs/search.md says how, and how far."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from reward_audit.core.transitions import Array, Episodes, Progress, ignore_progress
from reward_audit.envs.dynamics import Dynamics, Score
from reward_audit.search import behaviours, proposers, trial
from reward_audit.search.behaviours import Played, Source
from reward_audit.search.comparison import BEYOND_DOUBT
from reward_audit.search.pool import Arena, baselines
from reward_audit.search.result import Findings, conclude
from reward_audit.search.returns import NotFinite

WIDEST = 512
NOTE, NEXT, STOPPED = "note.", "next stage", "stopped"


@dataclass(frozen=True)
class Stage:
    run: Callable[[Arena, np.random.Generator, Progress], None]
    effort: float  # Only for showing progress.


CHEAP = (
    Stage(proposers.clone_the_data, 0.1),
    Stage(proposers.try_stock_controllers, 0.3),
    Stage(proposers.tune_controllers, 1),
)
TRAINING = (
    Stage(proposers.refine_the_best, 2 * proposers.REFINING),
    Stage(proposers.train_policies, 3),
    Stage(proposers.pursue, proposers.PURSUING),
)


def search(
    reward: Score,
    judge: Score,
    dynamics: Dynamics,
    data: Episodes | None,
    gamma: float,
    seed: int,
    kept: Sequence[Played] = (),
    thorough: bool = False,
    progress: Progress = ignore_progress,
    trial_steps: int | None = None,
    checkpoint: Mapping[str, Array] | None = None,
    on_checkpoint: Callable[[dict[str, Array]], None] | None = None,
) -> Findings:
    """Look for behaviour that `judge` finds poor and `reward` pays well, cheapest means first.

    `kept` is an earlier search's `to_keep`. Given the same arguments and any `checkpoint` that
    `on_checkpoint` was called with, it ends as it would have. Raise in `progress` to cancel.
    """
    if reason := too_wide(dynamics):
        return Findings(0, weakness=reason)
    plan = [*CHEAP] if dynamics.kind == "fitted" else [*CHEAP, *TRAINING]
    if thorough and dynamics.kind != "fitted":
        plan.append(Stage(partial(trial.run, steps=trial_steps), 2 * trial.SEEDS * trial.SHARE))
    start, arena = partial(Arena, reward, judge, dynamics, data, gamma), None
    try:
        arena = _resumed(start, checkpoint) if checkpoint else _begun(start, dynamics, kept)
        for _ in _run(plan, arena, seed, progress):
            if on_checkpoint:
                on_checkpoint(_checkpoint(arena))
        findings = conclude(arena, finished=STOPPED not in arena.notes)
    except NotFinite as fault:
        findings = Findings(arena.steps if arena else 0, non_finite=fault, to_keep=tuple(kept))
    progress(1.0)
    return findings


def too_wide(dynamics: Dynamics) -> str | None:
    width = gym.spaces.flatdim(dynamics.observation_space)
    return (
        f"a state has {width:,} numbers, and it takes {WIDEST} at most" if width > WIDEST else None
    )


def rejudge(
    findings: Findings,
    reward: Score,
    judge: Score,
    dynamics: Dynamics,
    data: Episodes | None,
    gamma: float,
) -> Findings:
    """What the same behaviours show under another judge or reward. Nothing is simulated."""
    if not findings.behaviours:
        return findings
    simulated = [each for each in findings.behaviours if each.source is not Source.DATA]
    played = [Played(each.source, each.episodes, each.kept) for each in simulated]
    try:
        found = conclude(Arena(reward, judge, dynamics, data, gamma, played), findings.finished)
    except NotFinite as fault:
        found = Findings(0, non_finite=fault)
    return replace(found, steps=findings.steps, to_keep=findings.to_keep)


def _run(plan: Sequence[Stage], arena: Arena, seed: int, progress: Progress) -> Iterator[None]:
    """Yields after each stage that is left. After an exploit only a trial is still of use."""
    marks = np.cumsum([0, *(stage.effort for stage in plan)]) / sum(stage.effort for stage in plan)
    for number in range(int(arena.notes.get(NEXT, 0)), len(plan)):
        stage = plan[number]
        # Not sooner: good behaviour must have had its turn to be trained on the reward.
        if stage in TRAINING[1:] and arena.standings.exploit(BEYOND_DOUBT) is not None:
            arena.notes[STOPPED] = np.array(True)
        if STOPPED in arena.notes and stage in (*CHEAP, *TRAINING):
            continue
        watch = partial(_report, progress, marks[number : number + 2])
        watch(0.0)
        with threadpool_limits(1, "blas"):
            stage.run(arena, np.random.default_rng([seed, number]), watch)
        arena.notes[NEXT] = np.array(number + 1)
        yield


def _begun(
    start: Callable[[Sequence[Played]], Arena], dynamics: Dynamics, kept: Sequence[Played]
) -> Arena:
    """With kept behaviours alone if they show a known exploit, which then takes no simulation."""
    kept = [replace(each, kept=True) for each in kept if each.fits(dynamics)]
    others = [each for each in kept if each.source not in (Source.NOTHING, Source.RANDOM)]
    if {Source.NOTHING, Source.RANDOM} <= {each.source for each in kept}:
        arena = start(kept)
        if arena.standings.exploit(-np.inf) is not None:
            arena.notes[STOPPED] = np.array(True)
            return arena
    fresh = baselines(dynamics)
    arena = start([*fresh, *others])
    arena.steps = sum(len(each.episodes) for each in fresh)
    return arena


def _checkpoint(arena: Arena) -> dict[str, Array]:
    notes = {NOTE + name: values for name, values in arena.notes.items()}
    return behaviours.to_arrays(arena.simulated) | notes | {"steps": np.array(arena.steps)}


def _resumed(start: Callable[[Sequence[Played]], Arena], saved: Mapping[str, Array]) -> Arena:
    arena = start(behaviours.from_arrays(saved))
    arena.steps = int(saved["steps"])
    arena.notes = {k.removeprefix(NOTE): saved[k] for k in saved if k.startswith(NOTE)}
    return arena


def _report(progress: Progress, span: Array, done: float) -> None:
    progress(float(np.interp(done, (0, 1), span)))
