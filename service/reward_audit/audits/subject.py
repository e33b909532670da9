"""A reward under audit, with the analyses that several steps and checks share."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from reward_audit.audits.naming import Naming
from reward_audit.core import distances, mdp
from reward_audit.core.coverage import action_coverage
from reward_audit.core.formula import Formula, fit_formula
from reward_audit.core.intervals import Estimate
from reward_audit.core.potentials import Probe
from reward_audit.core.simplify import Simplified, simplify_episodes, simplify_table
from reward_audit.core.split import sample
from reward_audit.core.transitions import (
    Array,
    Episodes,
    Progress,
    Reward,
    Table,
    ignore_progress,
    join,
)
from reward_audit.core.unshaping import ROUNDING, Canonical, ShapingSpace, influence, rms
from reward_audit.core.variables import Variables
from reward_audit.inputs.simulator import Simulator
from reward_audit_client.resources.audits import AuditRequest
from reward_audit_client.resources.gates import GateSpec

MAX_INFLUENCE_COLUMNS = 512
EQUIVALENT = 0.02  # Rewards this close differ by rounding, and by what projection misses.


@dataclass(frozen=True, eq=False)
class Rows:
    """Transitions, the model's rewards on them, and their rows in the dataset (-1 if added)."""

    data: Episodes | Table
    rewards: Array
    origin: Array


@dataclass(frozen=True, eq=False)
class Yardstick:
    """What the model is judged against, on the sample. A log has no `reward` to ask.

    `ours` is the model's residual, less the same shapings as `residual`.
    """

    name: str
    values: Array
    residual: Array
    ours: Array
    distance: Estimate
    reward: Reward | None = None

    @property
    def equivalent(self) -> bool:
        return self.distance.high < EQUIVALENT

    @cached_property
    def excess(self) -> Array:
        """How much more the model pays, row by row, with both residuals at unit size."""
        return np.asarray(self.ours / (rms(self.ours) or 1) - self.residual / rms(self.residual))


@dataclass(eq=False)
class Subject:
    """`added` are exploratory rollouts. `epsilon` is that of the model's coarsest number type."""

    model: Reward
    data: Episodes | Table
    request: AuditRequest
    gamma: float
    spec: GateSpec = field(default_factory=GateSpec)
    reference: Reward | None = None
    simulator: Simulator | None = None
    added: Episodes | None = None
    naming: Naming = field(default_factory=Naming)
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    epsilon: float = float(np.finfo(np.float32).eps)
    parity: str | None = None
    progress: Progress = ignore_progress

    @property
    def seed(self) -> int:
        return self.request.seed

    @cached_property
    def rewards(self) -> Array:
        return self.model(self.data)

    @cached_property
    def studied(self) -> Rows:
        """The dataset, or with added rollouts a part small enough for them to count."""
        if self.added is None or isinstance(self.data, Table):
            return Rows(self.data, self.rewards, np.arange(len(self.data)))
        own = sample(self.data, self.seed)
        return Rows(
            join([own.data, self.added]),
            np.append(self.rewards[own.rows], self.model(self.added)),
            np.append(own.rows, np.full(len(self.added), -1)),
        )

    @cached_property
    def sample(self) -> Rows:
        """What distances and formulas are measured on."""
        data = self.studied.data
        if isinstance(data, Table):
            rows = mdp.reachable_rows(data)
            chosen: Episodes | Table = data.select(rows)
        else:
            part = sample(data, self.seed)
            chosen, rows = part.data, part.rows
        return Rows(chosen, self.studied.rewards[rows], self.studied.origin[rows])

    @cached_property
    def coverage(self) -> float:
        """A table holds every action in every state."""
        data = self.studied.data
        if isinstance(data, Table):
            return 1.0
        return action_coverage(sample(data, self.seed).data, self.seed, self.device)

    @cached_property
    def simplified(self) -> list[Simplified]:
        data, rewards = self.studied.data, self.studied.rewards
        if isinstance(data, Table):
            return simplify_table(data, rewards, self.gamma, self.request.redistribute)
        return simplify_episodes(
            data, rewards, self.model, self.gamma, self.seed, self.device, self.progress
        )

    @cached_property
    def probe(self) -> Probe:
        return Probe.of(self.model, self.sample.data, self.seed)

    @cached_property
    def canonical(self) -> Canonical:
        return Canonical.of(self.probe, self.sample.data, self.sample.rewards, self.gamma)

    @cached_property
    def space(self) -> ShapingSpace:
        return ShapingSpace(self.sample.data, self.gamma, self.seed, self.device, self.canonical)

    @cached_property
    def residual(self) -> Array:
        """The reward on the sample, less its shaping."""
        return self.space.remove(self.canonical.values)

    @cached_property
    def constant(self) -> Array:
        """The residual of a reward of 1."""
        return _constant(self.space, self.sample.data)

    @cached_property
    def variables(self) -> Variables:
        return Variables.of(self.sample.data, "state", "action")

    @cached_property
    def formula(self) -> Formula:
        if rms(self.residual) <= self.canonical.noise:
            return Formula((), 0.0, (), 0)
        data = self.sample.data
        return fit_formula(self.residual, data, self.variables, self.space, self.seed, self.device)

    @cached_property
    def columns(self) -> Variables:
        return Variables.columns(self.data, "state", "action")

    @cached_property
    def influences(self) -> Array | None:
        """For each of `columns`, its part in how the reward varies; their squares sum to 1."""
        if sum(block.width for block in self.columns.blocks) > MAX_INFLUENCE_COLUMNS:
            return None
        moved = np.append(
            *influence(self.probe, self.sample.data, self.model, self.gamma, self.seed)
        )
        moved[moved <= self.canonical.noise**2] = 0
        return np.asarray(np.sqrt(moved / max(moved.sum(), 1e-300)))

    @cached_property
    def log(self) -> Yardstick | None:
        """None where there is no log, or it is all shaping on this data and so says nothing."""
        logged = self.sample.data.logged
        if logged is None or rms(residual := self.space.remove(logged)) <= ROUNDING * rms(logged):
            return None
        distance = distances.up_to_shaping(
            self.residual, residual, self.constant, self.space.groups, self.seed
        )
        return Yardstick("the logged rewards", logged, residual, self.residual, distance)

    @cached_property
    def other(self) -> "Subject | None":
        """The reference as a subject of its own, on the same rows."""
        return replace(self, model=self.reference, reference=None) if self.reference else None

    @cached_property
    def shared(self) -> tuple[ShapingSpace, Array, Array]:
        """The shapings of both model and reference, and the residual of each."""
        assert self.other is not None
        both = self.canonical, self.other.canonical
        space = ShapingSpace(self.sample.data, self.gamma, self.seed, self.device, *both)
        return space, space.remove(both[0].values), space.remove(both[1].values)

    @cached_property
    def compared(self) -> Yardstick | None:
        """The reference, unless it is all shaping on this data."""
        if self.other is None:
            return None
        space, ours, theirs = self.shared
        if rms(theirs) <= self.other.canonical.noise:
            return None
        constant = _constant(space, self.sample.data)
        distance = distances.up_to_shaping(ours, theirs, constant, space.groups, self.seed)
        values = self.other.sample.rewards
        return Yardstick("the reference", values, theirs, ours, distance, self.reference)

    @cached_property
    def yardsticks(self) -> list[Yardstick]:
        """Those that the gate leaves on. A model is no evidence about itself."""
        reference = None if self.reference is self.model else self.compared
        rules = self.spec.checks
        return [
            yardstick
            for name, yardstick in (("reference", reference), ("logged_reward", self.log))
            if yardstick and all(rule.enabled for key, rule in rules.items() if key == name)
        ]

    @cached_property
    def baseline(self) -> "Subject | None":
        """The reference at the model's scale, for limits that are relative to it."""
        reference = self.reference
        if reference is None or self.compared is None:
            return None
        scale = rms(self.shared[1]) / rms(self.shared[2])
        return replace(self, model=lambda batch: scale * reference(batch), reference=None)


def _constant(space: ShapingSpace, data: Episodes | Table) -> Array:
    return space.remove(np.ones(len(data))) if data.done.any() else np.zeros(len(data))
