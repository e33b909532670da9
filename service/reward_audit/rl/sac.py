"""Stable-Baselines3's SAC, which the feature paper used, on a reward of our choosing."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from reward_audit.core.errors import InputError
from reward_audit.core.threads import single_threaded
from reward_audit.core.transitions import Array, Batch, Progress, Reward
from reward_audit.envs.dynamics import stored
from reward_audit.envs.physics import quietly
from reward_audit.envs.simulator import Simulator
from reward_audit.rl.ppo import require_finite

NUM_ENVS = 4


class Relabelled(VecEnvWrapper):
    """Gives `reward` in place of the environment's own, and shows `watch` each step."""

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self.reward: Reward
        self.watch: Callable[[Batch], None]

    def reset(self) -> VecEnvObs:
        self._state = np.asarray(self.venv.reset())
        return self._state

    def step_async(self, actions: Array) -> None:
        self._action = actions
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        state, _, ended, infos = self.venv.step_wait()
        # Where an episode ended, `state` already belongs to the next one.
        successor, done = np.array(state), ended.copy()
        for i in np.flatnonzero(ended):
            successor[i] = infos[i]["terminal_observation"]
            done[i] = not infos[i]["TimeLimit.truncated"]
        batch = Batch(stored(self._state), stored(self._action), stored(successor), done)
        rewards = require_finite(self.reward(batch))
        self.watch(batch)
        self._state = np.asarray(state)
        return state, rewards.astype(np.float32), ended, infos


class SacLearner:
    """One policy, carried from one call of `train` to the next, as in a `PPO` of one member."""

    def __init__(self, simulator: Simulator, gamma: float, batch_size: int, seed: int) -> None:
        if not isinstance(simulator.action_space, gym.spaces.Box):
            raise InputError(
                "invalid_request",
                f"SAC needs continuous actions and those of {simulator.id} are discrete. Use PPO.",
            )
        self._env = Relabelled(DummyVecEnv([simulator.make] * NUM_ENVS))
        self._scaled = VecNormalize(
            self._env,
            norm_obs=isinstance(simulator.observation_space, gym.spaces.Box),
            norm_reward=False,
            gamma=gamma,
        )
        self._model = SAC(
            "MlpPolicy",
            self._scaled,
            gradient_steps=-1,
            gamma=gamma,
            seed=seed,
            batch_size=batch_size,
            device="cpu",  # Networks this small train faster there than on a GPU.
        )
        self._model.set_logger(Logger(None, []))

    @single_threaded()
    @quietly()
    def train(
        self, rewards: list[Reward], steps: int, progress: Progress, watch: Callable[[Batch], None]
    ) -> None:
        [self._env.reward], self._env.watch = rewards, watch
        self._relabel_replay(self._env.reward)
        start = self._model.num_timesteps

        def report(*_: Any) -> bool:
            progress(min(1.0, (self._model.num_timesteps - start) / steps))
            return True

        self._model.learn(steps, ConvertCallback(report), reset_num_timesteps=False)

    def _relabel_replay(self, reward: Reward) -> None:
        """SAC replays old transitions, which must have the rewards that `reward` gives now."""
        buffer = self._model.replay_buffer
        if buffer is None or (size := buffer.size()) == 0:
            return
        state, action, successor = (
            stored(values[:size].reshape(size * buffer.n_envs, -1))
            for values in (buffer.observations, buffer.actions, buffer.next_observations)
        )
        done = (buffer.dones[:size] > buffer.timeouts[:size]).ravel()
        batch = Batch(state, self._model.policy.unscale_action(action), successor, done)
        buffer.rewards[:size] = reward(batch).reshape(size, -1)

    def snapshot(self) -> dict[str, Array]:
        """The policy and its running statistics as plain arrays: a checkpoint needs no pickle."""
        arrays = {f"policy.{k}": v.numpy() for k, v in self._model.policy.state_dict().items()}
        for name, running in self._statistics().items():
            arrays |= {f"{name}.{k}": np.asarray(v) for k, v in vars(running).items()}
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        policy = self._model.policy
        policy.load_state_dict(
            {k: torch.tensor(arrays[f"policy.{k}"]) for k in policy.state_dict()}
        )
        for name, running in self._statistics().items():
            vars(running).update({k: arrays[f"{name}.{k}"] for k in vars(running)})

    def _statistics(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self._scaled).items() if k in ("obs_rms", "ret_rms")}
