"""Readable labels for the variables of features."""

from collections.abc import Sequence
from dataclasses import dataclass

from reward_audit.core.formulas.features import Feature
from reward_audit.core.formulas.variables import Variables
from reward_audit.datasets.recording import Recording
from reward_audit.envs.simulator import Simulator


@dataclass(frozen=True)
class ColumnLabels:
    """The user's column names, else ours for the task. Either may stop short of the last column."""

    observations: Sequence[str] = ()
    actions: Sequence[str] = ()

    @classmethod
    def of(cls, recording: Recording | None, simulator: Simulator | None) -> "ColumnLabels":
        observations: Sequence[str] = ()
        actions: Sequence[str] = ()
        if simulator is not None:
            observations, actions = simulator.labels
        if recording is not None:
            recording = simulator.arranged(recording) if simulator else recording
            observations = recording.observation_names or observations
            actions = recording.action_names or actions
        return cls(observations, actions)

    def labels(self, variables: Variables) -> list[str]:
        known = {
            **{f"obs[{i}]": name for i, name in enumerate(self.observations)},
            **{f"next_obs[{i}]": f"next {name}" for i, name in enumerate(self.observations)},
            **{f"obs_change[{i}]": f"change in {name}" for i, name in enumerate(self.observations)},
            **{f"action[{i}]": name for i, name in enumerate(self.actions)},
            **{f"previous_action[{i}]": f"previous {name}" for i, name in enumerate(self.actions)},
            **{f"action_change[{i}]": f"change in {name}" for i, name in enumerate(self.actions)},
        }
        return [known.get(name, name) for name in variables.names]

    def label(self, feature: Feature, variables: Variables) -> str:
        return feature.name(self.labels(variables), " × ") if feature.factors else "each step"
