"""PPO (Schulman et al., 2017) for several rewards or seeds at once, in any dynamics."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from reward_audit.core import memo
from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Episodes, Progress, ignore_progress
from reward_audit.envs.dynamics import Dynamics, Score, play_each
from reward_audit.envs.spaces import Actions, features
from reward_audit.rl import losses
from reward_audit.rl.experience import SLOTS, STEPS, Collector, Experience
from reward_audit.rl.networks import ACTOR, CRITIC, Networks, RunningMoments

Algorithm = Literal["ppo", "sac"]
ROLLOUT = SLOTS * STEPS
EPOCHS, TRACE = 8, 0.95
RATE = 8e-4
FALLING = (1.2e-3, 3e-5)  # For a run from scratch that is to end with its best policy.
LOG_DEVIATION, CLONE_LOG_DEVIATION = -0.5, -1.5
CLONE_UPDATES, CLONE_RATE = 2000, 3e-3
CLONE_WEIGHT = 10**7  # A clone's inputs keep their scale, as if it had seen this many.
CRITIC_FIRST = 2  # Rollouts in which a clone stays as it is, while its critic learns.
INPUT_LIMIT = 10


@dataclass(frozen=True)
class LearnerSettings:
    algorithm: Algorithm = "ppo"
    gamma: float = 0.99
    batch: int = 256
    seed: int = 0


def require_finite(paid: Array) -> Array:
    if not np.isfinite(paid).all():
        raise InputError(
            "non_finite_reward", "The reward was NaN or infinite while a policy trained."
        )
    return paid


class Learner:
    """A policy for each of `seeds`, carried from one call of `train` to the next.

    Each member learns just what it would alone, and after `restore` just what it would have.
    """

    def __init__(
        self, dynamics: Dynamics, settings: LearnerSettings, seeds: Sequence[int] | None = None
    ) -> None:
        self._dynamics, self._settings = dynamics, settings
        self._seeds = list(seeds or [settings.seed])
        self._actions = Actions(dynamics.action_space)
        members, width = len(self._seeds), gym.spaces.flatdim(dynamics.observation_space)
        self._networks = Networks(width, self._actions.width, self._seeds)
        self._networks.parameters.log_deviation[:] = LOG_DEVIATION
        self._seen = RunningMoments(members, width)
        self._paid, self._returns = RunningMoments(members, 1), RunningMoments(members, 1)
        self._held = np.zeros(members, np.int64)  # Rollouts until each actor may change.

    def clone(self, shown: Mapping[int, Episodes]) -> None:
        """Before any training, fit these members to the actions of their episodes."""
        members = list(shown)
        lessons = {
            member: (self._features(episodes.state), self._actions.drives(episodes.action))
            for member, episodes in shown.items()
        }
        spaces = self._dynamics.observation_space, self._dynamics.action_space
        way = "clone", CLONE_UPDATES, self._settings.batch, *(type(s).__name__ for s in spaces)
        names = {m: memo.key(*way, self._seeds[m], *lessons[m]) for m in members}
        clones = {m: found for m in members if (found := memo.recall(names[m]))}
        if missing := [m for m in members if m not in clones]:
            pupils = self.only(missing)
            with threadpool_limits(1, "blas"):
                pupils._imitate(*zip(*(lessons[m] for m in missing), strict=True))
            learned = zip(
                missing, pupils._networks.parameters.flat, pupils._seen.values, strict=True
            )
            clones |= {m: memo.keep(names[m], arrays) for m, *arrays in learned}
        for member, arrays in clones.items():
            self._networks.parameters.flat[member], self._seen.values[member] = arrays
        self._networks.parameters.log_deviation[members] = CLONE_LOG_DEVIATION
        self._seen.count[members], self._held[members] = CLONE_WEIGHT, CRITIC_FIRST

    def train(
        self,
        rewards: Sequence[Score],
        steps: int,
        progress: Progress = ignore_progress,
        watch: Callable[[Episodes], None] | None = None,
        rates: tuple[float, float] = (RATE, RATE),
    ) -> int:
        """Train each member on its reward for `steps`, rounded up, and return the steps of all.

        The learning rate runs from the first of `rates` to the second. `watch` is shown each
        member's experience in turn. Every call starts new episodes.
        """
        rngs, rollouts = self._generators(), -(-steps // ROLLOUT)
        running = np.zeros((len(rngs), SLOTS))
        with closing(Collector(self._dynamics, rngs)) as collector, threadpool_limits(1, "blas"):
            for number, rate in enumerate(np.linspace(*rates, rollouts).tolist()):
                experience = collector.collect(self._explorer(rngs))
                paid = np.zeros(experience.real.shape)
                for member, (reward, _) in enumerate(zip(rewards, rngs, strict=True)):
                    episodes = experience.episodes(member)
                    paid[member][experience.real[member]] = require_finite(reward(episodes))
                    if watch:
                        watch(episodes)
                self._improve(experience, self._scaled(paid, experience, running), rate, rngs)
                progress((number + 1) / rollouts)
        return rollouts * ROLLOUT * len(rngs)

    def act(self, states: Array, members: Array, time: int = 0) -> Array:
        """The likeliest action in each state, by the policy of that row's member."""
        rows = self._features(states)[None]
        outputs = self._networks.forward(self._standardised(rows), ACTOR)[-1]
        return self._actions.of(outputs[members, 0, np.arange(len(states))])

    def play(self, seeds: Array) -> list[Episodes]:
        """For each member, an episode of its likeliest actions from each seed."""
        return play_each(self._dynamics, self.act, len(self._seeds), seeds)

    def only(self, members: Sequence[int]) -> "Learner":
        """A learner that goes on with these members alone."""
        chosen = Learner(self._dynamics, self._settings, [self._seeds[m] for m in members])
        chosen.restore({k: v[list(members)] if v.ndim else v for k, v in self._arrays().items()})
        return chosen

    def snapshot(self) -> dict[str, Array]:
        """All that it has learned as plain arrays: a checkpoint needs no pickle."""
        return {name: values.copy() for name, values in self._arrays().items()}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        for name, values in self._arrays().items():
            values[...] = arrays[name]

    def _arrays(self) -> dict[str, Array]:
        """Views of all its state, with the members on the first axis."""
        return {
            "parameters": self._networks.parameters.flat,
            "moments": self._networks.moments.swapaxes(0, 1),
            "updates": self._networks.updates,
            "seen": self._seen.values,
            "paid": self._paid.values,
            "returns": self._returns.values,
            "held": self._held,
        }

    def _generators(self) -> list[np.random.Generator]:
        return [
            np.random.default_rng([seed, int(self._networks.updates), 1]) for seed in self._seeds
        ]

    def _features(self, states: Array) -> Array:
        return features(self._dynamics.observation_space, states)

    def _rows(self, states: Array) -> Array:
        """The states of an experience as (members, ROLLOUT, width)."""
        rows = self._features(states.reshape(-1, *states.shape[3:]))
        return rows.reshape(len(states), ROLLOUT, -1)

    def _standardised(self, rows: Array) -> Array:
        if isinstance(self._dynamics.observation_space, gym.spaces.Discrete):
            return rows
        scaled = (rows - self._seen.mean) / np.sqrt(self._seen.variance + 1e-8)
        return np.asarray(scaled.clip(-INPUT_LIMIT, INPUT_LIMIT), np.float32)

    def _likelihood(self, outputs: Array, drives: Array) -> tuple[Array, Array, Array | None]:
        spread = None if self._actions.discrete else self._networks.parameters.log_deviation
        return losses.log_likelihood(outputs, drives, spread)

    def _explorer(
        self, rngs: Sequence[np.random.Generator]
    ) -> Callable[[Array, int], tuple[Array, Array]]:
        """The policies with their noise, for one rollout."""
        actions, shape = self._actions, (STEPS, SLOTS, self._actions.width)
        if actions.discrete:  # The largest of logits + Gumbel noise is a draw from their softmax.
            noise = np.stack([rng.gumbel(size=shape) for rng in rngs], axis=1)
        else:
            noise = np.stack([rng.standard_normal(shape, np.float32) for rng in rngs], axis=1)
            noise *= np.exp(self._networks.parameters.log_deviation)

        def act(states: Array, time: int) -> tuple[Array, Array]:
            inputs = self._standardised(self._features(states).reshape(len(rngs), SLOTS, -1))
            outputs = self._networks.forward(inputs, ACTOR)[-1][:, 0]
            drives = (outputs + noise[time]).reshape(len(states), -1)
            action = actions.of(drives)
            return actions.drives(action) if actions.discrete else drives, action

        return act

    def _scaled(self, paid: Array, experience: Experience, running: Array) -> Array:
        """Pay over the deviation of its `running` discounted sum, so that its scale is nothing.

        Where no episode can end, a constant is nothing either, and the mean is taken out.
        """
        if self._dynamics.can_terminate is False:
            self._paid.add(paid.reshape(len(paid), -1, 1))
            paid = paid - self._paid.mean
        sums = np.empty_like(paid)
        for time in range(STEPS):
            sums[..., time] = self._settings.gamma * running + paid[..., time]
            running[:] = np.where(experience.ended[..., time], 0, sums[..., time])
        self._returns.add(sums.reshape(len(paid), -1, 1))
        deviation = np.sqrt(self._returns.variance)
        return np.asarray((paid / np.where(deviation > 0, deviation, 1)).clip(-10, 10), np.float32)

    def _improve(
        self, experience: Experience, paid: Array, rate: float, rngs: Sequence[np.random.Generator]
    ) -> None:
        networks, gamma, members = self._networks, self._settings.gamma, len(paid)
        rows = self._rows(experience.state)
        inputs, drives = self._standardised(rows), experience.drives.reshape(members, ROLLOUT, -1)
        outputs = networks.forward(inputs)[-1]
        after = networks.forward(self._standardised(self._rows(experience.next_state)), CRITIC)[-1]
        value, later = (v[..., 0].reshape(paid.shape) for v in (outputs[:, 1], after[:, 0]))
        errors = (paid + gamma * later * ~experience.done - value) * experience.real
        advantage = losses.advantages(errors, experience.ended, gamma * TRACE).reshape(members, -1)
        target = advantage + value.reshape(members, -1)
        advantage -= advantage.mean(axis=1, keepdims=True)
        advantage /= advantage.std(axis=1, keepdims=True) + 1e-8
        advantage *= experience.real.reshape(members, -1) & (self._held == 0)[:, None]
        before = self._likelihood(outputs[:, 0], drives)[0]
        for _ in range(EPOCHS):
            order = np.arange(members)[:, None], np.stack([r.permutation(ROLLOUT) for r in rngs])
            shuffled = [values[order] for values in (inputs, drives, before, advantage, target)]
            for start in range(0, ROLLOUT, self._settings.batch):
                self._differentiate(*(v[:, start : start + self._settings.batch] for v in shuffled))
                networks.descend(rate)
        self._seen.add(rows)
        self._held -= self._held > 0

    def _differentiate(
        self, inputs: Array, drives: Array, before: Array, advantage: Array, target: Array
    ) -> None:
        """The gradient of PPO's clipped loss + mean (value - target)² / 2."""
        layers = self._networks.forward(inputs)
        outputs, slope = layers[-1], np.zeros_like(layers[-1])
        now, in_outputs, in_deviation = self._likelihood(outputs[:, 0], drives)
        weight = losses.clipped_slope(now - before, advantage)
        slope[:, 0] = weight[..., None] * in_outputs
        slope[:, 1, :, 0] = (outputs[:, 1, :, 0] - target) / target.shape[1]
        self._networks.backward(layers, slope)
        if in_deviation is not None:
            self._networks.gradient.log_deviation[:] = weight[:, None] @ in_deviation

    def _imitate(self, states: Sequence[Array], drives: Sequence[Array]) -> None:
        """Least squares on the drives, or the likelihood of discrete actions."""
        networks, batch = self._networks, self._settings.batch
        networks.parameters.log_deviation[:] = 0
        for member, rows in enumerate(states):
            self._seen.mean[member], variance = rows.mean(axis=0), rows.var(axis=0)
            self._seen.variance[member] = np.where(variance > 1e-12, variance, 1)
        rngs = self._generators()
        for rate in np.linspace(CLONE_RATE, 0, CLONE_UPDATES, endpoint=False).tolist():
            drawn = [rng.integers(len(s), size=batch) for rng, s in zip(rngs, states, strict=True)]
            rows, wanted = (
                np.stack([values[i] for values, i in zip(each, drawn, strict=True)])
                for each in (states, drives)
            )
            layers = networks.forward(self._standardised(rows), ACTOR)
            slope = self._likelihood(layers[-1][:, 0], wanted)[1] / -batch
            networks.backward(layers, slope[:, None], ACTOR)
            networks.descend(rate)
