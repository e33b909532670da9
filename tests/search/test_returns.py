"""Which shaping of a reward the search compares."""

import numpy as np
import pytest

from reward_audit.envs.dynamics import own_reward
from reward_audit.search.returns import Scorer
from tests.audit.test_wrong_passes import FALLING


def moved(batch):
    return (batch.next_state - batch.state)[:, 0].astype(float)


def shaped(batch):
    return moved(batch) + batch.discounts(0.99) * batch.next_state[:, 1] - batch.state[:, 1]


def scorer(reward, judge):
    ours, theirs = (Scorer(each, "reward", 0.99, FALLING, None) for each in (reward, judge))
    ours.keep_form_of(theirs, FALLING, 0.1)
    return ours


def test_a_reward_that_follows_its_judge_as_given_is_left_so(monkeypatch):
    monkeypatch.setattr("reward_audit.search.returns.ROUGHER", np.inf)
    monkeypatch.setitem(vars(FALLING), "logged", 3 * moved(FALLING))
    assert scorer(moved, own_reward)(FALLING) == pytest.approx(moved(FALLING))
    assert scorer(shaped, own_reward)(FALLING) != pytest.approx(shaped(FALLING), abs=0.01)
