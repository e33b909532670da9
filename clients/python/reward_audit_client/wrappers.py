"""Gymnasium wrappers: record a dataset, and train on a downloaded reward. Needs the `gym` extra."""

import copy
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from reward_audit_client import arrays, info_arrays, runtime
from reward_audit_client.errors import UsageError
from reward_audit_client.resources.signature import INFO, part_of

Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
FIELDS = (
    "observations",
    "actions",
    "next_observations",
    "infos",
    "rewards",
    "terminals",
    "timeouts",
)
DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


class _Remembering(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps a copy of the last observation, since environments may reuse its array."""

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self._state = copy.deepcopy(observation)
        return observation, info

    def _advance(self, action: Any) -> tuple[Any, Step]:
        state, step = self._state, self.env.step(action)
        self._state = copy.deepcopy(step[0])
        return state, step


class RecordDataset(_Remembering):
    """Records each step, and its info's numbers. Pass `dataset` to the client, or `save` it."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._rows: list[list[Any]] = []

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        if self._rows and not self._rows[-1][-2]:
            self._rows[-1][-1] = True  # A reset in mid-episode truncates it.
        return super().reset(**options)

    def step(self, action: Any) -> Step:
        taken = arrays.parts(self.action_space, copy.deepcopy(action))
        state, step = self._advance(action)
        seen = [arrays.parts(self.observation_space, each) for each in (state, self._state)]
        outcome = float(step[1]), bool(step[2]), bool(step[3])
        self._rows.append([seen[0], taken, seen[1], info_arrays.of_step(step[4]), *outcome])
        return step

    @property
    def dataset(self) -> dict[str, list[Any]]:
        return {name: [row[k] for row in self._rows] for k, name in enumerate(FIELDS)}

    def clear(self) -> None:
        self._rows = []

    def save(self, path: str | Path) -> Path:
        arrays.save(self.dataset, Path(path))
        return Path(path)


class LearnedReward(_Remembering):
    """Pays an ONNX reward in place of the environment's, which goes to `info["true_reward"]`."""

    def __init__(self, env: gym.Env[Any, Any], path: str | Path) -> None:
        super().__init__(env)
        onnxruntime = runtime.load()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()
        if not all(part_of(port.name) for port in self._inputs):
            raise UsageError(
                "The model's inputs must be named state, action, next_state, done, "
                "previous_action or info.KEY, as those of an audit's exports are."
            )

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._previous: Any = None
        return super().reset(**options)

    def step(self, action: Any) -> Step:
        taken = _row(self.action_space, action)
        state, (observation, paid, terminated, truncated, info) = self._advance(action)
        given = {
            "state": _row(self.observation_space, state),
            "action": taken,
            "next_state": _row(self.observation_space, observation),
            "done": terminated,
            "previous_action": np.zeros_like(taken) if self._previous is None else self._previous,
        }
        given |= {INFO + key: values for key, values in info_arrays.of_step(info).items()}
        self._previous = taken
        feed = {}
        for port in self._inputs:
            if (values := given.get(part_of(port.name) or "")) is None:
                raise UsageError(f"The model reads `{port.name}`, and `info` has {list(info)}.")
            dtype = DTYPES.get(port.type, port.type.removeprefix("tensor(").rstrip(")"))
            feed[port.name] = np.asarray(values, dtype).reshape(1, *port.shape[1:])
        reward = self._session.run(None, feed)[0].item()
        return observation, reward, terminated, truncated, info | {"true_reward": paid}


def _row(space: gym.Space[Any], values: Any) -> Any:
    """A copy, as a dataset would hold it."""
    return np.array(gym.spaces.flatten(space, values) if arrays.has_parts(space) else values)
