"""Features from demonstrations, then weights for them. The library and the worker both run this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import torch

from reward_audit.analysis.inputs import counts, matched
from reward_audit.analysis.journal import Journal, bytes_writer
from reward_audit.analysis.naming import Naming
from reward_audit.analysis.weights import RANDOM_STEPS, LoopSettings, Weights
from reward_audit.core.demonstrations import contrast, selection
from reward_audit.core.demonstrations.selection import Selected, SelectionSettings
from reward_audit.core.errors import InputError
from reward_audit.core.formulas.features import CONSTANT, Bump, Monomial, Wave, WeightedSum
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Episodes
from reward_audit.datasets.recording import Recording
from reward_audit.models import exports
from reward_audit.simulation.learner import LearnerSettings
from reward_audit.simulation.simulator import Simulator
from reward_audit_client.resources.selections import Epoch, Feature, FeatureSelection

KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Monomial, Bump, Wave)}
NO_WEIGHTS = (
    "Weights need other behaviour to compare the demonstrations with: give --background "
    "trajectories, or --env."
)


@dataclass(frozen=True, eq=False)
class FeatureInputs:
    demonstrations: Recording
    background: Recording | None = None
    simulator: Simulator | None = None
    device: str = "cpu"


def features(inputs: FeatureInputs, journal: Journal[FeatureSelection]) -> FeatureSelection:
    """Fill in `journal.result`, whose `settings` say what to do and leave none open."""
    shown, result = inputs.demonstrations, journal.result
    simulator = inputs.simulator and inputs.simulator.with_width(shown.episodes.state[0].size)
    data = matched(shown, simulator, "demonstrations").episodes
    result.device, result.dataset = inputs.device, counts(data)
    background = _background(inputs.background, data, simulator, result.settings.seed)
    stages = _Stages(data, Naming.of(shown, simulator), journal, torch.device(inputs.device))
    if not journal.finished("select"):
        with journal.stage("select"):
            stages.select(background)
    if background is None:
        journal.note(NO_WEIGHTS)
    else:
        with journal.stage("weights"):
            stages.weigh(background, simulator)
    return result


def _background(
    given: Recording | None, data: Episodes, simulator: Simulator | None, seed: int
) -> Episodes | None:
    if given is None:
        return simulator.roll_out(RANDOM_STEPS, seed) if simulator else None
    other = matched(given, simulator, "background").episodes
    if other.state.shape[1:] != data.state.shape[1:]:
        raise InputError(
            "shape_mismatch",
            f"The demonstrations' observations have shape {data.state.shape[1:]}, the "
            f"background's {other.state.shape[1:]}. Use data from one task.",
        )
    return other


@dataclass
class _Stages:
    data: Episodes
    naming: Naming
    journal: Journal[FeatureSelection]
    device: torch.device

    @cached_property
    def variables(self) -> Variables:
        return Variables.columns(self.data, "state")

    @cached_property
    def chosen(self) -> list[Selected]:
        """From the checkpoint, so that the weights go on with the features that they began with."""
        text = str(self.journal.checkpoint["chosen"])
        saved = msgspec.json.decode(text, type=list[tuple[str, Any, float, float]])
        return [Selected(msgspec.convert(f, KINDS[kind]), *rest) for kind, f, *rest in saved]

    def select(self, background: Episodes | None) -> None:
        journal, request = self.journal, self.journal.result.settings
        names = ("count", "family", "degree", "score", "likelihood", "window", "seed")
        settings = SelectionSettings(**{name: getattr(request, name) for name in names})
        if request.baseline:
            found = selection.baseline(self.data, settings, request.baseline, self.device)
        else:
            found = selection.select_features(self.data, settings, self.device, journal.progress)
            if background is not None and request.contrast:
                found = contrast.with_contrast(
                    found, self.data, background, request.contrast, settings
                )
        journal.result.candidates = found.candidates
        rows = [(type(s.feature).__name__, s.feature, s.score, s.stability) for s in found.features]
        text = msgspec.json.encode(rows, enc_hook=lambda number: number.item()).decode()
        journal.checkpoint = {"chosen": np.array(text)}
        if first := found.features[: found.contrasted]:
            listed = ", ".join(each.feature.name(self.variables.names) for each in first)
            journal.note(
                f"Chosen for differing from the background: {listed}. Such a score is "
                "the squared distance between the two means, in deviations."
            )
        if found.constant_columns:
            listed = ", ".join(self.variables.names[i] for i in found.constant_columns[:20])
            journal.note(f"{len(found.constant_columns)} constant columns are left out: {listed}.")
        if found.short_episodes:
            journal.note(
                f"{found.short_episodes} demonstrations are shorter than a window of "
                f"{settings.window} steps, and count only toward the density."
            )
        self._report(None)

    def weigh(self, background: Episodes, simulator: Simulator | None) -> None:
        result, chosen = self.journal.result, tuple(each.feature for each in self.chosen)
        weights = Weights(chosen, self.data, background, result.settings.window, self.device)
        if simulator is not None:
            self._improve(weights, simulator)
        reward = weights.reward()
        self.journal.files["reward.onnx"] = bytes_writer(
            lambda: exports.weighted_sum(reward, self.variables, self.data, kind="learned")
        )
        result.weights_from = "background" if simulator is None else "simulator"
        self._report(reward)

    def _improve(self, weights: Weights, simulator: Simulator) -> None:
        journal, epochs = self.journal, self.journal.result.epochs
        asked: Any = journal.result.settings
        learner = LearnerSettings(asked.algorithm, asked.gamma, asked.batch, asked.seed)
        settings = LoopSettings(learner, asked.budget, asked.epochs, asked.rate, asked.decay)
        saved = journal.checkpoint if epochs else None
        for epoch in weights.improve(simulator, settings, journal.progress, saved):
            weighted = [*epoch.reward.weights]
            epochs.append(Epoch(number=epoch.number, gap=epoch.gap, weights=weighted))
            journal.keep(journal.checkpoint | epoch.checkpoint)

    def _report(self, reward: WeightedSum | None) -> None:
        weights = dict(zip(reward.features, reward.weights, strict=True)) if reward else {}
        rows = self.chosen + [Selected(CONSTANT, 0.0, 1.0)] * (CONSTANT in weights)
        self.journal.result.features = [
            Feature(
                feature=row.feature.name(self.variables.names),
                label=self.naming.label(row.feature, self.variables),
                score=row.score,
                stability=row.stability,
                weight=weights.get(row.feature),
            )
            for row in rows
        ]
