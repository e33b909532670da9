"""Weights for selected features: from background trajectories, then by the simulator loop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from reward_audit.core.demonstrations.maxent import (
    FeatureSpace,
    ascend,
    ending_constant,
    fit_to_background,
)
from reward_audit.core.formulas.features import Feature, WeightedSum
from reward_audit.core.transitions import Array, Batch, Episodes, Progress, Reward, columns
from reward_audit.simulation.learner import Learner, LearnerSettings
from reward_audit.simulation.sac import SacLearner
from reward_audit.simulation.simulator import Simulator

RANDOM_STEPS = 10_000
RECENT_STATES = 10_000


@dataclass(frozen=True)
class LoopSettings:
    learner: LearnerSettings
    budget: int
    epochs: int = 50
    rate: float = 0.05
    decay: float = 0.99


@dataclass(frozen=True, eq=False)
class Epoch:
    """The loop's state after an epoch: `checkpoint` is all that it needs to go on from there."""

    number: int
    reward: WeightedSum
    gap: float
    checkpoint: dict[str, Array]


class Weights:
    """Learns the weights of `features`, starting from those that the background gives."""

    def __init__(
        self,
        features: tuple[Feature, ...],
        demonstrations: Episodes,
        background: Episodes,
        window: int,
        device: torch.device,
    ) -> None:
        self._space = FeatureSpace.over(features, demonstrations, background)
        self._theta = fit_to_background(self._space, demonstrations, background, window, device)
        self._behaviours = [self._space(data.state) for data in (demonstrations, background)]
        self._can_end = bool(demonstrations.terminated.any() or background.terminated.any())
        self._ending_is_success = demonstrations.terminated.sum() > demonstrations.count / 2 and (
            not background.terminated.any()
            or demonstrations.lengths.mean() < background.lengths.mean()
        )

    def reward(self) -> WeightedSum:
        theta = self._theta / max(float(np.linalg.norm(self._theta)), 1e-12)
        if not self._can_end:
            return self._space.reward(theta)
        paid = [values @ theta for values in self._behaviours]
        return self._space.reward(theta, ending_constant(paid, self._ending_is_success))

    def improve(
        self,
        simulator: Simulator,
        settings: LoopSettings,
        progress: Progress,
        checkpoint: dict[str, Array] | None = None,
    ) -> Iterator[Epoch]:
        """Each epoch trains the policy on, then moves the weights toward what it lacks."""
        sac = settings.learner.algorithm == "sac"
        learner = (SacLearner if sac else Learner)(simulator, settings.learner)
        shown, background = self._behaviours
        first = 0
        if checkpoint is not None:
            learner.restore(checkpoint)
            self._theta, first = checkpoint["theta"], int(checkpoint["epochs"])
            self._behaviours = [shown, background, checkpoint["recent"]]
        for epoch in range(first, settings.epochs):
            visited: list[Batch] = []
            learner.train(
                [of_states(self.reward())],
                settings.budget // settings.epochs,
                lambda done: progress((epoch + done) / settings.epochs),  # noqa: B023
                visited.append,
            )
            values = self._space(np.concatenate([batch.state for batch in visited]))
            gap = shown.mean(axis=0) - values.mean(axis=0)
            self._theta = ascend(self._theta, gap, settings.rate * settings.decay**epoch)
            recent = values[-RECENT_STATES:]
            self._behaviours = [shown, background, recent]
            saved = {"theta": self._theta, "epochs": np.array(epoch + 1), "recent": recent}
            yield Epoch(
                epoch + 1, self.reward(), float(np.linalg.norm(gap)), saved | learner.snapshot()
            )


def of_states(reward: WeightedSum) -> Reward:
    return lambda batch: reward(columns(batch.state))
