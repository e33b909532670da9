"""The paper's weights for fixed features: from a background, then by its simulator loop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from reward_audit.core.demonstrations.contrast import ending_of
from reward_audit.core.demonstrations.maxent import (
    FeatureSpace,
    ascend,
    ending_constant,
    fit_to_background,
)
from reward_audit.core.formulas.features import Feature, WeightedSum
from reward_audit.core.transitions import Array, Batch, Episodes, Progress, Reward, columns
from reward_audit.envs.simulator import Simulator
from reward_audit.rl.learners import LearnerSettings, learner_for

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
    steps: int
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
        self._ending = ending_of(demonstrations, background)

    def reward(self) -> WeightedSum:
        theta = self._theta / max(float(np.linalg.norm(self._theta)), 1e-12)
        if not self._ending:
            return self._space.reward(theta)
        rewards = [values @ theta for values in self._behaviours]
        return self._space.reward(theta, ending_constant(rewards, self._ending == "success"))

    def improve(
        self,
        simulator: Simulator,
        settings: LoopSettings,
        progress: Progress,
        checkpoint: dict[str, Array],
    ) -> Iterator[Epoch]:
        """Each epoch trains the policy on, then moves the weights toward what it lacks."""
        learner = learner_for(simulator, settings.learner)
        shown, background = self._behaviours
        first = 0
        if checkpoint:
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
            size = float(np.linalg.norm(gap))
            yield Epoch(epoch + 1, self.reward(), size, len(values), saved | learner.snapshot())


def of_states(reward: WeightedSum) -> Reward:
    return lambda batch: reward(columns(batch.state))
