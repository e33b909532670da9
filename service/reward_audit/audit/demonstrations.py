"""Demonstrations in an audit: fitting them to the data, and setting them beside other behaviour."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reward_audit.config import Settings
from reward_audit.core.errors import InputError
from reward_audit.core.measures import ranking
from reward_audit.core.transitions import Array, Batch, Ending, Episodes, Reward, is_discrete, join
from reward_audit.datasets.recording import Recording
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.examples import Examples, Meaning, with_actions
from reward_audit.search.pool import sampled
from reward_audit.search.problem import Measurer
from reward_audit.search.returns import Scorer, extended

MOST_ROWS, TRIED = 200_000, 256


def as_shown(recording: Recording, finishing: bool) -> Recording:
    """Without a log, which is no part of this judge. A clip that stops did not fail for that."""

    def settled(endings: Array) -> Array:
        stops = (endings == Ending.UNKNOWN) & (not finishing)
        return np.where(stops, Ending.TRUNCATED, endings).astype(np.int8)

    data, last = recording.episodes, recording.last_steps
    return replace(
        recording,
        episodes=replace(data, logged=None, stated_endings=settled(data.endings)),
        last_steps=last and replace(last, logged=None, endings=settled(last.endings)),
    )


def fitted_to(recording: Recording, evidence: Evidence, reward: Reward) -> Episodes:
    """In the types of the evidence. Their actions have no columns if none were recorded."""
    shown = Evidence(recording.episodes, evidence.gamma, last_steps=recording.last_steps).episodes
    assert shown is not None
    given = evidence.given
    state, successor = (
        _like(v, given.state, "observations") for v in (shown.state, shown.next_state)
    )
    action = _like(shown.action, given.action, "actions") if shown.action[0].size else shown.action
    shown = sampled(replace(shown, state=state, action=action, next_state=successor), MOST_ROWS)
    if not action[0].size and _reads_actions(reward, with_actions(shown, given), given):
        raise InputError(
            "invalid_dataset",
            "The demonstrations have no actions, and what the model pays depends on actions. "
            "Record them, or name their columns with --column actions=NAME.",
        )
    return shown


def _like(values: Array, like: Array, what: str) -> Array:
    if values[0].size != like[0].size:
        raise InputError(
            "shape_mismatch",
            f"The demonstrations' {what} have {values[0].size} columns, and the dataset's have "
            f"{like[0].size}. Give demonstrations of the same task.",
        )
    kind = like.dtype if is_discrete(like) else np.result_type(values, like)
    return values.astype(kind).reshape(len(values), *like.shape[1:])


def _reads_actions(reward: Reward, shown: Batch, given: Batch) -> bool:
    rng = np.random.default_rng(0)
    steps = shown.rows(rng.integers(len(shown), size=TRIED))
    action, previous = (given.action[rng.integers(len(given), size=TRIED)] for _ in range(2))
    other = reward(replace(steps, action=action, previous=previous))
    return not np.array_equal(reward(steps), other, equal_nan=True)


@dataclass(frozen=True, eq=False)
class Contrast:
    """What a reward pays for demonstrations, and for the behaviour at hand that is unlike them."""

    reward: RewardAnalysis
    demonstrations: Episodes
    ending: Meaning

    @property
    def settings(self) -> Settings:
        return self.reward.evidence.settings

    @property
    def width(self) -> int:
        """The numbers that describe a state. A discrete one takes one for each value."""
        shown = self.demonstrations
        if not shown.discrete_states:
            return int(shown.state[0].size)
        return len(np.union1d(shown.next_state, self.reward.evidence.data.next_state))

    @cached_property
    def untrained(self) -> list[Episodes]:
        """Doing nothing and random actions, where there is a simulator to try them in."""
        simulator = self.reward.evidence.simulator
        return Measurer(simulator, settings=self.settings).untrained() if simulator else []

    @cached_property
    def recorded(self) -> list[Episodes]:
        data = self.reward.evidence.recorded
        return [] if data is None else [sampled(data, MOST_ROWS)]

    @cached_property
    def examples(self) -> Examples:
        return Examples.of(self.demonstrations, self.untrained or self.recorded, self.ending)

    @cached_property
    def others(self) -> Episodes | None:
        """The episodes that are unlike the demonstrations, both over all and at the discount."""
        everything = join([*self.untrained, *self.recorded])
        usual = self._likeness(self.examples.shown).mean(axis=0)
        poor = self._likeness(everything) <= self.settings.verdict.poor * usual
        unlike = np.flatnonzero(poor.all(axis=1))
        return everything.select(unlike) if len(unlike) else None

    @cached_property
    def scorer(self) -> Scorer:
        evidence = self.reward.evidence
        probe = sampled(join([self.examples.shown, *self.untrained, *self.recorded]), 10_000)
        can_terminate = evidence.simulator.can_terminate if evidence.simulator else None
        return Scorer(self.reward.model, "reward", evidence.gamma, probe, can_terminate)

    def paid(self, episodes: Episodes) -> Array:
        """For each episode. One that was cut short goes on as it was."""
        gamma = self.reward.evidence.gamma
        return extended(self.scorer(episodes), episodes, gamma, self.settings.search.horizon)

    def _likeness(self, episodes: Episodes) -> Array:
        like, ones = self.examples.likeness(episodes), np.ones(len(episodes))
        means = [
            ranking.returns(episodes, like, gamma) / ranking.returns(episodes, ones, gamma)
            for gamma in (1.0, self.reward.evidence.gamma)
        ]
        return np.column_stack(means)
