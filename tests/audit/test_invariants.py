"""What must not change a result: a reward's scale and shaping, and the order of episodes."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.test_wrong_passes import FALLING, forward, logged, plus
from tests.support.jobs import analyse, mlp, shaped

DATA = logged(FALLING, forward)
few = settings(max_examples=3)


def learned(batch):
    """Near the truth, and like no short formula in particular."""
    return forward(batch) + mlp(6, 3, 0.05)(np.hstack([batch.state, batch.action]))


def result(reward, data=DATA):
    return analyse(reward, data, steps=["formula", "checks"], search=False)


@cache
def plain():
    return result(learned)


def weights(audit, scale=1.0):
    return {t.feature: t.weight / scale for t in audit.formula.terms if t.feature != "1"}


def values(audit):
    names = ("logged_reward", "ranking", "best_episodes", "coverage")
    return {check.name: check.value for check in audit.checks if check.name in names}


@few
@given(st.floats(-300, 300))
def test_a_constant_changes_no_other_term(constant):
    found = analyse(plus(learned, constant), DATA, steps=["formula"])
    assert weights(found) == pytest.approx(weights(plain()), rel=0.02)
    assert found.formula.r2 == pytest.approx(plain().formula.r2, abs=1e-6)


@few
@given(st.integers(0, 99), st.sampled_from([1e-3, 7, 1e3]))
def test_shaping_and_scale_change_no_term_and_no_status(seed, scale):
    found = result(shaped(learned, mlp(4, seed), scale))
    assert weights(found, scale) == pytest.approx(weights(plain()), rel=1e-3)
    assert [c.status for c in found.checks] == [c.status for c in plain().checks]
    assert values(found) == pytest.approx(values(plain()), abs=1e-3)


@few
@given(st.permutations(range(DATA.count)))
def test_the_order_of_episodes_changes_nothing(order):
    found = result(learned, DATA.take(np.array(order)))
    assert weights(found) == pytest.approx(weights(plain()), rel=1e-4)
    assert [c.status for c in found.checks] == [c.status for c in plain().checks]
    assert values(found) == pytest.approx(values(plain()), abs=1e-4)
