"""What a change is chosen from: the original reward, and the steps on which a change is weighed."""

from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Array, Episodes, Reward, join
from reward_audit.models.edits import Edit
from reward_audit.models.terms import terms_of
from reward_audit.repair.constraints import RepairConstraints
from reward_audit.search.pool import Pool, sampled

DATA_ROWS, ROWS_PER_BEHAVIOUR = 20_000, 2500
Bounds: TypeAlias = dict[Edit, tuple[float, float]]  # The least and the most of each edit.


class Steps:
    """Some steps, and what the reward and each edit pay them."""

    def __init__(self, episodes: Episodes, problem: "RepairProblem") -> None:
        self.episodes, self._problem = episodes, problem
        self.variables = problem.variables(episodes)
        self.unshaped = problem.pool.reward(episodes)
        self.feature = cache(lambda feature: feature(self.variables))

    @cached_property
    def rewards(self) -> Array:
        """As the reward gives them, with its shaping."""
        return self._problem.pool.reward.as_given(self.episodes)

    def of(self, edit: Edit) -> Array:
        """Compute what one unit of the edit adds to each step."""
        if edit.kind == "weight":
            return self._terms[:, edit.number]
        return edit.of(self.rewards if edit.kind == "cap" else self.feature(edit.feature))

    @cached_property
    def _terms(self) -> Array:
        terms = terms_of(self._problem.reward)
        assert terms is not None
        return terms.values(self.episodes)


class RepairProblem:
    """`pool` is under the original `reward`. `found` are the steps that the constraints weigh."""

    def __init__(
        self, reward: Reward, pool: Pool, constraints: RepairConstraints, variables: Variables
    ) -> None:
        self.pool, self.constraints, self.variables = pool, constraints, variables
        self.reward, self.settings = reward, pool.problem.settings.repair
        candidates = pool.comparison.candidates
        episodes = [each.episodes for each in candidates.behaviours]
        good = [episodes[k] for k in np.flatnonzero(pool.comparison.good)]
        good_steps = join([sampled(each, ROWS_PER_BEHAVIOUR) for each in good])
        data = good_steps if pool.data is None else sampled(pool.data, DATA_ROWS)
        self.found = Steps(constraints.rows, self)
        self.data = Steps(data, self)
        self.good = Steps(good_steps, self)
        self.idle = Steps(episodes[candidates.idle], self)
        self.random = Steps(episodes[candidates.random], self)

    @cached_property
    def usual(self) -> Array:
        """The variables of the data and of good behaviour: (steps, variables)."""
        return np.vstack([self.data.variables, self.good.variables])

    @cached_property
    def deviation(self) -> float:
        """The reward's over the data, unless that is all one behaviour's and hardly varies."""
        going = self.data.unshaped[~self.data.episodes.done]
        with_random = np.concatenate([self.data.unshaped, self.random.unshaped])
        return float(max(going.std(), with_random.std() / 4)) or 1.0
