"""Demonstrations beside other behaviour: what the reward pays for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reward_audit.audit.demonstrations import MOST_ROWS
from reward_audit.config import Settings
from reward_audit.core.measures import ranking
from reward_audit.core.transitions import Array, Episodes, join
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.examples import Examples, Meaning
from reward_audit.search.pool import sampled
from reward_audit.search.problem import Measurer
from reward_audit.search.returns import Scorer, extended


@dataclass(frozen=True, eq=False)
class DemonstrationReturns:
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
        """Return each episode's return. One that was cut short goes on as it was."""
        gamma = self.reward.evidence.gamma
        return extended(self.scorer(episodes), episodes, gamma, self.settings.search.horizon)

    def _likeness(self, episodes: Episodes) -> Array:
        like, ones = self.examples.likeness(episodes), np.ones(len(episodes))
        means = [
            ranking.returns(episodes, like, gamma) / ranking.returns(episodes, ones, gamma)
            for gamma in (1.0, self.reward.evidence.gamma)
        ]
        return np.column_stack(means)
