"""Discounted sums along a sequence of steps."""

import numpy as np
from scipy.linalg import solve_banded

from reward_audit.core.transitions import Array


def to_go(values: Array, gamma: float) -> Array:
    """Σₖ γᵏ vₜ₊ₖ for each t, by solving xₜ - γ xₜ₊₁ = vₜ. scipy's filters are slow to import."""
    bands = np.repeat([[-gamma], [1.0]], len(values), axis=1)
    return np.asarray(solve_banded((0, 1), bands, values.astype(float), check_finite=False))
