"""PPO (Schulman et al., 2017) for several rewards or seeds at once, in any dynamics."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from reward_audit.config import PPOSettings
from reward_audit.core import memo
from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Episodes, Progress, ignore_progress
from reward_audit.envs.dynamics import Dynamics, Score
from reward_audit.envs.rollouts import rollout_each
from reward_audit.envs.spaces import Actions, features
from reward_audit.rl import losses
from reward_audit.rl.experience import Collector, Experience
from reward_audit.rl.networks import ACTOR, CRITIC, Networks, RunningMoments

CLONE_COUNT = 10**7  # A clone's inputs keep their scale, as if it had seen this many.
CLIP_OBSERVATION = CLIP_REWARD = 10  # In standard deviations.


class Network(NamedTuple):
    """One policy and its critic, from which training can go on."""

    parameters: Array
    observation_moments: Array

    @property
    def began_as_clone(self) -> bool:
        return bool(self.observation_moments[0].max() >= CLONE_COUNT)


def require_finite(rewards: Array) -> Array:
    if not np.isfinite(rewards).all():
        raise InputError(
            "non_finite_reward", "The reward was NaN or infinite while a policy trained."
        )
    return rewards


def _for_lanes(settings: PPOSettings, lanes: int | None, members: int) -> PPOSettings:
    """Share out a vector environment's lanes among the members. The batch keeps its size."""
    if lanes is None:
        return settings
    size = settings.batch_size
    most = max(1, min(lanes // members, size // settings.fewest_steps))
    num_envs = next(count for count in range(most, 0, -1) if size % count == 0)
    return replace(settings, num_envs=num_envs, num_steps=size // num_envs)


class PPO:
    """A policy, or member, for each of `seeds`, carried from one call of `train` to the next.

    Each member learns just what it would alone, and after `restore` just what it would have.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        settings: PPOSettings,
        *,
        gamma: float = 0.99,
        seeds: Sequence[int] = (0,),
    ) -> None:
        self._dynamics, self._given = dynamics, settings
        self._settings = _for_lanes(settings, dynamics.lanes, len(seeds))
        self._gamma, self._seeds = gamma, list(seeds)
        self._actions = Actions(dynamics.action_space)
        members, width = len(seeds), gym.spaces.flatdim(dynamics.observation_space)
        self._networks = Networks((width, *settings.hidden, self._actions.width), seeds)
        self._networks.parameters.log_std[:] = settings.log_std
        self._observation_moments = RunningMoments(members, width)
        self._reward_moments = RunningMoments(members, 1)
        self._return_moments = RunningMoments(members, 1)
        self._frozen_for = np.zeros(members, np.int64)  # Iterations until each actor may change.

    def clone(self, shown: Mapping[int, Episodes]) -> None:
        """Before any training, fit these members to the actions of their episodes."""
        members = list(shown)
        examples = {
            member: (self._features(episodes.state), self._actions.normalised(episodes.action))
            for member, episodes in shown.items()
        }
        spaces = self._dynamics.observation_space, self._dynamics.action_space
        method = "clone", repr(self._given), *(type(space).__name__ for space in spaces)
        keys = {m: memo.key(*method, self._seeds[m], *examples[m]) for m in members}
        clones = {m: found for m in members if (found := memo.recall(keys[m]))}
        if missing := [m for m in members if m not in clones]:
            fitted = self.only(missing)
            with threadpool_limits(1, "blas"):
                fitted._imitate(*zip(*(examples[m] for m in missing), strict=True))
            for member, network in zip(missing, fitted.networks(), strict=True):
                clones[member] = memo.keep(keys[member], list(network))
        self.adopt({member: Network(*arrays) for member, arrays in clones.items()})
        self._networks.parameters.log_std[members] = self._settings.clone_log_std
        self._observation_moments.count[members] = CLONE_COUNT

    def adopt(self, networks: Mapping[int, Network]) -> None:
        """Before any training, start these members from networks that any reward trained."""
        for member, (parameters, moments) in networks.items():
            self._networks.parameters.flat[member] = parameters
            self._observation_moments.values[member] = moments
            self._frozen_for[member] = self._settings.critic_warmup

    def networks(self) -> list[Network]:
        """A copy of each member's."""
        learned = self._networks.parameters.flat.copy(), self._observation_moments.values.copy()
        return [Network(*each) for each in zip(*learned, strict=True)]

    def train(
        self,
        rewards: Sequence[Score],
        steps: int,
        progress: Progress = ignore_progress,
        watch: Callable[[Episodes], None] | None = None,
        rates: tuple[float, float] | None = None,
    ) -> int:
        """Train each member on its reward for `steps`, rounded up, and return the steps of all.

        The learning rate runs from the first of `rates` to the second, or else is that of the
        settings. `watch` is shown each member's experience in turn. Every call starts new episodes.
        """
        settings, rngs = self._settings, self._generators()
        iterations = -(-steps // settings.batch_size)
        first_rate, last_rate = rates or (settings.learning_rate, settings.learning_rate)
        running_returns = np.zeros((len(rngs), settings.num_envs))
        collector = Collector(self._dynamics, rngs, settings)
        with closing(collector), threadpool_limits(1, "blas"):
            for number, rate in enumerate(np.linspace(first_rate, last_rate, iterations).tolist()):
                experience = collector.collect(self._explorer(rngs))
                raw = np.zeros(experience.real.shape)
                for member, (reward, _) in enumerate(zip(rewards, rngs, strict=True)):
                    episodes = experience.episodes(member)
                    raw[member][experience.real[member]] = require_finite(reward(episodes))
                    if watch:
                        watch(episodes)
                normalised = self._normalised_rewards(raw, experience, running_returns)
                self._update(experience, normalised, rate, rngs)
                progress((number + 1) / iterations)
        return iterations * settings.batch_size * len(rngs)

    def act(self, states: Array, members: Array, time: int = 0) -> Array:
        """Take the likeliest action in each state, by the policy of that row's member."""
        rows = self._features(states)[None]
        outputs = self._networks.forward(self._standardised(rows), ACTOR)[-1]
        return self._actions.of(outputs[members, 0, np.arange(len(states))])

    def rollout(self, seeds: Array) -> list[Episodes]:
        """Run each member's likeliest actions for an episode from each seed."""
        return rollout_each(self._dynamics, self.act, len(self._seeds), seeds)

    def only(self, members: Sequence[int]) -> "PPO":
        """Copy these members, to go on with them alone."""
        seeds = [self._seeds[member] for member in members]
        chosen = PPO(self._dynamics, self._given, gamma=self._gamma, seeds=seeds)
        chosen.restore({k: v[list(members)] if v.ndim else v for k, v in self._arrays().items()})
        return chosen

    def snapshot(self) -> dict[str, Array]:
        """Copy all that it has learned as plain arrays: a checkpoint needs no pickle."""
        return {name: values.copy() for name, values in self._arrays().items()}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        for name, values in self._arrays().items():
            values[...] = arrays[name]

    def _arrays(self) -> dict[str, Array]:
        """Views of all its state, members first. Stored checkpoints have these keys."""
        return {
            "parameters": self._networks.parameters.flat,
            "moments": self._networks.moments.swapaxes(0, 1),
            "updates": self._networks.updates,
            "seen": self._observation_moments.values,
            "paid": self._reward_moments.values,
            "returns": self._return_moments.values,
            "held": self._frozen_for,
        }

    def _generators(self) -> list[np.random.Generator]:
        return [
            np.random.default_rng([seed, int(self._networks.updates), 1]) for seed in self._seeds
        ]

    def _features(self, states: Array) -> Array:
        return features(self._dynamics.observation_space, states)

    def _rows(self, states: Array) -> Array:
        """The states of an experience as (members, batch_size, width)."""
        rows = self._features(states.reshape(-1, *states.shape[3:]))
        return rows.reshape(len(states), self._settings.batch_size, -1)

    def _standardised(self, rows: Array) -> Array:
        if isinstance(self._dynamics.observation_space, gym.spaces.Discrete):
            return rows
        moments = self._observation_moments
        scaled = (rows - moments.mean) / np.sqrt(moments.variance + 1e-8)
        return np.asarray(scaled.clip(-CLIP_OBSERVATION, CLIP_OBSERVATION), np.float32)

    def _log_prob(self, outputs: Array, normalised_action: Array) -> losses.LogProb:
        log_std = None if self._actions.discrete else self._networks.parameters.log_std
        return losses.log_prob(outputs, normalised_action, log_std, self._actions.groups)

    def _explorer(
        self, rngs: Sequence[np.random.Generator]
    ) -> Callable[[Array, int], tuple[Array, Array]]:
        """The policies with their noise, for one iteration."""
        actions, num_envs = self._actions, self._settings.num_envs
        shape = self._settings.num_steps, num_envs, actions.width
        if actions.discrete:  # The largest of logits + Gumbel noise is a draw from their softmax.
            noise = np.stack([rng.gumbel(size=shape) for rng in rngs], axis=1)
        else:
            noise = np.stack([rng.standard_normal(shape, np.float32) for rng in rngs], axis=1)
            noise *= np.exp(self._networks.parameters.log_std)

        def act(states: Array, time: int) -> tuple[Array, Array]:
            inputs = self._standardised(self._features(states).reshape(len(rngs), num_envs, -1))
            outputs = self._networks.forward(inputs, ACTOR)[-1][:, 0]
            sampled = (outputs + noise[time]).reshape(len(states), -1)
            action = actions.of(sampled)
            return actions.normalised(action) if actions.discrete else sampled, action

        return act

    def _normalised_rewards(self, rewards: Array, experience: Experience, running: Array) -> Array:
        """Divide rewards by the standard deviation of the `running` discounted return.

        Their scale then does not matter. Where no episode can end, a constant does not matter
        either, and their mean is taken out.
        """
        members = len(rewards)
        if self._dynamics.can_terminate is False:
            self._reward_moments.add(rewards.reshape(members, -1, 1))
            rewards = rewards - self._reward_moments.mean
        returns = np.empty_like(rewards)
        for time in range(self._settings.num_steps):
            returns[..., time] = self._gamma * running + rewards[..., time]
            running[:] = np.where(experience.ended[..., time], 0, returns[..., time])
        self._return_moments.add(returns.reshape(members, -1, 1))
        std = np.sqrt(self._return_moments.variance)
        scaled = rewards / np.where(std > 0, std, 1)
        return np.asarray(scaled.clip(-CLIP_REWARD, CLIP_REWARD), np.float32)

    def _update(
        self,
        experience: Experience,
        rewards: Array,
        learning_rate: float,
        rngs: Sequence[np.random.Generator],
    ) -> None:
        settings, members = self._settings, len(rewards)
        rows = self._rows(experience.state)
        inputs = self._standardised(rows)
        actions = experience.normalised_action.reshape(members, settings.batch_size, -1)
        outputs = self._networks.forward(inputs)[-1]
        old_log_prob = self._log_prob(outputs[:, 0], actions).value
        advantages, returns = self._advantages(experience, rewards, outputs[:, 1, :, 0])
        batch = inputs, actions, old_log_prob, advantages, returns
        for _ in range(settings.update_epochs):
            order = np.stack([rng.permutation(settings.batch_size) for rng in rngs])
            shuffled = [values[np.arange(members)[:, None], order] for values in batch]
            for start in range(0, settings.batch_size, settings.minibatch_size):
                minibatch = slice(start, start + settings.minibatch_size)
                self._backward(*(values[:, minibatch] for values in shuffled))
                self._networks.adam_step(learning_rate, settings.max_grad_norm)
        self._observation_moments.add(rows)
        self._frozen_for -= self._frozen_for > 0

    def _advantages(
        self, experience: Experience, rewards: Array, values: Array
    ) -> tuple[Array, Array]:
        """Standardised advantages, and the critic's targets. All but `rewards` are (members, n)."""
        gamma, members = self._gamma, len(rewards)
        next_inputs = self._standardised(self._rows(experience.next_state))
        next_values = self._networks.forward(next_inputs, CRITIC)[-1][:, 0, :, 0]
        targets = rewards + gamma * next_values.reshape(rewards.shape) * ~experience.done
        td_errors = (targets - values.reshape(rewards.shape)) * experience.real
        decay = gamma * self._settings.gae_lambda
        advantages = losses.advantages(td_errors, experience.ended, decay).reshape(members, -1)
        returns = advantages + values
        advantages -= advantages.mean(axis=1, keepdims=True)
        advantages /= advantages.std(axis=1, keepdims=True) + 1e-8
        advantages *= experience.real.reshape(members, -1) & (self._frozen_for == 0)[:, None]
        return advantages, returns

    def _backward(
        self, inputs: Array, actions: Array, old_log_prob: Array, advantages: Array, returns: Array
    ) -> None:
        """Fill in the gradient of PPO's clipped loss + mean (value - return)² / 2."""
        layers = self._networks.forward(inputs)
        outputs, output_grad = layers[-1], np.zeros_like(layers[-1])
        log_prob = self._log_prob(outputs[:, 0], actions)
        log_ratio = log_prob.value - old_log_prob
        log_prob_grad = losses.clipped_loss_grad(log_ratio, advantages, self._settings.clip_coef)
        output_grad[:, 0] = log_prob_grad[..., None] * log_prob.output_grad
        output_grad[:, 1, :, 0] = (outputs[:, 1, :, 0] - returns) / returns.shape[1]
        self._networks.backward(layers, output_grad)
        if log_prob.log_std_grad is not None:
            self._networks.grad.log_std[:] = log_prob_grad[:, None] @ log_prob.log_std_grad

    def _imitate(self, states: Sequence[Array], actions: Sequence[Array]) -> None:
        """Least squares on normalised actions, or the likelihood of discrete ones."""
        networks, settings, moments = self._networks, self._settings, self._observation_moments
        networks.parameters.log_std[:] = 0
        for member, rows in enumerate(states):
            moments.mean[member], variance = rows.mean(axis=0), rows.var(axis=0)
            moments.variance[member] = np.where(variance > 1e-12, variance, 1)
        rngs, size = self._generators(), settings.minibatch_size
        rates = np.linspace(settings.clone_learning_rate, 0, settings.clone_updates, endpoint=False)
        for rate in rates.tolist():
            drawn = [rng.integers(len(s), size=size) for rng, s in zip(rngs, states, strict=True)]
            rows, wanted = (
                np.stack([values[i] for values, i in zip(each, drawn, strict=True)])
                for each in (states, actions)
            )
            layers = networks.forward(self._standardised(rows), ACTOR)
            output_grad = self._log_prob(layers[-1][:, 0], wanted).output_grad / -size
            networks.backward(layers, output_grad[:, None], ACTOR)
            networks.adam_step(rate, settings.max_grad_norm)
