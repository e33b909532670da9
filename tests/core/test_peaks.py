import numpy as np
import pytest

from reward_audit.core.formulas.peaks import peak


def test_a_bonus_is_found_from_its_side_and_a_slope_is_no_part_of_it():
    def pay(rows):
        bonus = 8 * np.exp(-0.5 * np.square((rows[:, :2] - [1, -2]) / [0.1, 3]).sum(axis=1))
        return bonus + 5 * rows[:, 2]

    found = peak(pay, np.array([1.04, -1.0, 0]), np.array([1.0, 10, 1]), usual=0)
    assert found.factors == (0, 1)
    assert (np.abs(np.subtract(found.centre, [1, -2])) < [0.01, 0.3]).all()
    assert found.widths == pytest.approx([0.1, 3], rel=0.02)
    assert peak(lambda rows: 9 + rows[:, 2], np.zeros(3), np.ones(3), usual=0) is None


def test_a_row_at_the_top_of_a_bonus_is_its_centre():
    found = peak(lambda rows: np.exp(-0.5 * (rows[:, 0] / 0.03) ** 2), np.zeros(1), np.ones(1), 0)
    assert (found.centre, found.widths) == ((0.0,), pytest.approx((0.03,), rel=0.02))
