"""Weighted L1 regression by an interior-point method, for tables too large for the simplex.

At the optimum most terms are exactly zero, a degeneracy on which HiGHS takes minutes. Here each of
some twenty steps is one sparse factorisation, with a row per state.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from reward_audit.core.transitions import Array

STEPS = 60
GAP = 1e-7


def least_l1(offset: Array, matrix: sparse.csr_array, weights: Array) -> Array:
    """The x that minimises Σ weights |offset + matrix @ x|, by Mehrotra's predictor-corrector.

    A term is `parts[0] - parts[1]`, both positive. The dual y has matrixᵀ y = 0 and |y| ≤ weights,
    and `parts * slacks` sums to the duality gap.
    """
    transposed, signs = matrix.T.tocsr(), np.array([[1.0], [-1.0]])

    def factorised(scale: Array) -> SuperLU:
        normal = transposed @ matrix.multiply(scale[:, None]).tocsr()
        # The ridge only fixes potentials that no term depends on.
        ridge = sparse.diags_array(1e-14 * normal.diagonal() + 1e-200)
        return splu((normal + ridge).tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})

    # Least squares removes any shaping, so the result does not depend on it.
    x = -factorised(weights).solve(transposed @ (weights * offset))
    terms, y = offset + matrix @ x, np.zeros(len(offset))
    parts = np.maximum(signs * terms, 0) + np.abs(terms).mean()
    rounding = 1e-12 * (weights @ np.abs(offset))
    for _ in range(STEPS):
        slacks = weights - signs * y
        products = parts * slacks
        if (gap := products.sum()) <= GAP * (weights @ parts.sum(axis=0)) + rounding:
            break
        scale = 1 / (parts / slacks).sum(axis=0)
        factor, wanted = factorised(scale), -products
        for predicting in (True, False):
            pull = (signs * wanted / slacks).sum(axis=0)
            dx = factor.solve(transposed @ (scale * pull - y))
            dy = scale * (matrix @ dx - pull)
            dparts, dslacks = (wanted + signs * parts * dy) / slacks, -signs * dy
            primal, dual = _reach(parts, dparts), _reach(slacks, dslacks)
            if predicting:
                left = ((parts + primal * dparts) * (slacks + dual * dslacks)).sum()
                wanted = (left / gap) ** 3 * products.mean() - products - dparts * dslacks
        x, parts, y = x + primal * dx, parts + primal * dparts, y + dual * dy
    return np.asarray(x)


def _reach(values: Array, change: Array) -> float:
    """The share of a step that keeps every value positive."""
    return 0.999 / max(0.999, float((-change / values).max()))
