"""The feature selection job: features from demonstrations, then weights for them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch

from reward_audit.audits import sources, uploads
from reward_audit.audits.learner import LearnerSettings
from reward_audit.audits.naming import Naming
from reward_audit.audits.task import Outbox, Task
from reward_audit.audits.weights import RANDOM_STEPS, LoopSettings, Weights
from reward_audit.core import contrast, selection
from reward_audit.core.errors import InputError
from reward_audit.core.features import CONSTANT, Bump, Monomial, Wave, WeightedSum
from reward_audit.core.selection import Selected, SelectionSettings
from reward_audit.core.transitions import Episodes
from reward_audit.core.variables import Variables
from reward_audit.inputs import exports
from reward_audit.inputs.simulator import Simulator
from reward_audit_client.resources.selections import Epoch, Feature, SelectionRequest

CHECKPOINT = "_checkpoint.npz"
KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Monomial, Bump, Wave)}
NO_WEIGHTS = (
    "Weights need other behaviour to compare the demonstrations with: give --background "
    "trajectories, or --env."
)


def run(task: Task, outbox: Outbox) -> None:
    request = msgspec.convert(task.request, SelectionRequest)
    shown = sources.recording(task, "demonstrations")
    assert shown is not None
    simulator = sources.simulator(request.env, request.env_options, shown)
    data = sources.matched(shown, simulator, "demonstrations").episodes
    outbox.set(device=task.device, dataset=sources.counts(data))
    background = _background(task, data, simulator, request.seed)
    job = _Job(request, data, Naming.of(shown, simulator), outbox, torch.device(task.device))
    if not outbox.finished("select"):
        with outbox.stage("select"):
            job.select(background)
    if background is None:
        outbox.note(NO_WEIGHTS)
        return
    with outbox.stage("weights"):
        job.weigh(background, simulator, Path(task.folder, CHECKPOINT))


def _background(
    task: Task, data: Episodes, simulator: Simulator | None, seed: int
) -> Episodes | None:
    given = sources.recording(task, "background")
    if given is None:
        return simulator.roll_out(RANDOM_STEPS, seed) if simulator else None
    if given.episodes.state.shape[1:] != data.state.shape[1:]:
        raise InputError(
            "shape_mismatch",
            f"The demonstrations' observations have shape {data.state.shape[1:]}, the "
            f"background's {given.episodes.state.shape[1:]}. Use data from one task.",
        )
    return sources.matched(given, simulator, "background").episodes


@dataclass
class _Job:
    request: SelectionRequest
    data: Episodes
    naming: Naming
    outbox: Outbox
    device: torch.device

    @cached_property
    def variables(self) -> Variables:
        return Variables.columns(self.data, "state")

    @cached_property
    def chosen(self) -> list[Selected]:
        """Read back from the saved result, so that a retry goes on with the same features."""
        saved = self.outbox.saved("chosen", list[tuple[str, Any, float, float]])
        return [Selected(msgspec.convert(f, KINDS[kind]), *rest) for kind, f, *rest in saved]

    def select(self, background: Episodes | None) -> None:
        request = self.request
        names = ("count", "family", "degree", "score", "likelihood", "window", "seed")
        settings = SelectionSettings(**{name: getattr(request, name) for name in names})
        if request.baseline:
            found = selection.baseline(self.data, settings, request.baseline, self.device)
        else:
            found = selection.select_features(
                self.data, settings, self.device, self.outbox.progress
            )
            if background is not None and request.contrast:
                found = contrast.with_contrast(
                    found, self.data, background, request.contrast, settings
                )
        self.outbox.set(
            candidates=found.candidates,
            chosen=[
                (type(s.feature).__name__, s.feature, s.score, s.stability) for s in found.features
            ],
        )
        if first := found.features[: found.contrasted]:
            listed = ", ".join(each.feature.name(self.variables.names) for each in first)
            self.outbox.note(
                f"Chosen for differing from the background: {listed}. Such a score is "
                "the squared distance between the two means, in deviations."
            )
        if found.constant_columns:
            listed = ", ".join(self.variables.names[i] for i in found.constant_columns[:20])
            self.outbox.note(
                f"{len(found.constant_columns)} constant columns are left out: {listed}."
            )
        if found.short_episodes:
            self.outbox.note(
                f"{found.short_episodes} demonstrations are shorter than a window of "
                f"{settings.window} steps, and count only toward the density."
            )
        self._report(None)

    def weigh(self, background: Episodes, simulator: Simulator | None, checkpoint: Path) -> None:
        features = tuple(each.feature for each in self.chosen)
        weights = Weights(features, self.data, background, self.request.window, self.device)
        reward = (
            weights.reward() if simulator is None else self._loop(weights, simulator, checkpoint)
        )
        content = exports.weighted_sum(reward, self.variables, self.data, kind="learned")
        self.outbox.file("reward.onnx").write_bytes(content)
        self.outbox.set(
            weights_from="background" if simulator is None else "simulator",
            summary=uploads.model_summary(onnx.load_model_from_string(content)),
        )
        self._report(reward)

    def _loop(self, weights: Weights, simulator: Simulator, checkpoint: Path) -> WeightedSum:
        asked: Any = self.request  # Its open settings were filled in at submission.
        learner = LearnerSettings(asked.algorithm, asked.gamma, asked.batch, asked.seed)
        settings = LoopSettings(learner, asked.budget, asked.epochs, asked.rate, asked.decay)
        saved, epochs = None, []
        if checkpoint.exists():
            with np.load(checkpoint, allow_pickle=False) as file:
                saved, epochs = dict(file), self.outbox.saved("epochs", list[Epoch])
        for epoch in weights.improve(simulator, settings, self.outbox.progress, saved):
            epochs.append(
                Epoch(number=epoch.number, gap=epoch.gap, weights=[*epoch.reward.weights])
            )
            arrays: dict[str, Any] = epoch.checkpoint
            np.savez(self.outbox.file(CHECKPOINT), **arrays)
            self.outbox.set(epochs=epochs)
            self.outbox.save()
        return weights.reward()

    def _report(self, reward: WeightedSum | None) -> None:
        weights = dict(zip(reward.features, reward.weights, strict=True)) if reward else {}
        rows = self.chosen + [Selected(CONSTANT, 0.0, 1.0)] * (CONSTANT in weights)
        self.outbox.set(
            features=[
                Feature(
                    feature=row.feature.name(self.variables.names),
                    label=self.naming.label(row.feature, self.variables),
                    score=row.score,
                    stability=row.stability,
                    weight=weights.get(row.feature),
                )
                for row in rows
            ]
        )
