"""What a change is chosen from: the original reward, and what audits have found against it.

A return is linear in the rewards of single steps. So "good behaviour must earn more than this poor
one" is a linear constraint on the amounts of a change, in a simulator and on a table alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from reward_audit.audit.weights.pricing import Pricing
from reward_audit.config import Settings
from reward_audit.core.formulas.variables import Role, Variables
from reward_audit.core.transitions import Array, Batch, Episodes, Reward, reads
from reward_audit.models import edits
from reward_audit.models.edits import Amounts, Edit
from reward_audit.models.patches import Patch
from reward_audit.models.terms import Terms, terms_of

Bounds: TypeAlias = dict[Edit, tuple[float, float]]  # The least and the most of each edit.


@dataclass(frozen=True, eq=False)
class Original:
    """The reward, and what a change to it may read. The last two are the gate's, if payable."""

    reward: Reward
    variables: Variables
    success: Reward | None = None
    objective: Reward | None = None

    @property
    def judge(self) -> Reward | None:
        return self.success or self.objective

    def patch(self, amounts: Amounts) -> Patch:
        return edits.patch(amounts, self.variables, terms_of(self.reward), self.judge)


def observed(reward: Reward, discrete: bool) -> Role:
    """The observation to charge for: one that the reward reads. A hole is only ever arrived at."""
    arrives = discrete and reads(reward, "next_state")
    return "state" if reads(reward, "state") and not arrives else "next_state"


@dataclass(frozen=True, eq=False)
class Constraint:
    """`weights` · statistics ≥ `least`, against the behaviour with the number `against`."""

    against: int
    weights: Array
    least: float = 0.0


def margins(
    against: int, lead: Array, unit: Array, margin: float, least: float
) -> Iterator[Constraint]:
    """Good behaviour's `lead` is `margin` of its lead over trivial behaviour, and is no trifle."""
    yield Constraint(against, lead - margin * unit)
    yield Constraint(against, lead, least)


class Steps:
    """Some steps, and what the reward and each edit pay them."""

    def __init__(self, rows: Batch, problem: "RepairProblem") -> None:
        self.rows, self._original = rows, problem.original
        self.variables = self._original.variables(rows)
        self.rewards, self.unshaped = self._original.reward(rows), problem.unshaped(rows)
        self.feature = cache(lambda feature: feature(self.variables))

    def of(self, edit: Edit) -> Array:
        """Compute what one unit of the edit adds to each step."""
        if edit.kind == "weight":
            return self._terms[:, edit.number]
        if edit.kind in edits.OF_THE_JUDGE and self._original.judge:
            return self._original.judge(self.rows)
        return edit.of(self.rewards if edit.kind == "cap" else self.feature(edit.feature))

    def added(self, amounts: Amounts) -> Array:
        return np.asarray(sum(amount * self.of(edit) for edit, amount in amounts.items()))

    @cached_property
    def _terms(self) -> Array:
        terms = terms_of(self._original.reward)
        assert terms is not None
        return terms.values(self.rows)


class RepairProblem(ABC):
    """`found` are the steps that the constraints weigh. The others say what a change disturbs."""

    found: Steps
    data: Steps
    good: Steps
    idle: Steps
    random: Steps
    good_steps: float
    """The discounted length of good behaviour's episodes."""

    def __init__(self, original: Original, settings: Settings) -> None:
        self.original, self.variables = original, original.variables
        self.settings, self.verdict = settings.repair, settings.verdict

    @abstractmethod
    def statistics(self, rewards: Array) -> Array:
        """What the constraints are written in, given a reward for each of the steps `found`."""

    @abstractmethod
    def constraints(self, margin: float) -> list[list[Constraint]]:
        """Those for each good behaviour. It is enough that one of them is paid best."""

    @abstractmethod
    def objects_to(self, changed: Reward) -> bool:
        """Whether the audit's rule finds a behaviour against it, which is then constrained."""

    @abstractmethod
    def pricing(self, terms: Terms) -> Pricing:
        """The audit's rule under any weights for the reward's `terms`."""

    @abstractmethod
    def name(self, behaviour: int) -> str:
        """Say what the behaviour with this number does."""

    def unshaped(self, rows: Batch) -> Array:
        """The reward as the audit sums it."""
        return self.original.reward(rows)

    def keeps_order(self, change: Array) -> bool:
        """Whether `change`, for each step of `data`, leaves a repair of this reward."""
        return True

    @property
    def exploits(self) -> list[Episodes]:
        """Those that audits named, where there are steps around them to probe."""
        return []

    @property
    def observed(self) -> Role:
        return observed(self.original.reward, self.data.rows.discrete_states)

    @cached_property
    def usual(self) -> Array:
        """The variables of the data and of good behaviour: (steps, variables)."""
        return np.vstack([self.data.variables, self.good.variables])

    @cached_property
    def deviation(self) -> float:
        """The reward's over the data, unless that is all one behaviour's and hardly varies."""
        going = self.data.unshaped[~self.data.rows.done]
        with_random = np.concatenate([self.data.unshaped, self.random.unshaped])
        return float(max(going.std() if len(going) else 0, with_random.std() / 4)) or 1.0

    def size(self, amounts: Amounts) -> float:
        """A change's deviation over the data's steps, in the reward's. Endings are left out."""
        going = self.data.added(amounts)[~self.data.rows.done]
        return float(going.std()) / self.deviation if len(going) else 0.0
