"""Features from demonstrations, then weights for them. The library and the worker both run this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import onnx
import torch

from reward_audit.audit.inputs import counts, matched
from reward_audit.config import IrlSettings, Settings
from reward_audit.core.demonstrations import selection, terms
from reward_audit.core.demonstrations.candidates import MAX_CANDIDATES
from reward_audit.core.demonstrations.contrast import Contrast, Ending, Recipe, ending_of
from reward_audit.core.demonstrations.selection import Selected, SelectionSettings
from reward_audit.core.errors import InputError
from reward_audit.core.formulas.features import Bounded, Bump, Monomial, Wave, WeightedSum, evaluate
from reward_audit.core.formulas.variables import Block, Variables
from reward_audit.core.transitions import Episodes, Reward
from reward_audit.datasets.recording import Recording
from reward_audit.envs.simulator import Simulator
from reward_audit.evidence.column_labels import ColumnLabels
from reward_audit.irl.finalists import Imitation, fresh_steps
from reward_audit.irl.maxent_loop import RANDOM_STEPS, LoopSettings, Weights
from reward_audit.journal import Journal, bytes_writer
from reward_audit.models import exports
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.presentation import irl_messages
from reward_audit.presentation.reward_sentence import sentence
from reward_audit.rl.learners import LearnerSettings
from reward_audit.search.problem import Measurer
from reward_audit_client.resources.selections import Epoch, Feature, FeatureSelection

KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Monomial, Bump, Wave)}
PROPOSING_ROWS = 40_000  # The density takes time quadratic in them.


@dataclass(frozen=True, eq=False)
class FeatureInputs:
    demonstrations: Recording
    background: Recording | None = None
    simulator: Simulator | None = None
    device: str = "cpu"
    settings: Settings = field(default_factory=Settings)


def features(inputs: FeatureInputs, journal: Journal[FeatureSelection]) -> FeatureSelection:
    """Fill in `journal.result`, whose `settings` say what to do and leave none open."""
    shown, result = inputs.demonstrations, journal.result
    simulator = inputs.simulator and inputs.simulator.with_width(shown.episodes.state[0].size)
    data = matched(shown, simulator, "demonstrations").episodes
    result.device, result.dataset = inputs.device, counts(data)
    result.method_settings = inputs.settings.as_json()
    background = _background(inputs.background, data, simulator) if inputs.background else None
    naming, device = ColumnLabels.of(shown, simulator), torch.device(inputs.device)
    stages = _Stages(data, background, simulator, naming, journal, device, inputs.settings.irl)
    if not journal.finished("select"):
        with journal.stage("select", inputs.device):
            stages.select()
    if not (background or simulator):
        journal.note(irl_messages.NO_WEIGHTS)
    elif stages.fixed:
        with journal.stage("weights", "cpu" if simulator else inputs.device):
            stages.weigh()
    else:
        stages.contrast()
    return result


def _background(given: Recording, data: Episodes, simulator: Simulator | None) -> Episodes:
    other = matched(given, simulator, "background").episodes
    acts = data.action[0].size and other.action[0].size
    for name, part in [("observations", "state"), ("actions", "action")][: 2 if acts else 1]:
        ours, theirs = (getattr(each, part).shape[1:] for each in (data, other))
        if ours != theirs:
            raise InputError(
                "shape_mismatch",
                f"The demonstrations' {name} have shape {ours}, the background's {theirs}. Use "
                "data from one task.",
            )
    return other


@dataclass
class _Stages:
    data: Episodes
    background: Episodes | None
    simulator: Simulator | None
    naming: ColumnLabels
    journal: Journal[FeatureSelection]
    device: torch.device
    settings: IrlSettings

    @property
    def fixed(self) -> bool:
        """Whether the features are settled before any weights are, as in the paper."""
        asked = self.journal.result.settings
        return bool(asked.baseline or not asked.contrast or not (self.background or self.simulator))

    @cached_property
    def variables(self) -> Variables:
        """The state comes first, so that the paper's features mean the same among more."""
        blocks = Variables.columns(self.data, "state").blocks
        if self.fixed:
            return Variables(blocks)
        if all(each.action[0].size for each in (self.data, self.background) if each):
            blocks += Variables.of(self.data, "action").blocks
        return Variables((*blocks, Block("done", 1)))

    @cached_property
    def chosen(self) -> list[Selected]:
        """From the checkpoint, so that the weights go on with the features that they began with."""
        text = str(self.journal.checkpointer.saved["chosen"])
        saved = msgspec.json.decode(text, type=list[tuple[str, Any, float, float]])
        return [Selected(msgspec.convert(f, KINDS[kind]), *rest) for kind, f, *rest in saved]

    def select(self) -> None:
        journal, request = self.journal, self.journal.result.settings
        names = ("count", "family", "degree", "score", "likelihood", "window", "seed")
        settings = SelectionSettings(**{name: getattr(request, name) for name in names})
        if request.baseline:
            found = selection.baseline(self.data, settings, request.baseline, self.device)
        elif self.fixed:
            found = selection.select_features(self.data, settings, self.device, journal.progress)
        else:
            found = self._propose(settings)
        journal.result.candidates = found.candidates
        rows = [(type(s.feature).__name__, s.feature, s.score, s.stability) for s in found.features]
        text = msgspec.json.encode(rows, enc_hook=lambda number: number.item()).decode()
        journal.checkpointer.save({"chosen": np.array(text)})
        if found.constant_columns:
            constant = [self.variables.names[i] for i in found.constant_columns]
            journal.note(irl_messages.constant_columns(constant))
        if found.short_episodes and self.fixed:
            journal.note(irl_messages.short_episodes(found.short_episodes, settings.window))
        journal.result.features = [self._row(each, "likelihood") for each in self.chosen]

    def _propose(self, settings: SelectionSettings) -> selection.Selection:
        """The paper's selection, as far as it is quick. The gap proposes terms without it."""
        data, width, degree = self.data, self.data.state[0].size, settings.degree
        while degree > 1 and math.comb(width + degree, degree) > MAX_CANDIDATES:
            degree -= 1
        count = max(selection.MIN_DEMONSTRATIONS, data.count * PROPOSING_ROWS // len(data))
        data = data.select(np.linspace(0, data.count - 1, count, dtype=int))
        settings = replace(settings, degree=degree)
        try:
            return selection.select_features(data, settings, self.device, self.journal.progress)
        except InputError as error:
            if (
                error.code != "too_few_demonstrations"
                or self.data.count < selection.MIN_DEMONSTRATIONS
            ):
                raise
        self.journal.note(irl_messages.TOO_SHORT)
        return selection.Selection((), 0, 0, (), 0)

    def weigh(self) -> None:
        """The paper's weights, by maximum entropy."""
        result, simulator, rows = self.journal.result, self.simulator, self.variables(self.data)
        other = self.background
        if other is None and simulator:
            other = simulator.roll_out(RANDOM_STEPS, result.settings.seed)
        assert other is not None
        chosen = tuple(terms.bounded(each.feature, rows, self.settings) for each in self.chosen)
        weights = Weights(chosen, self.data, other, result.settings.window, self.device)
        if simulator is not None:
            self._improve(weights, simulator)
        reward = weights.reward()
        ours, theirs = (
            evaluate(chosen, each).mean(axis=0) for each in (rows, self.variables(other))
        )
        parts = np.abs((ours - theirs) * reward.weights[: len(chosen)])
        listed = [replace(each, feature=f) for each, f in zip(self.chosen, chosen, strict=True)]
        self._report(reward, listed, parts / (parts.sum() or 1), "likelihood", self.data)

    def _improve(self, weights: Weights, simulator: Simulator) -> None:
        journal, result = self.journal, self.journal.result
        asked: Any = result.settings
        learner = LearnerSettings(asked.algorithm, asked.gamma, asked.batch, asked.seed)
        settings = LoopSettings(learner, asked.budget, asked.epochs, asked.rate, asked.decay)
        checkpointer = journal.checkpointer.section("loop")
        for epoch in weights.improve(simulator, settings, journal.progress, checkpointer.saved):
            names = [each.name(self.variables.names) for each in epoch.reward.features]
            weighted = [*epoch.reward.weights]
            row = Epoch(number=epoch.number, gap=epoch.gap, weights=weighted, features=names)
            result.epochs.append(row)
            result.steps += epoch.steps
            checkpointer.save(epoch.checkpoint)

    def contrast(self) -> None:
        """Terms and weights together, against all the other behaviour there is."""
        journal, simulator, background = self.journal, self.simulator, self.background
        asked: Any = journal.result.settings
        untrained = Measurer(simulator).untrained() if simulator else []
        like = untrained[-1] if simulator else background
        assert like is not None
        proposed = [each.feature for each in self.chosen]
        contrast = Contrast(
            self.data,
            self.variables,
            proposed,
            self._ending(like),
            asked.count,
            asked.contrast,
            self.settings,
        )
        seen = [contrast.moments(each) for each in untrained[:1] + untrained[-1:]]
        # Each episode is a behaviour: by their rows, those that fail at once would hardly count.
        seen += [contrast.moments(background, background.episode)] if background else []
        others = sum(seen[1:], seen[0])
        if simulator is None:
            with journal.stage("weights"):
                learned = contrast.learn(others, Recipe())
        else:

            def exported(reward: WeightedSum) -> Reward:
                return OnnxReward(onnx.load_from_string(self._export(reward, like)), like)

            imitation = Imitation(contrast, self.data, simulator, others, exported, journal)
            if not journal.finished("weights"):
                with journal.stage("weights"):
                    imitation.follow()
            with journal.stage("finalists"):
                learned, others = imitation.choose()
        stability = contrast.stability(others, asked.seed)
        listed = [
            Selected(contrast.terms[k].feature, gap, stability[k])
            for k, gap in zip(learned.chosen, learned.gaps, strict=True)
        ]
        self._report(learned.reward, listed, learned.shares.tolist(), "contrast", like)

    def _ending(self, other: Episodes) -> Ending:
        found, simulator = ending_of(self.data, other), self.simulator
        if simulator is None or simulator.can_terminate is False:
            return None if simulator else found
        # That no episode has ended yet does not show that none can.
        return simulator.ending or found or "failure"

    def _export(self, reward: WeightedSum, like: Episodes) -> bytes:
        return exports.weighted_sum(reward, self.variables, like, kind="learned")

    def _report(
        self,
        reward: WeightedSum,
        listed: list[Selected],
        shares: Sequence[float],
        by: Any,
        like: Episodes,
    ) -> None:
        """`listed` are the first features of `reward`. The rest are its constant and `done`."""
        result, variables = self.journal.result, self.variables
        self.journal.files["reward.onnx"] = bytes_writer(lambda: self._export(reward, like))
        rest = [Selected(each, 0.0, 1.0) for each in reward.features[len(listed) :]]
        result.features = [self._row(each, by) for each in listed] + [self._row(e) for e in rest]
        for row, weight in zip(result.features, reward.weights, strict=True):
            row.weight = weight
        for row, share in zip(result.features, shares, strict=False):
            row.share = share
        parts = zip(reward.features, reward.weights, result.features, strict=True)
        result.sentence = sentence(
            [(feature, weight, row.share or 0.0) for feature, weight, row in parts],
            variables,
            self.naming.labels(variables),
            self.simulator.forward_speed if self.simulator else None,
            has_goal=by == "contrast" and self._ending(like) == "success",
        )
        result.weights_from = "background" if self.simulator is None else "simulator"
        self._conclude()

    def _conclude(self) -> None:
        result = self.journal.result
        best = next((each for each in result.finalists if each.chosen), None)
        if best is None:
            result.message = irl_messages.UNTESTED
            return
        best = msgspec.structs.replace(best, nearness=result.nearness or 0.0)
        result.near = best.exploit is None and best.nearness >= self.settings.near
        steps = fresh_steps(result.settings, self.settings)
        result.message = irl_messages.conclusion(best, result.near, steps)

    def _row(self, each: Selected, by: Any = None) -> Feature:
        feature = each.feature
        low, high = (feature.low, feature.high) if isinstance(feature, Bounded) else (None, None)
        return Feature(
            feature=feature.name(self.variables.names),
            label=self.naming.label(feature, self.variables),
            score=each.score,
            stability=each.stability,
            chosen_by=by,
            low=low,
            high=high,
        )
