"""Exact simplification where states are discrete. A shaped reward is affine in the table Φ."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from reward_audit.core.shaping import interior
from reward_audit.core.shaping.costs import Cost
from reward_audit.core.transitions import Array, Batch, Episodes, Table

REWEIGHTINGS = 20
SIMPLEX_TERMS = 5000


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms `offset + matrix @ x` whose weighted mean size is a cost."""

    offset: Array
    matrix: sparse.csr_array
    weights: Array

    def at(self, x: Array) -> Array:
        return np.asarray(self.offset + self.matrix @ x)

    def differences(self, first: Array, second: Array, weights: Array) -> "Terms":
        return Terms(
            self.offset[first] - self.offset[second],
            self.matrix[first] - self.matrix[second],
            weights,
        )


def shaping_matrix(batch: Batch, states: Array, gamma: float) -> sparse.csr_array:
    """Row t, times Φ on the rising `states`, is the shaping of transition t."""
    rows = np.tile(np.arange(len(batch)), 2)
    at = np.searchsorted(states, np.concatenate([batch.next_state, batch.state]))
    values = np.concatenate([batch.discounts(gamma), -np.ones(len(batch))])
    return sparse.csr_array((values, (rows, at)), shape=(len(batch), len(states)))


def redistribution_matrix(table: Table) -> sparse.csr_array:
    """Each column moves reward between two successors of one (s, a), at equal expectation."""
    order = np.argsort(table.choice, kind="stable")
    same = np.flatnonzero(np.diff(table.choice[order]) == 0)
    a, b = order[same], order[same + 1]
    values = np.concatenate([table.probability[b], -table.probability[a]])
    where = np.concatenate([a, b]), np.tile(np.arange(len(a)), 2)
    return sparse.csr_array((values, where), shape=(len(table), len(a)))


def table_terms(table: Table, rewards: Array, matrix: sparse.csr_array, smooth: bool) -> Terms:
    """Every outcome by its probability; if `smooth`, every pair in which one follows the other."""
    terms = Terms(rewards, matrix, table.probability)
    if not smooth:
        return terms
    rows, shape = np.arange(len(table)), (len(table), table.states)
    ends = sparse.csr_array((table.probability * ~table.done, (rows, table.next_state)), shape)
    starts = sparse.csr_array((table.probability, (rows, table.state)), shape)
    pairs = (ends @ starts.T).tocoo()
    return terms.differences(pairs.row, pairs.col, pairs.data)


def episode_terms(
    data: Episodes, rewards: Array, states: Array, gamma: float, smooth: bool
) -> Terms:
    """Each distinct transition, or pair of them, once, weighted by how often it happened."""
    keys = np.column_stack([data.state, data.next_state, data.done, rewards])
    _, first, kind, counts = np.unique(
        keys, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    terms = Terms(rewards[first], shaping_matrix(data.rows(first), states, gamma), counts)
    if not smooth:
        return terms
    steps = np.column_stack([kind[data.continued], kind[data.continued + 1]])
    pairs, counts = np.unique(steps, axis=0, return_counts=True)
    return terms.differences(pairs[:, 0], pairs[:, 1], counts)


def least_l1(terms: Terms, weights: Array) -> Array:
    """The x that minimises Σ weights |terms|, from the dual, which has a row per state only:

    maximise offset · y subject to matrixᵀ y = 0 and |y| ≤ weights. Its multipliers are x.
    """
    size = float(np.abs(terms.offset).max()) or 1.0  # HiGHS's tolerances are absolute.
    bound = weights / weights.mean()
    if len(weights) > SIMPLEX_TERMS:
        return interior.least_l1(terms.offset / size, terms.matrix, bound) * size
    solution = linprog(
        -terms.offset / size,
        A_eq=terms.matrix.T,
        b_eq=np.zeros(terms.matrix.shape[1]),
        bounds=np.column_stack([-bound, bound]),
        method="highs",
    )
    if not solution.success:
        raise ArithmeticError(f"the linear program was not solved: {solution.message}")
    return np.asarray(solution.eqlin.marginals * size)


def least_log(terms: Terms, cost: Cost, start: Array) -> Array:
    """Reweighted L1: log(1 + |x|) lies under its tangent, so no round can raise the cost."""
    best, lowest = start, cost.mean(terms.at(start), terms.weights)
    tolerance = 1e-9 if len(terms.offset) <= SIMPLEX_TERMS else 1e-3
    for _ in range(REWEIGHTINGS):
        x = least_l1(terms, terms.weights / (1 + np.abs(terms.at(best))))
        value = cost.mean(terms.at(x), terms.weights)
        if value >= lowest * (1 - tolerance):
            break
        best, lowest = x, value
    return best
