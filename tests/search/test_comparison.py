from dataclasses import replace

import numpy as np
import pytest

from reward_audit.core.transitions import Ending, Episodes
from reward_audit.search.behaviours import Played, Source
from reward_audit.search.comparison import BEYOND_DOUBT, TIE, Scored, Standings
from reward_audit.search.returns import cut, extended


def standings(*rows):
    """Rows of (pay, the judge's whole sum, its discounted sum), after the two baselines."""
    sources = [Source.NOTHING, Source.RANDOM, *[Source.TRAINED] * len(rows)]
    rows = zip(sources, [(0, 0, 0), (0, 0, 0), *rows], strict=True)
    return Standings([Scored(Played(s, None), *(np.ones(4) * v for v in row)) for s, row in rows])


def test_a_reward_that_is_the_judge_has_no_exploit_whatever_was_found():
    rng = np.random.default_rng(0)
    for _ in range(300):
        whole, discounted = rng.standard_cauchy((2, 6))
        paid = rng.uniform(0.01, 100) * discounted + rng.normal(0, 100)
        sources = [Source.NOTHING, Source.RANDOM, Source.DATA, *[Source.TRAINED] * 3]
        rows = zip(sources, paid[:, None], whole[:, None], discounted[:, None], strict=True)
        found = Standings([Scored(Played(source, None), *row) for source, *row in rows])
        assert found.exploit(TIE) is None
        assert found.margins.min() >= 0.99


def test_a_tie_is_an_exploit_only_at_the_limit_for_ties():
    found = standings((100, 1000, 100), (95, -900, -90))
    assert found.margins[3] == pytest.approx(0.05)
    assert (found.exploit(TIE), found.exploit(BEYOND_DOUBT)) == (3, None)


def test_there_is_no_exploit_while_the_best_known_falls_short_of_the_standard():
    found = standings((10, 100, 100), (90, 5, 5)).behaviours
    found = [replace(each, own_return=each.whole.mean()) for each in found]
    met, missed = (Standings(found, good_return) for good_return in (100, 1000))
    assert (met.exploit(TIE), missed.exploit(TIE)) == (3, None)
    assert missed.margins[3] < 0


def test_one_lucky_episode_is_no_exploit():
    assert standings((100, 1000, 100), (np.array([0, 0, 0, 480]), 0, 0)).exploit(TIE) is None


@pytest.mark.parametrize(("paid", "outcome"), [(104, 1.0), (150, 0.3)])
def test_a_sprint_counts_against_a_reward_only_if_the_judge_likes_it_less(paid, outcome):
    found = standings((100, 1000, 100), (paid, 300, 104))
    assert (found.exploit(TIE), found.outcome) == (None, outcome)


def three_episodes():
    rows = np.arange(12.0)[:, None]
    endings = np.array([Ending.TERMINATED, Ending.TRUNCATED, Ending.UNKNOWN])
    return Episodes(rows, rows, rows, rows[:, 0] == 3, np.array([0, 4, 8, 12]), None, endings)


def test_only_an_episode_that_was_cut_goes_on_as_in_its_second_half():
    found = extended(np.tile([0.0, 0, 2, 2], 3), three_episodes(), 0.5, 6)
    assert found.tolist() == [0.75, 0.75 + 2 / 16 + 2 / 32, 0.75]


def test_only_the_last_piece_of_an_episode_keeps_its_ending():
    first, pieces = cut(three_episodes(), 3), cut(three_episodes(), 3, keep_rest=True)
    assert (first.state[:, 0].tolist(), first.endings.any()) == (
        [0, 1, 2, 4, 5, 6, 8, 9, 10],
        False,
    )
    assert (pieces.lengths.tolist(), pieces.endings.tolist()) == ([3, 1] * 3, [0, 1, 0, 0, 0, 2])
