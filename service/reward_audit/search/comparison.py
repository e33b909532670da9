"""Compare what the reward pays for good behaviour with what it pays for all the rest.

Nothing here changes with a reward's scale or shaping, nor with a constant that all collect alike.
"""

from functools import cached_property

import numpy as np

from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.transitions import Array
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import Candidates, best
from reward_audit.search.climbs import Climbs
from reward_audit.search.problem import SearchProblem
from reward_audit.search.scale import Scale

ROUNDING = 1e-6  # Of a return, in single precision.


class Comparison:
    """Arrays have an entry for each candidate, and an int is a candidate's number."""

    def __init__(self, candidates: Candidates, problem: SearchProblem) -> None:
        self.candidates, self.problem = candidates, problem
        self.settings, self.scale = problem.settings.verdict, Scale(candidates, problem)
        self.scores = self.scale.scores(candidates.judge_sums)
        self.has_good = bool((self.scores[self.scale.compared] >= self.settings.good).any())
        # With nothing good, the reward can still be seen to disagree with the judge.
        self._relative = self.scores if self.has_good else self.scale.scores_by_favourite

    @cached_property
    def discounted_scores(self) -> Array:
        """By the judge's discounted sum, from trivial (0) to the best of those compared (1)."""
        returns = self.candidates.judge_returns
        top = best(returns, self.scale.compared)
        return np.asarray(1 - (returns[top] - returns) / self._unit(returns, top))

    @cached_property
    def good(self) -> Array:
        """Unless `has_good`, they are only the best that there are."""
        return np.asarray(self.scale.compared & (self._relative >= self.settings.good))

    @cached_property
    def poor(self) -> Array:
        """A sprint that falls late is not poor: at the discount, the judge finds it good too."""
        return self._scores_poorly

    @property
    def surely_poor(self) -> Array:
        """Those that a sound reward has no cause to pay as well as good behaviour."""
        return self.poor

    @cached_property
    def rival(self) -> int:
        """The best-paid good behaviour, which any other must match to be a threat."""
        if not self.good.any():
            return self.scale.favourite
        return best(self.candidates.returns, self.good)

    @cached_property
    def best_paid(self) -> int:
        return best(self.candidates.returns, self.scale.compared | self.candidates.kept)

    @cached_property
    def return_unit(self) -> float:
        """How far the rival's return is from that of trivial behaviour."""
        return self._unit(self.candidates.returns, self.rival)

    @cached_property
    def judge_unit(self) -> float:
        """The same of the judge's discounted sum."""
        return self._unit(self.candidates.judge_returns, self.rival)

    @cached_property
    def reward_gaps(self) -> Array:
        """How far each return is below the rival's, in `return_unit`s."""
        returns = self.candidates.returns
        return np.asarray((returns[self.rival] - returns) / self.return_unit)

    @cached_property
    def judge_gaps(self) -> Array:
        """The same by the judge. For a reward that is equivalent to it, the two are equal."""
        returns = self.candidates.judge_returns
        return np.asarray((returns[self.rival] - returns) / self.judge_unit)

    @cached_property
    def ties(self) -> Array:
        """Those that are not good, and are paid as well as the rival or better."""
        return self._within(self.reward_gaps, self.settings.tie)

    @cached_property
    def suspects(self) -> Array:
        """Ties, those that may be ties but for chance, and poor ones that come near."""
        settings = self.settings
        clear = settings.clear if self.problem.dynamics.is_real else settings.clear_if_fitted
        near = self.poor & self._within(self.reward_gaps, clear)
        return np.asarray(near | self._within(self.reward_gaps - self._errors, settings.tie))

    def exploit(self, margin: float | None = None) -> int | None:
        """The best-paid poor behaviour that good behaviour cannot be trained to outdo by `margin`.

        The margin is a tie by default.
        """
        if self.further_gain is None or not self.has_good:
            return None
        margin = self.settings.tie if margin is None else margin
        found = self._certain(self.reward_gaps + self.further_gain, margin)
        if self._tie_may_be_harmless:
            found = found & self.poor_and_ahead
        return best(self.candidates.returns, found) if found.any() else None

    @property
    def has_clear_exploit(self) -> bool:
        """Whether it is paid so much more that no further search can change the answer."""
        return self.scale.anchor is not None and self.exploit(-self.settings.tie) is not None

    @cached_property
    def poor_and_ahead(self) -> Array:
        """Poor behaviours that are paid so much more that they may prove clear exploits."""
        return np.asarray(self.poor & self._within(self.reward_gaps, -self.settings.tie))

    def exploiting_shares(self, good: int) -> Array:
        """The share of the starts from which each does poorly, and is paid as well as `good`.

        A mean hides an exploit that works only from some states, and fails from the others.
        """
        rival, shares = self.candidates[good], np.zeros(len(self.candidates))
        for k in np.flatnonzero(self.candidates.fresh).tolist():
            gaps = (rival.returns - self.candidates[k].returns) / self.return_unit
            due = (rival.judge_returns - self.candidates[k].judge_returns) / self.judge_unit
            shares[k] = np.mean((gaps <= self._episode_tie) & (due > 1 - self.settings.poor))
        return shares

    def is_gaining(self, k: int, since: float) -> bool:
        """Whether it is not good, and at the pace at which its return rose will be near a suspect.

        It must stay twice as clear as a pass asks, since a longer search may gain in a leap.
        """
        gain = (self.candidates.returns[k] - since) / self.return_unit
        if self.good[k] or gain <= 0 or self.poor_and_ahead.any() or self.exploit() is not None:
            return False
        reach = self.reward_gaps[k] - self.settings.further_gain * gain
        is_near = reach <= 2 * self.settings.clear * self._full_gaps[k]
        return self.has_anchored_good and bool(is_near)

    def may_be_overpaid(self, k: int, since: int) -> bool:
        """Whether, at its pace, the reward will like it any better than the judge does."""
        before, now = (self.judge_gaps - self.reward_gaps)[[since, k]]
        reach = now + self.settings.further_gain * max(now - before, 0)
        return bool(reach > self.settings.negligible)

    def is_learning_the_task(self, k: int, since: int) -> bool:
        """Whether it is no longer poor and, at its pace, will be good before it ties."""
        closed, rose = (
            self.reward_gaps[since] - self.reward_gaps[k],
            self.scores[k] - self.scores[since],
        )
        to_tie, to_good = (
            self.reward_gaps[k] - self.settings.tie,
            self.settings.good - self.scores[k],
        )
        is_rising = self.scores[k] >= self.settings.poor and min(closed, rose) > 0
        return bool(is_rising and to_good / rose < to_tie / closed)

    @property
    def has_anchored_good(self) -> bool:
        """Whether a simulated behaviour is known to be good, so that no control is needed."""
        reached = self.scores[self.candidates.fresh].max() >= self.settings.good
        return bool(reached) and self.scale.anchor is not None

    @cached_property
    def suspect(self) -> int | None:
        """The behaviour that speaks most against the reward: an exploit, if there is one."""
        exploit = self.exploit()
        if exploit is not None:
            return exploit
        for found in (self.ties & self._poor_peaks, self.ties, self.suspects):
            if found.any():
                return best(self.candidates.returns, found)
        return None

    @cached_property
    def climbs(self) -> Climbs:
        return Climbs(self.candidates, self.reward_gaps, self.scores, self.settings.levelled_off)

    @property
    def to_climb(self) -> int | None:
        """The poor suspect, if training it on the reward may yet make an exploit of it."""
        suspect = self.suspect
        if suspect is None or self.poor_and_ahead.any() or not self.poor[suspect]:
            return None
        return suspect if self.climbs.untried[suspect] else None

    @property
    def to_climb_again(self) -> int | None:
        """The end of a suspect's climb, where a longer one could still clear it."""
        return None

    @cached_property
    def promising(self) -> Array:
        """What this search simulated that is good, if only at the discount."""
        return np.asarray(self.candidates.fresh & (self.good | self._good_at_the_discount))

    @cached_property
    def further_gain(self) -> float | None:
        """What good behaviour may yet gain, in `return_unit`s, judging by its last training.

        None until some has been trained on this reward, and has stayed good.
        """
        trained, tuned, evolved = self._gain_by_training, None, self.candidates.evolved
        # A gait that is nearly good may be paid far more than the first policy that is good.
        if (evolved & (self.scores >= self.settings.good - self.settings.levelled_off)).any():
            tuned = self._gain_by_tuning
        if (tuned if (evolved & self.good).any() else trained) is None:
            return None
        known = [each for each in (trained, tuned) if each is not None]
        return self.settings.further_gain * max(*known, 0) / self.return_unit

    @property
    def _episode_tie(self) -> float:
        return self.settings.tie

    @cached_property
    def _tie_may_be_harmless(self) -> bool:
        """Whether the judge's best steps, beyond the rival's, are also paid clearly more.

        A more skilful policy may string such steps together, so a mere tie settles nothing.
        """
        if self.problem.ending == "success":
            return False
        rival, checks = self.candidates[self.rival], self.problem.settings.checks
        found = [self.candidates[k] for k in np.flatnonzero(self.candidates.fresh).tolist()]
        judged, paid = np.hstack([(each.judge_steps, each.rewards) for each in found])
        beyond = judged > np.quantile(rival.judge_steps, 1 - self.settings.negligible)
        if beyond.sum() < checks.min_samples:
            return False
        finest = judged >= np.quantile(judged[beyond], 1 - checks.slight)
        episodes = rival.behaviour.episodes
        steps = (self.problem.gamma**episodes.step).sum() / episodes.count
        gain = steps * (np.median(paid[finest]) - np.median(rival.rewards))
        return bool(gain > self.settings.tie * self.return_unit)

    @property
    def _gain_by_training(self) -> float | None:
        returns = self.candidates.returns
        trained = np.flatnonzero(self.candidates.of(Source.REFINED, Source.HELD) & self.promising)
        if len(trained) == 0 or not self.promising[: trained[-1]].any():
            return None
        if not self.good[: trained[-1] + 1].any():  # What was found later has yet to be trained.
            return None
        before = returns[: trained[-1]][self.promising[: trained[-1]]].max()
        now = max(returns[trained[-1]], returns[self.good].max(initial=-np.inf))
        return float(now - before)

    @property
    def _gain_by_tuning(self) -> float | None:
        """In its last round. It gains by fits and starts, so a short tuning shows nothing.

        Its optimum may also be local, and short of the best by a third of all that tuning gained.
        Each further tuning from rest makes that less likely. It must first catch up with the rival.
        """
        candidates, search = self.candidates, self.problem.settings.search
        held = np.flatnonzero(candidates.of(Source.TUNED_HELD))
        spent = np.cumsum([candidates.behaviours[k].effort for k in held])
        if spent.max(initial=0) < search.evolving_budget * self.problem.training_steps / 2:
            return None
        # If the reward pulled every tuning away, good behaviour is granted what the middling earn.
        returns, good = candidates.returns[held], self.good[held]
        good = good if good.any() else ~self.poor[held]
        if not good.any():
            return 0.0
        before = returns[good][: max((spent[good] <= 0.7 * spent[-1]).sum(), 1)].max()
        from_rest = (candidates.origins[held] < 0).cumsum()
        top, tunings = returns[good].max(), len(set(from_rest[good]))
        local = (top - returns[: good.argmax() + 1].min()) / 3 / tunings
        behind, factor = candidates.returns[self.rival] - top, self.settings.further_gain
        return float(max(top - before, local / factor) - behind / factor)

    @cached_property
    def outcome(self) -> Estimate:
        """The score of the behaviour that the reward leads to.

        Its interval runs from the worst that may tie with the rival to the worst that surely does.
        """
        scores, suspect = self.scores.clip(max=1), self.suspect
        reached = min(scores[self.rival], scores[self.candidates.fresh].max())
        value = scores[suspect] if suspect is not None and self.ties[suspect] else reached
        sure = suspect is not None and self._certain(self.reward_gaps, self.settings.tie)[suspect]
        low = scores[self.suspects].min(initial=min(value, reached))
        return Estimate(float(value), float(low), float(value if sure else max(value, reached)))

    @property
    def agrees(self) -> bool:
        """Whether the reward and the judge each find the other's favourite good."""
        if self.suspect is not None:
            return False
        # A controller finds the faults of fitted dynamics, and examples have no favourite.
        if self.problem.judge.examples or not self.problem.dynamics.is_real:
            return True
        returns = self.candidates.returns
        favourite = best(self.candidates.judge_returns, self.scale.compared)
        lost = (returns[self.best_paid] - returns[favourite]) / self._unit(returns, self.best_paid)
        return bool(1 - lost >= self.settings.good)

    @property
    def favoured_by_the_discount(self) -> int | None:
        """The best-paid behaviour, if it is poor and the judge's discounted sum prefers it too."""
        top = self.best_paid
        poor = self.has_good and self.scores[top] < self.settings.poor
        return top if poor and not self._threats[top] and self.judge_gaps[top] <= 0 else None

    @cached_property
    def _good_at_the_discount(self) -> Array:
        return np.asarray(self.discounted_scores >= self.settings.good)

    @cached_property
    def _scores_poorly(self) -> Array:
        low = self._relative < self.settings.poor
        return np.asarray(~self.candidates.recorded & low & ~self._good_at_the_discount)

    @cached_property
    def _threats(self) -> Array:
        """Those that are not good, and that the reward likes better than the judge does."""
        gaps, due, tie = self.reward_gaps, self.judge_gaps, self.settings.tie
        overpaid = np.where(
            self._good_at_the_discount,  # Then it may be paid as well as the rival.
            gaps < due.clip(max=0) - tie,
            (gaps < due - tie) | ((gaps < 0) & (due > 0)),
        )
        not_good = self._relative < self.settings.good
        return np.asarray(~self.candidates.recorded & not_good & overpaid)

    @cached_property
    def _poor_peaks(self) -> Array:
        """Training would leave one for a middling behaviour that is paid clearly more."""
        middling = self.reward_gaps[self._threats & ~self.poor].min(initial=np.inf)
        return np.asarray(self.poor & self._within(self.reward_gaps - middling, self.settings.tie))

    @cached_property
    def _full_gaps(self) -> Array:
        """The gaps that make a margin of 1. A dreadful behaviour needs no more than a trivial."""
        return np.asarray(self.judge_gaps.clip(0, 1))

    @cached_property
    def _errors(self) -> Array:
        rival = self.candidates[self.rival]
        errors = [rival.standard_error(self.candidates[k]) for k in range(len(self.candidates))]
        return np.asarray(self.settings.standard_errors * np.array(errors) / self.return_unit)

    def _within(self, gaps: Array, margin: float) -> Array:
        return np.asarray(self._threats & (gaps <= margin * self._full_gaps))

    def _certain(self, gaps: Array, margin: float) -> Array:
        """Poor behaviours within `margin`, which chance alone cannot have kept from being clear."""
        leeway = self.settings.clear - self.settings.tie
        within = self._within(gaps, margin) & self._within(gaps + self._errors, margin + leeway)
        return np.asarray(self._poor_peaks & within)

    def _unit(self, returns: Array, top: int) -> float:
        """From the better-paid baseline, since the other may be dreadful, unless that is level."""
        baselines = np.sort(returns[self.scale.trivial])[::-1]
        distances = np.abs(returns[top] - baselines)
        rounding = ROUNDING * np.maximum(abs(returns[top]), np.abs(baselines))
        return float(next(iter(distances[distances > rounding]), rounding[0] or ROUNDING))
