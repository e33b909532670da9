from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from reward_audit.core.least_change import least_change

CHARGES = np.tile([0, np.inf], (8, 1))


def test_the_cheaper_of_two_changes_is_made_in_any_units():
    effects, costs = np.array([[1e6, -2e-6], [1e6, -1e-6]]), np.array([3e6, 1e-6])
    bounds, counted = np.tile([-np.inf, np.inf], (2, 1)), np.zeros(2, bool)
    assert least_change(effects, np.array([4.0, 3]), costs, bounds, counted, 5) == pytest.approx(
        [0, -3e6]
    )


def test_demands_that_conflict_have_no_answer():
    effects, counted = np.array([[1.0], [-1]]), np.zeros(1, bool)
    assert least_change(effects, np.ones(2), np.ones(1), CHARGES[:1], counted, 5) is None


@pytest.mark.parametrize("seed", range(5))
def test_a_few_changes_meet_the_demands_nearly_as_cheaply_as_the_best_few(seed):
    rng = np.random.default_rng(seed)
    effects, needed, costs = rng.uniform(0.2, 1, (12, 8)), np.ones(12), rng.uniform(1, 1.2, 8)
    found = least_change(effects, needed, costs, CHARGES, np.ones(8, bool), 2)
    pairs = map(list, combinations(range(8), 2))
    best = min(linprog(costs[pair], -effects[:, pair], -needed).fun for pair in pairs)
    assert np.count_nonzero(found) <= 2
    assert (effects @ found >= needed - 1e-6).all()
    assert costs @ found <= 1.35 * best
