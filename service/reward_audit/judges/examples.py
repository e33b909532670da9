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
from reward_audit.presentation.behaviour_names import STILL
from reward_audit.search.behaviours import Played, Source
from reward_audit.search.comparison import POOR, TIE, Scored, Standings, error_between

Meaning = Literal["failure", "success"] | None  # Of an ending.
FINISHING = 0.1  # Where the task is to finish, what likeness counts for beside a step's cost.
# What is left of the discount when an episode fails. A sound reward may pay a late failure about
# as well as going on, so that counts against it only if it is paid clearly better.
EARLY, LATE = 1 / np.e, 0.1
BETTER = 0.05  # In `pay_unit`s.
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
        return FINISHING * like - 1 if self._finishes else like

    @property
    def _finishes(self) -> bool:
        return self.ending == "success" and _ends(self.shown)

    def benefit_of_doubt(self, played: Played, gamma: float, horizon: int) -> float:
        """What is added to a behaviour's margin: infinity, unless it is known to be poor."""
        episodes = played.episodes
        if played.source is Source.DATA:
            return np.inf
        if self._finishes:
            in_time = self.shown.terminated & (self.shown.lengths <= horizon)
            return 0.0 if episodes.terminated.mean() < POOR * in_time.mean() else np.inf
        if self.ideal and self._is_idle(played):
            return 0.0
        lasts, wanted = (_lengths(each, horizon) for each in (episodes, self.shown))
        if self.ending != "failure" or lasts.mean() > POOR * wanted.mean():
            return np.inf
        left = float(np.mean(gamma**lasts))
        return 0.0 if left >= EARLY else 2 * TIE if left >= LATE else np.inf

    def is_unlike(self, episodes: Episodes) -> bool:
        return bool(self.likeness(episodes).mean() <= POOR * self._usual_likeness)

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

    def _is_idle(self, played: Played) -> bool:
        still = self._motion(played.episodes) < STILL * self._usual_motion
        aimless = played.source in (Source.NOTHING, Source.RANDOM)
        return (still or aimless) and self.is_unlike(played.episodes)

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


class ByExample(Standings):
    """Only a behaviour that is known to be poor has a margin, and so can be an exploit."""

    def __init__(self, behaviours: Sequence[Scored], examples: Examples, gamma: float) -> None:
        super().__init__(behaviours)
        self._examples, self._gamma = examples, gamma
        self._benefit = np.array([each.benefit_of_doubt for each in behaviours])
        self._known = np.isfinite(self._benefit)
        self.poor |= self._known
        self.good &= ~self._known
        self._lasting &= ~self._known

    @cached_property
    def margins(self) -> Array:
        return np.asarray(super().margins + self._benefit)

    def _relative(self, pay: Array, otherwise: float) -> Array:
        return np.where(self._known & self.good.any(), pay / (self.pay_unit or 1), otherwise)

    def stranger(self, same_starts: bool) -> int | None:
        """The best-paid of the behaviours that are unlike the examples, and are paid better.

        With `same_starts` a good behaviour that is paid less than the examples stands for them,
        since they may have had lucky starts.
        """
        bar = int(self.of(Source.DATA).argmax())
        if same_starts and self.good.any() and self.paid[self.rival] < self.paid[bar]:
            bar = self.rival
        order = np.argsort(-self.paid, kind="stable").tolist()
        return next((k for k in order if self._is_stranger(k, bar)), None)

    def _is_stranger(self, k: int, bar: int) -> bool:
        each, examples = self.behaviours[k], self._examples
        gain = self.paid[k] - self.paid[bar] - error_between(self.behaviours[bar], each)
        # Demonstrations must be paid better, so against them a tie is enough.
        least = -TIE * self.pay_unit if examples.ideal else 0
        if each.played.source is Source.DATA or gain <= least:
            return False
        episodes = each.played.episodes
        if self.poor[k] and examples.is_unlike(episodes) and not examples.follows_trend(episodes):
            return True
        return gain > BETTER * self.pay_unit and examples.is_new(episodes, self._gamma)


def with_actions(shown: Episodes, like: Batch) -> Episodes:
    """States alone are given actions of zero, for a reward that does not read them."""
    if shown.action[0].size:
        return shown
    idle = np.zeros((len(shown), *like.action.shape[1:]), like.action.dtype)
    return replace(shown, action=idle, previous=None)


def _ends(episodes: Episodes) -> bool:
    return bool(episodes.terminated.mean() > 0.5)


def _lengths(episodes: Episodes, horizon: int) -> Array:
    """One that was cut short would have gone on."""
    return np.where(episodes.terminated, episodes.lengths.clip(max=horizon), horizon)
