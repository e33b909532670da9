"""A model beside its reference: the published distances, and the formula of their difference."""

from collections.abc import Callable

import numpy as np

from reward_audit.audits import formulas
from reward_audit.audits.subject import Subject
from reward_audit.core import distances, ranking
from reward_audit.core.formula import fit_formula
from reward_audit.core.intervals import Estimate
from reward_audit.core.mdp import Planner
from reward_audit.core.transitions import Array, Batch, Episodes, Reward, Table
from reward_audit.core.unshaping import rms
from reward_audit.inputs.stepper import Stepper
from reward_audit_client.resources.audits import Comparison, Formula
from reward_audit_client.resources.common import Interval

EPIC_ROWS, DARD_ROWS, STARC_ROWS = 8192, 512, 192
STARC_HORIZON = 30
MAX_NUMBERS = 2_000_000
SAME = 0.005  # A difference under this share of the reward's size is not worth a formula.


def compare(subject: Subject) -> Comparison:
    found = {"epic": _epic(subject)}
    if subject.compared:
        found["distance"] = subject.compared.distance
    if isinstance(subject.data, Table):
        found["dard"] = _dard(subject, distances.table_dynamics(subject.data))
        found["starc"] = _starc_on_table(subject)
    elif subject.simulator and Stepper.can_set(subject.simulator):
        stepper = Stepper(subject.simulator, subject.seed)
        if stepper.replay(subject.data).moves:
            found["dard"] = _dard(subject, stepper.outcomes)
            found["starc"] = _starc_by_rollouts(subject, stepper)
    intervals = {
        name: Interval(each.value, each.low, each.high)
        for name, each in found.items()
        if np.isfinite([each.value, each.low, each.high]).all()
    }
    return Comparison(**intervals, difference=_difference(subject) if subject.compared else None)


def _both(subject: Subject, canonical: Callable[[Reward], Array]) -> tuple[Array, Array]:
    assert subject.reference is not None
    return canonical(subject.model), canonical(subject.reference)


def _rows(subject: Subject, count: int) -> tuple[Batch, Array, Array | None]:
    """Transitions, their weights and their episodes: all of a table, or some of a dataset."""
    data = subject.sample.data
    if isinstance(data, Table):
        return data, data.probability, None
    count = min(count, max(64, MAX_NUMBERS // data.state[0].size))
    rows = np.random.default_rng(subject.seed).permutation(len(data))[:count]
    return data.rows(rows), np.ones(len(rows)), data.episode[rows]


def _epic(subject: Subject) -> Estimate:
    rows, weights, groups = _rows(subject, EPIC_ROWS)
    anchors = distances.epic_anchors(subject.sample.data, subject.seed)
    a, b = _both(subject, lambda r: distances.epic_canonical(r, rows, anchors, subject.gamma))
    return distances.pearson(a, b, weights, groups, subject.seed)


def _dard(subject: Subject, dynamics: distances.Dynamics) -> Estimate:
    rows, weights, groups = _rows(subject, DARD_ROWS)
    here, there = dynamics(rows.state), dynamics(rows.next_state)
    a, b = _both(subject, lambda r: distances.dard_canonical(r, rows, here, there, subject.gamma))
    return distances.pearson(a, b, weights, groups, subject.seed)


def _starc_on_table(subject: Subject) -> Estimate:
    """Skalse et al. (2024): the uniform policy's advantages, compared at unit length."""
    table = subject.sample.data
    assert isinstance(table, Table)
    planner = Planner(table, subject.gamma)
    a, b = _both(subject, lambda r: planner.advantages(r(table), planner.uniform).ravel())
    return distances.direction(a, b, None, subject.seed)


def _starc_by_rollouts(subject: Subject, stepper: Stepper) -> Estimate:
    """An advantage is the return after the recorded action less that after a random one.

    Both go on by the same random actions and are closed as terminal, so that shaping cancels.
    """
    rows, _, groups = _rows(subject, STARC_ROWS)
    drawn = stepper.random_actions(len(rows) * STARC_HORIZON)
    plans = drawn.reshape(len(rows), STARC_HORIZON, *drawn.shape[1:])
    random = stepper.branches(rows.state, plans)
    plans[:, 0] = rows.action
    recorded = stepper.branches(rows.state, plans)

    def value(reward: Reward, data: Episodes) -> Array:
        closed = np.isin(np.arange(len(data)), data.last_rows)
        paid = reward(Batch(data.state, data.action, data.next_state, closed))
        return ranking.returns(data, paid, subject.gamma)

    a, b = _both(subject, lambda r: value(r, recorded) - value(r, random))
    return distances.direction(a, b, groups, subject.seed)


def _difference(subject: Subject) -> Formula:
    """model = scale × reference + terms + shaping, the scale being fitted with the terms."""
    space, ours, theirs = subject.shared
    data, variables = subject.sample.data, subject.variables
    rest = distances.apart_from(ours, theirs)
    if rms(rest) <= max(SAME * rms(ours), subject.canonical.noise):
        message = f"Up to shaping it is {ours @ theirs / (theirs @ theirs):.3g} × the reference."
        return Formula(fits=True, message=message, terms=[], r2=1.0, curve=[])
    fitted = fit_formula(rest, data, variables, space.without(theirs), subject.seed, subject.device)
    formula = formulas.view(fitted, subject)
    if fitted.fits:
        left = ours - space.remove(fitted.reward(variables(data)))
        formula.message = (
            f"Up to shaping it is {left @ theirs / (theirs @ theirs):.3g} × the reference "
            f"{formulas.written(formula.terms, leading_sign=True)}."
        )
    else:
        formula.message = "No short formula describes how it differs from the reference."
    return formula
