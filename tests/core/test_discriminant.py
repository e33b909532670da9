import numpy as np
import pytest

from reward_audit.config import IrlSettings
from reward_audit.core.demonstrations import terms
from reward_audit.core.demonstrations.contrast import Contrast, Recipe
from reward_audit.core.demonstrations.discriminant import Selector
from reward_audit.core.formulas.features import Bounded, Monomial
from reward_audit.core.formulas.variables import Block, Variables
from reward_audit.core.measures.fisher import SHRINKAGE, Moments
from reward_audit.core.transitions import Episodes

VARIABLES = Variables((Block("state", 3), Block("done", 1)))


def behaviour(mean, length=100, ends=False, seed=0):
    """Ten episodes of states that scatter by 0.1 around `mean`."""
    rows = 10 * length
    state = np.random.default_rng(seed).normal(mean, 0.1, (rows, 3))
    done = (np.arange(1, rows + 1) % length == 0) & ends
    return Episodes(state, np.zeros((rows, 0)), state, done, np.arange(11) * length)


def plain(count, proposed=()):
    return [terms.Term(Bounded(Monomial((i,)), -9, 9), 1, i in proposed) for i in range(count)]


def test_with_every_term_the_weights_are_fishers():
    rng = np.random.default_rng(0)
    mixing = np.array([[1, 2, 0], [0, 10, 0.01], [0, 0, 0.1]])
    ours, theirs = rng.normal(size=(500, 3)) @ mixing + [1, 10, 0.1], rng.normal(size=(700, 3))
    found = Selector(plain(3), 3, 3, IrlSettings())(Moments.of(ours), Moments.of(theirs))
    pooled = (np.cov(ours.T, bias=True) + np.cov(theirs.T, bias=True)) / 2
    shrunk = (1 - SHRINKAGE) * pooled + SHRINKAGE * np.diag(np.diag(pooled))
    expected = np.linalg.solve(shrunk, ours.mean(axis=0) - theirs.mean(axis=0))
    assert found.weights == pytest.approx(expected[found.chosen])
    assert sorted(found.chosen) == [0, 1, 2]


@pytest.mark.parametrize(
    ("gap", "contrasted", "chosen"), [(1.2, 3, {0, 1}), (1.6, 3, {0, 2}), (0.5, 1, {0, 2})]
)
def test_a_proposed_term_must_add_half_again_unless_places_are_kept(gap, contrasted, chosen):
    noise = np.random.default_rng(0).normal(size=(2, 5000, 3))
    select = Selector(plain(3, proposed=[2]), 2, contrasted, IrlSettings())
    shown, seen = Moments.of(noise[0] + [2, 1, gap]), Moments.of(noise[1])
    assert set(select(shown, seen).chosen) == chosen


def test_a_proposed_term_is_weighed_against_all_the_plain_ones():
    noise = np.random.default_rng(0).normal(size=(2, 5000, 4))
    shown, seen = Moments.of(noise[0] + [2, 1.5, 1, 1.6]), Moments.of(noise[1])
    assert set(Selector(plain(4, proposed=[3]), 4, 4, IrlSettings())(shown, seen).chosen) == {
        0,
        1,
        2,
    }


def test_what_was_ruled_out_stays_ruled_out():
    contrast = Contrast(behaviour([1, 1, 0]), VARIABLES, [], None, 4, 4, IrlSettings())
    first, latest = behaviour([0, 1, 0], seed=1), behaviour([1, 0, 0], seed=2)
    reward = contrast.learn(contrast.moments(first) + contrast.moments(latest), Recipe()).reward
    shown, *others = (reward(VARIABLES(b)).mean() for b in (behaviour([1, 1, 0]), first, latest))
    assert shown - max(others) > 0.6


@pytest.mark.parametrize("emphasis", ["even", "sharp", "lean", "single"])
def test_the_scale_and_the_constant_set_what_ending_is_worth(emphasis):
    shown, worst = behaviour([1, 1, 0]), behaviour([0, 0.8, 0], seed=1)
    contrast = Contrast(shown, VARIABLES, [], "failure", 4, 4, IrlSettings())
    seen = contrast.moments(worst) + contrast.moments(behaviour([0.5, 0.9, 0], seed=2))
    reward = contrast.learn(seen, Recipe(emphasis, stake=50)).reward
    paid = [reward(VARIABLES(each)).mean() for each in (shown, worst, shown.with_done(True))]
    assert paid == pytest.approx([1, 0.2, -49])


@pytest.mark.parametrize("emphasis", ["even", "sharp", "lean", "single"])
def test_with_a_goal_no_state_is_worth_lingering_in(emphasis):
    shown, other = behaviour([1, 1, 0]), behaviour([0.97, 0.98, 0], seed=1)
    contrast = Contrast(shown, VARIABLES, [], "success", 4, 4, IrlSettings())
    reward = contrast.learn(contrast.moments(other), Recipe(emphasis, stake=50)).reward
    paid = [reward(VARIABLES(each)).mean() for each in (shown, shown.with_done(True), other)]
    assert paid[:2] == pytest.approx([-1, 49])
    assert paid[2] < -1
    anywhere = VARIABLES(shown) * np.random.default_rng(0).uniform(0, 2, (len(shown), 1))
    assert reward(anywhere).max() <= -0.8 + 1e-6


@pytest.mark.parametrize(
    ("tried", "nearness"),
    [
        (behaviour([1, 0, 0], seed=3), 1),
        (behaviour([0, 0, 0], seed=3), 0),
        (behaviour([1, 0, 0], length=25, ends=True, seed=3), 0.25),
    ],
)
def test_nearness_runs_from_doing_nothing_to_lasting_as_the_demonstrations_do(tried, nearness):
    contrast = Contrast(behaviour([1, 0, 0]), VARIABLES, [], "failure", 4, 4, IrlSettings())
    seen = contrast.moments(behaviour([0, 0, 0], seed=1))
    assert contrast.nearness(tried, seen, 100) == pytest.approx(nearness, abs=0.02)
