"""In a simulator: a reward that teaches a fresh policy to come near the demonstrations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from reward_audit.audit.verdict import finding
from reward_audit.core.demonstrations.contrast import Contrast, Learned, Recipe
from reward_audit.core.demonstrations.discriminant import Moments
from reward_audit.core.formulas.features import WeightedSum
from reward_audit.core.transitions import Batch, Episodes, Progress, Reward
from reward_audit.envs.simulator import Simulator
from reward_audit.journal import Journal, span
from reward_audit.judges.judge import Judge, Kind
from reward_audit.presentation import behaviour_names, outcome_messages
from reward_audit.rl.learners import LearnerSettings, learner_for
from reward_audit.search import rounds
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.outcome import outcome_of
from reward_audit.search.problem import Measurer, SearchProblem
from reward_audit.search.returns import NotFinite
from reward_audit.search.rounds import History, Outcome
from reward_audit.search.run import NoSearch, search
from reward_audit_client.resources.selections import (
    Epoch,
    FeatureSelection,
    Finalist,
    SelectionRequest,
)

# Shares of the budget: for the policy in the loop, each fresh one, and each that a search trains.
FOLLOWING, FRESH, SEARCHING = 0.125, 0.15, 0.015
ROUNDS, NEAR_ENOUGH = 2, 0.95
STAKE = 50.0
SAFER = 0.05  # Of nearness, to a finalist with a stake: without one, some seeds fall and some not.
FRESH_WEIGHT = 3  # What a fresh policy or an exploit counts for, in epochs of the loop.
LOOP = "loop."


def fresh_steps(asked: SelectionRequest) -> int:
    return max(1, round(FRESH * (asked.budget or 0)))


def _is_near(finalist: Finalist) -> bool:
    return finalist.exploit is None and finalist.nearness >= NEAR_ENOUGH


def _is_same(one: Finalist, other: Finalist) -> bool:
    return (one.round, one.emphasis, one.stake) == (other.round, other.emphasis, other.stake)


@dataclass(frozen=True)
class _Tried:
    """What a search said of a finalist. With neither an exploit nor a doubt, the rule passed it."""

    exploit: str | None = None
    doubt: str | None = None
    found: tuple[Behaviour, ...] = ()


@dataclass
class Imitation:
    """`exported` opens a reward's ONNX file, so that what is tested is what users get.

    The first of `seen` is doing nothing.
    """

    contrast: Contrast
    shown: Episodes
    simulator: Simulator
    seen: Moments
    exported: Callable[[WeightedSum], Reward]
    journal: Journal[FeatureSelection]

    def __post_init__(self) -> None:
        self._asked: Any = self.journal.result.settings
        if saved := self.journal.kept(LOOP):
            self.seen = Moments(saved["means"], saved["products"])

    def follow(self) -> None:
        """Train one policy on, and choose the terms again against all that it has done so far."""
        journal, result, epochs = self.journal, self.journal.result, self._asked.epochs
        learner = learner_for(self.simulator, self._settings(0))
        if saved := journal.kept(LOOP):
            learner.restore(saved)
        for epoch in range(len(result.epochs), epochs):
            learned, visited = self.contrast.learn(self.seen, Recipe()), list[Batch]()
            steps = max(1, round(FOLLOWING * self._asked.budget / epochs))
            watch = span(journal.progress, epoch / epochs, (epoch + 1) / epochs)
            learner.train([self._score(learned)], steps, watch, visited.append)
            parts = zip(*(batch.arrays for batch in visited), strict=True)
            self.seen += self.contrast.moments(Batch(*map(np.concatenate, parts)))
            result.steps += sum(map(len, visited))
            result.epochs.append(self._epoch(epoch + 1, learned))
            journal.keep_as(LOOP, learner.snapshot() | vars(self.seen))

    def choose(self) -> tuple[Learned, Moments]:
        """The finalist with no exploit whose fresh policy came nearest, and what made it."""
        history, _ = rounds.until_settled(self._enter, self._challenge, ROUNDS, self.journal)
        best = self._ranked()[0]
        best.chosen, self.journal.result.nearness = True, best.nearness
        return self._learned(best, history), self._with(history[: best.round - 1])

    def _enter(self, history: History) -> list[Finalist]:
        """Later the best two again, or the best with a stake too if it ended wrongly."""
        if history:
            best, second = self._ranked()[:2]
            if _is_near(best):  # Fitted again, against policies this good, it would chase trifles.
                return [msgspec.structs.replace(each) for each in (best, second)]
            played = self._fresh(history)[self.journal.result.finalists.index(best)]
            recipes = [Recipe(each.emphasis, each.stake) for each in (best, second)]
            in_time = (
                self.contrast.timeliness(played.episodes, Measurer(self.simulator).horizon) >= 0.95
            )
            if not (in_time or best.stake):
                recipes[1] = Recipe(best.emphasis, STAKE)
        else:
            third = Recipe("even", STAKE) if self.contrast.ending else Recipe("single")
            recipes = [Recipe("even"), Recipe("sharp"), third]
        return [Finalist(round=len(history) + 1, **vars(recipe)) for recipe in recipes]

    def _challenge(self, entered: list[Finalist], history: History, progress: Progress) -> Outcome:
        result, steps = self.journal.result, fresh_steps(self._asked)
        found = rounds.train_fresh(
            self.simulator,
            [self.exported(self._learned(each, history).reward) for each in entered],
            steps,
            self._settings(len(history) + 1),
            self.journal,
            span(progress, 0, 0.8),
        )
        result.steps += steps * len(found)
        result.finalists += entered
        self._measure([*history, found])
        # A search is dear, so only a finalist that would win is put to it.
        while not (best := self._ranked()[0]).searched:
            reward = self.exported(self._learned(best, history).reward)
            tried = self._search(reward, [*history, found], span(progress, 0.8, 1))
            for each in [each for each in result.finalists if _is_same(each, best)]:
                each.searched, each.exploit, each.doubt = True, tried.exploit, tried.doubt
            found += tried.found
        # Where nothing ends, one seed may learn the task and the next come to rest short of it.
        return Outcome(found, _is_near(best) and bool(self.contrast.ending or history))

    def _learned(self, finalist: Finalist, history: History) -> Learned:
        recipe = Recipe(finalist.emphasis, finalist.stake)
        return self.contrast.learn(self._with(history[: finalist.round - 1]), recipe)

    def _measure(self, history: History) -> None:
        seen, limit = self._with(history), Measurer(self.simulator).horizon
        for finalist, played in zip(
            self.journal.result.finalists, self._fresh(history), strict=True
        ):
            finalist.nearness = self.contrast.nearness(played.episodes, seen, limit)

    def _search(self, reward: Reward, history: History, progress: Progress) -> _Tried:
        """The judge is the sharpest reward that all the behaviour so far gives."""
        asked, shown = self._asked, self.shown
        judge = self._score(self.contrast.learn(self._with(history), Recipe("sharp")))
        data = replace(shown, logged=None) if shown.action[0].size else None
        problem = SearchProblem(
            reward=reward,
            judge=Judge(Kind.DEMONSTRATIONS, judge, data),
            dynamics=self.simulator,
            gamma=asked.gamma,
            training_steps=max(1, round(SEARCHING * asked.budget)),
            seed=asked.seed,
            ending=self.contrast.ending or "never",
            kept=rounds.all_of(history),
        )
        try:
            pool = search(problem, progress=progress)
        except NoSearch as reason:
            return _Tried(doubt=f"There was none, since {reason}.")
        except NotFinite:
            return _Tried(exploit=outcome_messages.NOT_FINITE)
        self.journal.result.steps += pool.steps
        comparison, names = pool.comparison, behaviour_names.names(pool)
        outcome, suspect = outcome_of(pool, names), comparison.suspect
        if finding(outcome, comparison.settings) == "good":
            return _Tried()
        if suspect is None or not (comparison.ties & comparison.poor)[suspect]:
            return _Tried(doubt=outcome_messages.doubt_about_finalist(outcome))
        exploit = replace(pool.candidates[suspect].behaviour, kept=False, was_exploit=True)
        return _Tried(exploit=outcome.suspect, found=(exploit,))

    def _ranked(self) -> list[Finalist]:
        """One policy says little, so a recipe that was tried twice is held to the mean of both."""
        finalists = self.journal.result.finalists

        def place(one: Finalist) -> tuple[bool, float, float]:
            alike = [f for f in finalists if (f.emphasis, f.stake) == (one.emphasis, one.stake)]
            mean = float(np.mean([each.nearness for each in alike]))
            return one.exploit is not None, -mean - SAFER * bool(one.stake), -one.nearness

        return sorted(finalists, key=place)

    def _with(self, history: History) -> Moments:
        found = (self.contrast.moments(each.episodes) for each in rounds.all_of(history))
        return sum((each.times(FRESH_WEIGHT) for each in found), self.seen)

    def _fresh(self, history: History) -> list[Behaviour]:
        """In the order of the finalists."""
        found = rounds.all_of(history)
        return [each for each in found if each.source is Source.TRAINED and not each.was_exploit]

    def _score(self, learned: Learned) -> Reward:
        return lambda batch: learned.reward(self.contrast.variables(batch))

    def _settings(self, number: int) -> LearnerSettings:
        asked = self._asked
        seed = int(np.random.default_rng([asked.seed, number]).integers(2**31))
        return LearnerSettings(asked.algorithm, asked.gamma, asked.batch, seed)

    def _epoch(self, number: int, learned: Learned) -> Epoch:
        reward, names = learned.reward, self.contrast.variables.names
        features = [each.name(names) for each in reward.features]
        return Epoch(
            number=number, gap=learned.separation, weights=[*reward.weights], features=features
        )
