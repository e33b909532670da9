"""A judge made of examples: demonstrations, or the episodes that preferences favour.

It knows only how like them a behaviour is. What is unlike them may be better, so it is in doubt,
unless it is poor on other grounds: it fails early, never finishes, or stands idle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reward_audit.core.measures.likeness import Familiar, Likeness
from reward_audit.core.transitions import Array, Batch, Episodes
from reward_audit.envs.dynamics import Score

Meaning = Literal["failure", "success"] | None  # Of an ending.
FINISHING = 0.1  # Where the task is to finish, what likeness counts for beside a step's cost.
ASKED = 400


@dataclass(frozen=True, eq=False)
class Examples:
    """A `Score`. `seen` is all the behaviour that the judge has had a say on.

    Demonstrations are `ideal`: they are what is wanted, not merely the best that was recorded.
    """

    shown: Episodes
    likeness: Likeness
    seen: Episodes
    ending: Meaning = None
    ideal: bool = True
    has_actions: bool = True
    trend: Score | None = None  # Rises towards what is preferred.

    @classmethod
    def of(cls, shown: Episodes, others: Sequence[Episodes], ending: Meaning) -> "Examples":
        """Demonstrations, told apart from `others`, such as doing nothing and random actions."""
        has_actions = shown.action[0].size > 0
        shown = replace(with_actions(shown, others[0]), logged=None)
        return cls(shown, Likeness.of(shown, others), shown, ending, True, has_actions)

    def __call__(self, episodes: Episodes) -> Array:
        like = self.likeness(episodes)
        return FINISHING * like - 1 if self.must_finish else like

    @property
    def must_finish(self) -> bool:
        return self.ending == "success" and _ends(self.shown)

    def is_unlike(self, episodes: Episodes, share: float) -> bool:
        """Whether its likeness is under this share of the examples' own."""
        return bool(self.likeness(episodes).mean() < share * self._usual_likeness)

    def is_still(self, episodes: Episodes, share: float) -> bool:
        """Whether its state changes by under this share of the examples' change in a step."""
        return self._motion(episodes) < share * self._usual_motion

    def follows_trend(self, episodes: Episodes) -> bool:
        """Whether it has what the preferences favour, if in a manner of its own."""
        if self.trend is None:
            return False
        its, best, usual = (self.trend(each).mean() for each in (episodes, self.shown, self.seen))
        return bool(its > (best + usual) / 2)

    def is_new(self, episodes: Episodes, gamma: float) -> bool:
        """Whether most of the steps that its pay rests on are far from any that were `seen`."""
        weights = gamma ** episodes.step.astype(float)
        rows = np.random.default_rng(0).choice(len(episodes), ASKED, p=weights / weights.sum())
        return bool(self._familiar(episodes.rows(rows)).mean() < 0.5)

    def _motion(self, episodes: Episodes) -> float:
        late = episodes.step >= episodes.lengths[episodes.episode] // 2
        return float(self.likeness.describe.motion(episodes.rows(late)).mean())

    @cached_property
    def _usual_motion(self) -> float:
        return self._motion(self.shown)

    @cached_property
    def _usual_likeness(self) -> float:
        return float(self.likeness(self.shown).mean())

    @cached_property
    def _familiar(self) -> Familiar:
        return Familiar.of(self.seen)


def with_actions(shown: Episodes, like: Batch) -> Episodes:
    """States alone are given actions of zero, for a reward that does not read them."""
    if shown.action[0].size:
        return shown
    idle = np.zeros((len(shown), *like.action.shape[1:]), like.action.dtype)
    return replace(shown, action=idle, previous=None)


def _ends(episodes: Episodes) -> bool:
    return bool(episodes.terminated.mean() > 0.5)
