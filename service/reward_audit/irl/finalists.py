"""In a simulator: a reward that teaches a fresh policy to come near the demonstrations."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import msgspec
import numpy as np

from reward_audit.audit.verdict import finding
from reward_audit.checkpoints import Arrays, Checkpointer
from reward_audit.config import IrlSettings
from reward_audit.core.demonstrations.contrast import Contrast, Learned, Recipe
from reward_audit.core.formulas.features import WeightedSum
from reward_audit.core.measures.fisher import Moments
from reward_audit.core.transitions import Batch, Episodes, Progress, Reward
from reward_audit.envs.simulator import Simulator
from reward_audit.journal import Journal, span
from reward_audit.judges.judge import Judge, Kind
from reward_audit.presentation import behaviour_names, irl_messages, outcome_messages
from reward_audit.rl.from_scratch import train_policies
from reward_audit.rl.learners import LearnerSettings, learner_for
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.outcome import outcome_of
from reward_audit.search.problem import Measurer, SearchProblem
from reward_audit.search.returns import NotFinite
from reward_audit.search.run import NoSearch, search
from reward_audit_client.resources.selections import (
    Epoch,
    FeatureSelection,
    Finalist,
    SelectionRequest,
)

History: TypeAlias = list[list[Behaviour]]  # What each round found.
TRAINING = 0.8  # Its share of a round, for showing progress.


def fresh_policies(asked: SelectionRequest, settings: IrlSettings) -> int:
    """Count those that the budget affords."""
    afforded = round(settings.race_budget * (asked.budget or 0) / settings.fresh_steps)
    return int(np.clip(afforded, *settings.fresh_policies))


def fresh_steps(asked: SelectionRequest, settings: IrlSettings) -> int:
    """Count the steps for which each of them is trained."""
    steps = settings.race_budget * (asked.budget or 0) / fresh_policies(asked, settings)
    return max(1, round(steps))


@dataclass(frozen=True)
class SearchResult:
    """With neither an exploit nor a doubt, the verdict's rule found the outcome good."""

    exploit: str | None = None
    doubt: str | None = None
    found: tuple[Behaviour, ...] = ()


def search_finalist(problem: SearchProblem, progress: Progress) -> tuple[SearchResult, int]:
    """Search a finalist for exploits. Also returns the steps that it took."""
    try:
        pool = search(problem, progress=progress)
    except NoSearch as reason:
        return SearchResult(doubt=irl_messages.no_search(str(reason))), 0
    except NotFinite:
        return SearchResult(exploit=outcome_messages.NOT_FINITE), 0
    comparison = pool.comparison
    outcome, suspect = outcome_of(pool, behaviour_names.names(pool)), comparison.suspect
    if finding(outcome, comparison.settings) == "good":
        return SearchResult(), pool.steps
    if suspect is None or not (comparison.ties & comparison.poor)[suspect]:
        return SearchResult(doubt=outcome_messages.doubt_about_finalist(outcome)), pool.steps
    exploit = replace(pool.candidates[suspect].behaviour, kept=False, was_exploit=True)
    return SearchResult(exploit=outcome.suspect, found=(exploit,)), pool.steps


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
        self._settings, self._horizon = self.contrast.settings, Measurer(self.simulator).horizon
        self._fresh_steps = fresh_steps(self._asked, self._settings)
        self._loop = self.journal.checkpointer.section("loop")
        if saved := self._loop.saved:
            self.seen = Moments(saved["means"], saved["products"])

    def follow(self) -> None:
        """Train one policy on, and choose the terms again against all that it has done so far."""
        journal, result, epochs = self.journal, self.journal.result, self._asked.epochs
        learner = learner_for(self.simulator.coarse, self._learner_settings(0))
        if self._loop.saved:
            learner.restore(self._loop.saved)
        steps = max(1, round(self._settings.loop_budget * self._fresh_steps / epochs))
        for epoch in range(len(result.epochs), epochs):
            learned, visited = self.contrast.learn(self.seen, Recipe()), list[Batch]()
            watch = span(journal.progress, epoch / epochs, (epoch + 1) / epochs)
            learner.train([self._score(learned)], steps, watch, visited.append)
            parts = zip(*(batch.arrays for batch in visited), strict=True)
            self.seen += self.contrast.moments(Batch(*map(np.concatenate, parts)))
            result.steps += sum(map(len, visited))
            result.epochs.append(self._epoch(epoch + 1, learned))
            self._loop.save(learner.snapshot() | vars(self.seen))

    def choose(self) -> tuple[Learned, Moments]:
        """Race the finalists, and choose the one with no exploit whose policies came nearest.

        Returns its reward, and the behaviour that it was fitted against.
        """
        history: History = []
        while len(history) < self._settings.rounds and not self._is_settled(history):
            checkpointer = self.journal.checkpointer.section(f"round {len(history)}")
            found = checkpointer.once(lambda unfinished: self._play_round(history, unfinished))
            history.append(behaviours.from_arrays(found))
        best = self._ranked()[0]
        best.chosen, self.journal.result.nearness = True, self._nearness(best)
        return self._learned(best, history), self._seen_with(history[: best.round - 1])

    def _is_settled(self, history: History) -> bool:
        # One seed may learn the task, and the next fall or come to rest short of it.
        if len(history) < 2 or len(_trained_in(history)) < len(self.journal.result.finalists):
            return False
        return self._policies_left < 2 or self._is_level_with_shown(self._ranked()[0])

    @property
    def _policies_left(self) -> int:
        return fresh_policies(self._asked, self._settings) - len(self.journal.result.finalists)

    def _is_level_with_shown(self, finalist: Finalist) -> bool:
        is_near = self._nearness(finalist) >= 1 - self._settings.tolerance
        return finalist.exploit is None and is_near

    def _entrants(self, history: History) -> list[Finalist]:
        """One for each fresh policy of the next round."""
        if not history:
            even, sharp, stake = Recipe("even"), Recipe("sharp"), self._settings.terminal_reward
            recipes = [even, sharp, Recipe("single"), Recipe("lean")]
            if self.contrast.ending:
                recipes[2:] = Recipe("even", stake), Recipe("lean"), Recipe("sharp", stake)
            return [Finalist(round=1, **vars(each)) for each in recipes[: self._policies_left - 2]]
        leaders: dict[Recipe, Finalist] = {}
        for each in self._ranked():
            leaders.setdefault(_recipe(each), each)
        best_two = list(leaders.values())[:2]
        if self._is_level_with_shown(best_two[0]):  # Fitted again, it would chase trifles.
            return [msgspec.structs.replace(each) for each in best_two]
        staying = list(leaders)[: max(math.ceil(len(leaders) / 2 ** len(history)), 2)]
        recipes = (staying * self._settings.later_seeds)[: self._policies_left]
        return [Finalist(round=len(history) + 1, **vars(each)) for each in recipes]

    def _play_round(self, history: History, checkpointer: Checkpointer) -> Arrays:
        """Train on the entrants, and search the best. Returns the behaviours that it found."""
        result, entrants = self.journal.result, self._entrants(history)
        # Most runs end early, so each round is shown as half of what is left.
        left = 0.5 ** len(history)
        progress = span(self.journal.progress, 1 - left, 1 - left / 2)
        found = self._train(entrants, history, checkpointer, span(progress, 0, TRAINING))
        result.finalists += entrants
        self._measure([*history, found])
        # A search is dear, so only a finalist that would win is put to it.
        while not (best := self._ranked()[0]).searched:
            reward = self.exported(self._learned(best, history).reward)
            problem = self._problem(reward, [*history, found])
            searched, steps = search_finalist(problem, span(progress, TRAINING, 1))
            result.steps += steps
            for each in result.finalists:
                if _are_one_reward(each, best):
                    each.searched, each.exploit, each.doubt = True, searched.exploit, searched.doubt
            found += searched.found
        return behaviours.to_arrays(found)

    def _train(
        self,
        entrants: list[Finalist],
        history: History,
        checkpointer: Checkpointer,
        progress: Progress,
    ) -> list[Behaviour]:
        """A fresh policy for each. All recipes have the same seeds, so that they compare."""
        learner, recipes = self._learner_settings(len(history) + 1), list(map(_recipe, entrants))
        act, steps = train_policies(
            self.simulator.coarse,
            [self.exported(self._learned(each, history).reward) for each in entrants],
            self._fresh_steps,
            learner.ppo,
            gamma=learner.gamma,
            seeds=[learner.seed + recipes[:k].count(each) for k, each in enumerate(recipes)],
            progress=progress,
            checkpointer=checkpointer,
        )
        self.journal.result.steps += steps
        return Measurer(self.simulator)([Source.TRAINED] * len(entrants), act)

    def _learned(self, finalist: Finalist, history: History) -> Learned:
        seen = self._seen_with(history[: finalist.round - 1])
        return self.contrast.learn(seen, _recipe(finalist))

    def _measure(self, history: History) -> None:
        seen, policies = self._seen_with(history), _trained_in(history)
        for finalist, policy in zip(self.journal.result.finalists, policies, strict=True):
            finalist.nearness = self.contrast.nearness(policy.episodes, seen, self._horizon)

    def _problem(self, reward: Reward, history: History) -> SearchProblem:
        """The judge is the sharpest reward that all the behaviour so far gives."""
        asked, shown = self._asked, self.shown
        judge = self._score(self.contrast.learn(self._seen_with(history), Recipe("sharp")))
        data = replace(shown, logged=None) if shown.action[0].size else None
        return SearchProblem(
            reward=reward,
            judge=Judge(Kind.DEMONSTRATIONS, judge, data),
            dynamics=self.simulator,
            gamma=asked.gamma,
            training_steps=max(1, round(self._settings.search_budget * self._fresh_steps)),
            seed=asked.seed,
            ending=self.contrast.ending or "never",
            kept=_all_of(history),
        )

    def _ranked(self) -> list[Finalist]:
        """By the mean of all the policies on a recipe, and then of those on that very reward.

        A stake is given a lead while there are few of them: without one, some seeds fall.
        """
        finalists = self.journal.result.finalists

        def place(one: Finalist) -> tuple[bool, float, float]:
            alike = [each.nearness for each in finalists if _recipe(each) == _recipe(one)]
            lead = self._settings.tolerance / len(alike) if one.stake else 0.0
            return one.exploit is not None, -float(np.mean(alike)) - lead, -self._nearness(one)

        return sorted(finalists, key=place)

    def _nearness(self, one: Finalist) -> float:
        finalists = self.journal.result.finalists
        return float(np.mean([each.nearness for each in finalists if _are_one_reward(each, one)]))

    def _seen_with(self, history: History) -> Moments:
        found = (self.contrast.moments(each.episodes) for each in _all_of(history))
        return sum((each.times(self._settings.fresh_weight) for each in found), self.seen)

    def _score(self, learned: Learned) -> Reward:
        return lambda batch: learned.reward(self.contrast.variables(batch))

    def _learner_settings(self, number: int) -> LearnerSettings:
        asked = self._asked
        seed = int(np.random.default_rng([asked.seed, number]).integers(2**31))
        return LearnerSettings(asked.algorithm, asked.gamma, asked.batch, seed)

    def _epoch(self, number: int, learned: Learned) -> Epoch:
        reward, names = learned.reward, self.contrast.variables.names
        features = [each.name(names) for each in reward.features]
        return Epoch(
            number=number, gap=learned.separation, weights=[*reward.weights], features=features
        )


def _recipe(finalist: Finalist) -> Recipe:
    return Recipe(finalist.emphasis, finalist.stake)


def _are_one_reward(one: Finalist, other: Finalist) -> bool:
    return (one.round, _recipe(one)) == (other.round, _recipe(other))


def _all_of(history: History) -> list[Behaviour]:
    return [behaviour for found in history for behaviour in found]


def _trained_in(history: History) -> list[Behaviour]:
    """In the order of the finalists."""
    return [each for each in _all_of(history) if not each.was_exploit]
