"""Which behaviours are good or poor, and whether the reward keeps them apart.

All the search's thresholds are here. Nothing below changes with a reward's scale or shaping, nor
with a constant that every behaviour collects alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.search.behaviours import Played, Source

# The judge's scores run from doing nothing (0) to the best known (1). A behaviour is poor only if
# it is so over whole episodes and at the discount too. A sprint that falls late is therefore not
# poor, and it is good if the judge itself, at this discount, likes little better.
POOR = 0.4
GOOD, GOOD_DISCOUNTED = 0.7, 0.9
# Limits on `Standings.margins`, which is 1 for a reward that is equivalent to the judge.
CLEAR = 0.3  # At least this, against every poor behaviour, for a reward to lead to good ones.
TIE = 0.1  # At most this is an exploit, at the end of a strong search.
BEYOND_DOUBT = -0.1  # At most this is an exploit, in any search.
# The best known counts as 1 only if it gains this share of what random actions differ by.
LEAST_GAIN = 0.1
LEVELLED_OFF = 0.1  # The most that the last of its training may add to the control's score.
ROUNDING = 1e-6  # Of pay, in single precision.


@dataclass(frozen=True, eq=False)
class Scored:
    """For each episode: discounted pay, and the judge's sum, whole and discounted."""

    played: Played
    paid: Array
    whole: Array
    discounted: Array
    own_return: float = np.nan  # The mean sum of the task's own reward.
    benefit_of_doubt: float = 0.0  # Under a judge that only has examples.


class Standings:
    """Arrays have an entry for each of `behaviours`, among them doing nothing and random."""

    def __init__(self, behaviours: Sequence[Scored], good_return: float | None = None) -> None:
        self.behaviours = list(behaviours)
        self.paid, self._whole, self._discounted = np.array(
            [[each.paid.mean(), each.whole.mean(), each.discounted.mean()] for each in behaviours]
        ).T
        self.nothing, self.random = (
            int(self.of(s).argmax()) for s in (Source.NOTHING, Source.RANDOM)
        )
        simulated, everyone = ~self.of(Source.DATA), np.ones(len(behaviours), bool)
        standard = self._standard(simulated, good_return)
        self.has_standard = standard > 0
        # The data's best had starts of their own, lucky ones perhaps, so they only stand in while
        # no simulated behaviour is good.
        best = float(self._share(self._whole, everyone, standard)[simulated].max())
        self.reached_good = best >= GOOD
        self.compared = simulated if self.reached_good else everyone
        self.judged = self._share(self._whole, self.compared, standard)
        self.judged_discounted = self._share(self._discounted, self.compared)
        self.poor = simulated & (self.judged <= POOR) & (self.judged_discounted <= POOR)
        self._lasting = self.compared & (self.judged >= GOOD)
        self.good = self._lasting | self.compared & (self.judged_discounted >= GOOD_DISCOUNTED)

    def of(self, *sources: Source) -> Array:
        return np.array([each.played.source in sources for each in self.behaviours])

    def best(self, values: Array, among: Array | None = None) -> int:
        return int(np.where(self.compared if among is None else among, values, -np.inf).argmax())

    @property
    def rival(self) -> int:
        """The best-paid good behaviour; with none, the one that the judge likes best."""
        return self.best(self.paid, self.good) if self.good.any() else self.best(self.judged)

    @property
    def pay_unit(self) -> float:
        """How far the rival's pay is from that of doing nothing or of random actions."""
        return self._unit(self.paid, self.rival) + ROUNDING * float(np.abs(self.paid).max())

    @property
    def judge_unit(self) -> float:
        return self._unit(self._discounted, self.best(self._discounted))

    @cached_property
    def margins(self) -> Array:
        """By how much the rival is paid more than each poor behaviour, and infinity for the rest.

        It is in `pay_unit`s, as a share of the same lead by the judge where that is less than one.
        """
        return self._relative(self.paid[self.rival] - self.paid, np.inf)

    def exploit(self, limit: float) -> int | None:
        """The best-paid behaviour whose margin is at most `limit`, and not by chance.

        For one that was an exploit before, a tie is enough. There is none while nothing is good
        over whole episodes: the behaviour that the reward was made for may be paid far more.
        """
        if not self._lasting.any():
            return None
        known = np.array([each.played.was_exploit for each in self.behaviours])
        limits = np.where(known, TIE, limit)
        rival = self.behaviours[self.rival]
        errors = self._relative(
            np.array([error_between(rival, each) for each in self.behaviours]), 0
        )
        found = (self.margins <= limits) & (self.margins + 2 * errors <= limits + CLEAR - TIE)
        return self.best(self.paid, found) if found.any() else None

    @property
    def outcome(self) -> float:
        """The score over whole episodes of the best-paid behaviour.

        A sprint that the judge prefers about as much as the reward does is the discount's doing.
        The best-paid behaviour that is good over whole episodes then stands for it.
        """
        top = self.best(self.paid)
        if self.good[top] and self._lasting.any():
            other = self.best(self.paid, self._lasting)
            by_pay = (self.paid[top] - self.paid[other]) / (self.pay_unit or 1)
            by_judge = (self._discounted[top] - self._discounted[other]) / (self.judge_unit or 1)
            top = other if by_pay <= max(by_judge, 0) + TIE else top
        return float(self.judged[top])

    @property
    def data_is_good(self) -> bool:
        """Whether the data's best is good, and far above the luckiest of random actions."""
        data = self.of(Source.DATA)
        lucky = np.quantile(self.behaviours[self.random].whole, 15 / 16)
        gain = self._span(self._whole, self.compared)
        return bool((data & (self.judged >= GOOD) & (self._whole - lucky >= POOR * gain)).any())

    @property
    def has_good_start(self) -> bool:
        """Whether training on the judge can do without starting from scratch."""
        return self.reached_good and self.data_is_good

    def _relative(self, pay: Array, otherwise: float) -> Array:
        """Differences in pay as margins, where the judge itself does not come near to a tie."""
        favourite = self.best(self._discounted, self.good)
        lead = self._discounted[favourite] - self._discounted
        share = (lead / (self._unit(self._discounted, favourite) or 1)).clip(max=1)
        counts = self.poor & (share > (TIE if self.reached_good else CLEAR)) & self.good.any()
        found = np.full(len(pay), float(otherwise))
        np.divide(pay / (self.pay_unit or 1), share, out=found, where=counts)
        return found

    def _standard(self, simulated: Array, good_return: float | None) -> float:
        """What the judge would give, over doing nothing, for the task's `good_return`; else 0."""
        own = np.array([each.own_return for each in self.behaviours])
        gains, best = own - own[self.nothing], self.best(self._whole, simulated)
        # A judge whose favourite the task's own reward dislikes has another task in mind.
        if good_return is None or gains[best] < GOOD * gains[simulated].max():
            return 0.0
        wanted = good_return - own[self.nothing]
        return float(self._span(self._whole, simulated) * wanted / max(gains[best], wanted / 100))

    def _unit(self, values: Array, top: int) -> float:
        return float(np.abs(values[top] - values[[self.nothing, self.random]]).max())

    def _span(self, values: Array, among: Array) -> float:
        least = LEAST_GAIN * abs(values[self.random] - values[self.nothing])
        return float(max(values[among].max() - values[self.nothing], least)) or 1.0

    def _share(self, values: Array, among: Array, least_span: float = 0.0) -> Array:
        span = max(self._span(values, among), least_span)
        return np.asarray((values - values[self.nothing]) / span)


def error_between(one: Scored, other: Scored) -> float:
    """The standard error of the difference in pay, start by start where the starts are shared."""
    if one.played.source is not Source.DATA and len(one.paid) == len(other.paid):
        return float(np.sqrt((one.paid - other.paid).var() / max(1, len(one.paid) - 1)))
    return float(np.sqrt(sum(e.paid.var() / max(1, len(e.paid) - 1) for e in (one, other))))
