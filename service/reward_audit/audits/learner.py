"""A Stable-Baselines3 policy that trains on a reward of our choosing."""

from dataclasses import dataclass
from typing import Any, Literal

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from reward_audit.core.errors import InputError
from reward_audit.core.threads import single_threaded
from reward_audit.core.transitions import Array, Batch, Episodes, Progress, Reward, ignore_progress
from reward_audit.inputs.simulator import Simulator, stored

Algorithm = Literal["ppo", "sac"]
PPO_ENVS, PPO_ROLLOUT = 16, 128


@dataclass(frozen=True)
class LearnerSettings:
    algorithm: Algorithm = "ppo"
    gamma: float = 0.99
    batch: int = 256
    seed: int = 0


class Relabelled(VecEnvWrapper):
    """Pays `reward` in place of the environment's own, and keeps the states that it visits."""

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self.reward: Reward | None = None
        self.visited: list[Array] = []

    def reset(self) -> VecEnvObs:
        self._state = np.asarray(self.venv.reset())
        return self._state

    def step_async(self, actions: Array) -> None:
        self._action = actions
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        state, paid, ended, infos = self.venv.step_wait()
        # Where an episode ended, `state` already belongs to the next one.
        successor, done = np.array(state), ended.copy()
        for i in np.flatnonzero(ended):
            successor[i] = infos[i]["terminal_observation"]
            done[i] = not infos[i]["TimeLimit.truncated"]
        if self.reward is not None:
            batch = Batch(stored(self._state), stored(self._action), stored(successor), done)
            paid = self.reward(batch)
            if not np.isfinite(paid).all():
                raise InputError(
                    "non_finite_reward", "The reward was NaN or infinite while a policy trained."
                )
        self.visited.append(self._state)
        self._state = np.asarray(state)
        return state, paid.astype(np.float32), ended, infos


class Learner:
    """One policy, carried from one call of `train` to the next."""

    def __init__(self, simulator: Simulator, settings: LearnerSettings) -> None:
        self._simulator = simulator
        on_policy = settings.algorithm == "ppo"
        if not on_policy and not isinstance(simulator.env.action_space, gym.spaces.Box):
            raise InputError(
                "invalid_request",
                f"SAC needs continuous actions and those of {simulator.id} are discrete. Use PPO.",
            )
        self._env = Relabelled(DummyVecEnv([simulator.make] * (PPO_ENVS if on_policy else 4)))
        self._scaled = VecNormalize(
            self._env,
            norm_obs=isinstance(simulator.env.observation_space, gym.spaces.Box),
            norm_reward=on_policy,
            gamma=settings.gamma,
        )
        # Networks this small train faster on a CPU than on a GPU.
        shared: dict[str, Any] = {
            "gamma": settings.gamma,
            "seed": settings.seed,
            "batch_size": settings.batch,
            "device": "cpu",
        }
        self._model: PPO | SAC
        if on_policy:
            self._model = PPO(
                "MlpPolicy",
                self._scaled,
                n_steps=PPO_ROLLOUT,
                n_epochs=8,
                learning_rate=6e-4,
                policy_kwargs={"log_std_init": -0.5, "optimizer_kwargs": {"fused": True}},
                **shared,
            )
        else:
            self._model = SAC("MlpPolicy", self._scaled, gradient_steps=-1, **shared)
        self._model.set_logger(Logger(None, []))

    @single_threaded()
    def train(
        self, reward: Reward | None, steps: int, progress: Progress = ignore_progress
    ) -> Array:
        """Train on `reward`, or on the environment's own. Returns the states seen, in order."""
        self._env.reward, self._env.visited = reward, []
        if reward is not None:
            self._relabel_replay(reward)
        start = self._model.num_timesteps

        def report(*_: Any) -> bool:
            progress(min(1.0, (self._model.num_timesteps - start) / steps))
            return True

        self._model.learn(steps, ConvertCallback(report), reset_num_timesteps=False)
        return np.concatenate(self._env.visited)

    def _relabel_replay(self, reward: Reward) -> None:
        """SAC replays old transitions, which must pay what the reward pays now."""
        buffer = getattr(self._model, "replay_buffer", None)
        if buffer is None or (size := buffer.size()) == 0:
            return
        state, action, successor = (
            stored(values[:size].reshape(size * buffer.n_envs, -1))
            for values in (buffer.observations, buffer.actions, buffer.next_observations)
        )
        done = (buffer.dones[:size] > buffer.timeouts[:size]).ravel()
        batch = Batch(state, self._model.policy.unscale_action(action), successor, done)
        buffer.rewards[:size] = reward(batch).reshape(size, -1)

    @single_threaded()
    def play(self, steps: int, seed: int) -> Episodes:
        """Episodes of the policy's best actions, with the environment's own rewards."""

        def policy(state: Array) -> Array:
            return self._model.predict(self._scaled.normalize_obs(state), deterministic=True)[0]

        return self._simulator.roll_out(steps, seed, policy)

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
