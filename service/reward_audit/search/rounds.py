"""Revise a reward until a challenge finds nothing against it: the loop of features and repair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from reward_audit.config import PPOSettings
from reward_audit.core.transitions import Progress
from reward_audit.envs.dynamics import Dynamics, Score
from reward_audit.journal import Journal, span
from reward_audit.rl.learners import LearnerSettings
from reward_audit.rl.ppo import PPO
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.problem import Measurer

Draft = TypeVar("Draft")
History: TypeAlias = list[list[Behaviour]]  # What each round found.
# The most steps of each policy that a worker's death can lose.
PIECE = 100 * PPOSettings().batch_size
FRESH, SETTLED = "fresh.", "settled"


@dataclass(frozen=True)
class Outcome:
    found: list[Behaviour]
    settled: bool


def until_settled(
    revise: Callable[[History], Draft | None],
    challenge: Callable[[Draft, History, Progress], Outcome],
    most: int,
    journal: Journal[Any],
) -> tuple[History, bool]:
    """All that was found, and whether the last draft stood. `revise` gives None if it is stuck.

    A draft follows from the history alone, so that is all that a later try needs.
    """
    history: History = []
    while saved := journal.kept(f"round {len(history)}."):
        history.append(behaviours.from_arrays(saved))
    while len(history) < most and SETTLED not in journal.checkpoint:
        if (draft := revise(history)) is None:
            break
        # Most runs end early, so each round is shown as half of what is left.
        marks = 1 - 0.5 ** np.array([len(history), len(history) + 1])
        outcome = challenge(draft, history, span(journal.progress, *marks))
        record(outcome, history, journal)
    return history, SETTLED in journal.checkpoint


def record(outcome: Outcome, history: History, journal: Journal[Any]) -> None:
    """As the next round. One that is not settled opens the loop again."""
    journal.drop(FRESH)
    journal.drop(SETTLED)
    journal.checkpoint |= {SETTLED: np.array(True)} if outcome.settled else {}
    journal.keep_as(f"round {len(history)}.", behaviours.to_arrays(outcome.found))
    history.append(outcome.found)


def all_of(history: History) -> list[Behaviour]:
    return [played for found in history for played in found]


def train_fresh(
    dynamics: Dynamics,
    rewards: Sequence[Score],
    steps: int,
    settings: LearnerSettings,
    journal: Journal[Any],
    progress: Progress,
) -> list[Behaviour]:
    """What a policy from scratch does on each reward. All have one seed, so that they compare."""
    seeds = [settings.seed] * len(rewards)
    learner = PPO(dynamics, settings.ppo, gamma=settings.gamma, seeds=seeds)
    pieces = -(-steps // PIECE)
    rates = np.linspace(*settings.ppo.annealed_rates, pieces + 1).tolist()
    if saved := journal.kept(FRESH):
        learner.restore(saved)
    for piece in range(int(saved.get("pieces", 0)), pieces):
        watch = span(progress, piece / pieces, (piece + 1) / pieces)
        learner.train(rewards, steps // pieces, watch, rates=(rates[piece], rates[piece + 1]))
        journal.keep_as(FRESH, learner.snapshot() | {"pieces": np.array(piece + 1)})
    return Measurer(dynamics)([Source.TRAINED] * len(rewards), learner.act)
