"""Safe ranges, and new weights, over behaviours whose returns are known in closed form."""

import numpy as np
import pytest

from reward_audit.audit.verdict import finding
from reward_audit.audit.weights.choosing import new_weights
from reward_audit.audit.weights.in_pool import PoolPricing
from reward_audit.audit.weights.ranges import safe_range, with_margin
from reward_audit.config import VerdictSettings
from reward_audit.search.behaviours import Source
from reward_audit.search.outcome import outcome_of
from tests.support.priced import WALKER, behaviour, pool, pricing, under

RANDOM, IDLE, SHUFFLE, WALK = WALKER


def limits(priced, name):
    found = safe_range(priced, priced.terms.names.index(name))
    return found and [end.limit for end in found]


def chosen(priced, *tried):
    weights = new_weights(priced, [np.array(list(each.values())) for each in tried])
    return dict(zip(priced.terms.names, weights.tolist(), strict=True))


def is_good(behaviours, **weights):
    """By a pool that is made anew for these weights, as an audit's is."""
    found = pool(behaviours, **weights)
    return finding(outcome_of(found, ["it"] * len(behaviours)), VerdictSettings()) == "good"


@pytest.mark.parametrize("energy", [1, 30, -5])
def test_a_range_ends_where_the_margin_does_whatever_the_weight_is_now(energy):
    """Walking must lead shuffling by 0.3 of its lead over idling: 0.5 - e/10 > 0.3 (0.8 - e/10),
    or e < 3.71. And it must lead random actions: 1 - e/10 > 0.1 - e, or e > -1.
    """
    low, high = safe_range(pricing(energy=energy), 0)
    assert (-1 <= low.limit <= -0.99, high.limit) == (True, 3.7)
    assert (low.threat.behaviour, high.threat.behaviour) == (RANDOM, SHUFFLE)


def test_the_margin_grows_with_the_change_and_never_cuts_off_the_given_weight():
    priced = pricing()
    low, high = with_margin(priced, 0, *safe_range(priced, 0))
    assert (-0.6 < low.limit < -0.45, 2.6 < high.limit < 3.4) == (True, True)
    near_the_end = pricing(energy=3.6)
    assert with_margin(near_the_end, 0, *safe_range(near_the_end, 0))[1].limit >= 3.6


def test_a_term_that_only_helps_has_no_upper_limit():
    """0.5 t - 0.1 > 0.3 (0.8 t - 0.1), or t > 0.269."""
    assert limits(pricing(), "tracking") == [0.27, None]


def test_ranges_agree_with_the_rule_on_any_pool():
    rng, sources, ends = np.random.default_rng(0), [each.source for each in WALKER], 0
    for _ in range(10):
        paid = [dict(zip("abc", rng.normal(size=3), strict=True)) for _ in sources]
        found = [behaviour(s, s is Source.REFINED, **p) for s, p in zip(sources, paid, strict=True)]
        for end in safe_range(pricing(found), 0) or ():
            assert is_good(found, a=end.weight)
            assert end.threat is None or not is_good(found, a=end.beyond)
            ends += end.threat is not None
    assert ends >= 5


def test_a_term_that_tells_nothing_apart_is_free_only_if_the_rest_is_sound():
    found = [
        behaviour(source, paid, alive=1, speed=paid)
        for source, paid in [(Source.RANDOM, 0), (Source.IDLE, 0), (Source.REFINED, 1)]
    ]
    assert limits(pricing(found), "alive") == [None, None]
    assert limits(pricing(found, speed=-1), "alive") is None
    assert limits(pricing(found), "speed") == [0, None]


def test_the_outcome_must_be_good_by_every_judge():
    stroll = behaviour(Source.TRAINED, 0.9, tracking=0.9, energy=-0.05)
    first = pool([*WALKER, stroll], energy=0.1)
    second = under(first, lambda episodes: episodes.info["tracking"] == 1)
    terms = first.problem.reward
    assert PoolPricing([first], terms).threat(terms.weights) is None
    assert PoolPricing([first, second], terms).threat(terms.weights).behaviour is stroll


def test_the_term_that_is_too_heavy_is_cut_to_well_inside_its_range():
    lazy = pricing(energy=30)
    first = chosen(lazy)
    second = chosen(lazy, first)
    assert (first["tracking"], 3.7 / 3 < first["energy"] <= 3.7 / 2) == (1, True)
    assert (second["tracking"], second["energy"] <= 3.7 / 4) == (1, True)
    assert first["energy"] == round(first["energy"], 1)


def test_two_terms_are_cut_where_no_one_will_do():
    """Spinning and leaping each track as well as walking does, and earn a bonus besides."""
    found = [
        behaviour(Source.RANDOM, 0, tracking=0, spin=0, leap=0, upright=0),
        behaviour(Source.IDLE, 0, tracking=0, spin=0, leap=0, upright=0),
        behaviour(Source.TUNED, 0, tracking=1, spin=9, leap=0, upright=0),
        behaviour(Source.TUNED, 0, tracking=0, spin=0, leap=9, upright=1),
        behaviour(Source.REFINED, 1, tracking=1, spin=0, leap=0, upright=1),
    ]
    priced = pricing(found)
    assert [limits(priced, name) for name in ("tracking", "spin", "leap", "upright")] == [None] * 4
    weights = chosen(priced)
    assert (weights["tracking"], weights["upright"]) == (1, 1)
    assert min(weights["spin"], weights["leap"]) > 0
    assert all(is_good(found, **weights | {name: 2 * weights[name]}) for name in ("spin", "leap"))


def test_a_sign_is_turned_only_where_nothing_else_will_do():
    assert chosen(pricing(energy=-5))["energy"] < 0
    assert chosen(pricing(tracking=-1))["tracking"] > 0


def test_there_are_no_new_weights_for_a_sound_reward_or_with_nothing_good_to_go_by():
    assert new_weights(pricing()) is None
    assert not pricing(WALKER, 100, energy=30).can_be_good
    assert new_weights(pricing(WALKER, 100, energy=30)) is None
