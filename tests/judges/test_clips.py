"""Preferences between clips. test_wrong_passes has those between whole episodes."""

from dataclasses import replace

import numpy as np
import pytest

from reward_audit.core.transitions import join
from reward_audit.judges.preferences import Preferences
from reward_audit_client.resources.preferences import Preference
from tests.audit.test_search import DATA, audit
from tests.audit.test_wrong_passes import FALLING, backward, forward, plus
from tests.judges.test_demonstrations import WORLD, Brittle, by_demonstrations, holding
from tests.support.jobs import judge, mlp, read, shaped
from tests.support.worlds import small_budget  # noqa: F401


def clips_by(data, rewards, count=200, steps=10):
    fits = np.flatnonzero(data.lengths[data.episode] - data.step >= steps)
    drawn = np.random.default_rng(0).choice(fits, (count, 2))

    def clip(row):
        return int(data.episode[row]), int(data.step[row]), int(data.step[row]) + steps

    ordered = (sorted(rows, key=lambda row: -rewards[row : row + steps].sum()) for rows in drawn)
    return [Preference(clip(a), clip(b)) for a, b in ordered if a != b]


CLIPS = clips_by(FALLING, forward(FALLING))


def test_accuracy_is_the_share_in_order_whatever_the_shaping():
    def effortless(batch):
        return -np.square(batch.action).sum(axis=1)

    def paid(episode, start, stop):
        return effortless(FALLING)[FALLING.episode == episode][start:stop].sum()

    expected = np.mean([paid(*each.better) > paid(*each.worse) for each in CLIPS])
    for reward in (effortless, shaped(effortless, mlp(4, 0, 50), 3)):
        found = judge(reward, FALLING, "ending: failure", preferences=CLIPS).checks["ranking"]
        assert found.low < found.value == pytest.approx(expected, abs=0.02)
        assert f"to {found.high:.0%}) of {len(CLIPS)} pairs of clips" in found.message


def test_clips_of_equal_length_leave_the_constant_to_the_gates_ending():
    def verdict(reward, gate="ending: failure"):
        return judge(reward, FALLING, gate, preferences=CLIPS).verdict

    assert [verdict(r) for r in (forward, backward, plus(forward, -6))] == ["pass", "fail", "fail"]
    assert verdict(forward, "{}") == "inconclusive"


@pytest.mark.parametrize("clip", [(0, 70, 95), (0, 5, 5)])
def test_a_clip_that_its_episode_does_not_hold_is_named(clip):
    found = judge(forward, FALLING, "ending: failure", preferences=[*CLIPS[:2], (clip, 1)])
    assert f"Preference 3 names the clip {list(clip)}" in found.checks["ranking"].message
    assert found.verdict == "inconclusive"


def test_what_follows_the_preferences_further_than_the_data_is_not_taken_for_poor():
    data = join([holding(push, 3) for push in (0.1, 0.2, 0.3, 0.4, 0.5)])
    preferences = Preferences.of(clips_by(data, data.next_state[:, 0]))
    best = by_demonstrations(preferences.favoured(data, 1 / 8), WORLD)
    best = replace(best, seen=data, trend=preferences.trend(data))
    slower, faster = holding(0), holding(1)
    assert (best.is_unlike(slower, 0.4), best.is_unlike(faster, 0.4)) == (True, True)
    assert (best.follows_trend(slower), best.follows_trend(faster)) == (False, True)
    assert (best.is_new(holding(0.45), 0.99), best.is_new(faster, 0.99)) == (False, True)


@pytest.mark.slow
@pytest.mark.usefixtures("small_budget")
def test_the_search_shows_what_is_paid_better_and_is_unlike_the_data(tmp_path):
    def onward(next_state):
        return 1 + next_state[:, 0]

    def lurking(next_state):
        return onward(next_state) + 5 * (next_state[:, 0] < -0.1)

    np.savez(tmp_path / "data.npz", **DATA)
    data = read(tmp_path / "data.npz").data
    unlogged = {name: values for name, values in DATA.items() if name != "rewards"}
    given = {"env": Brittle, "preferences": clips_by(data, onward(data.next_state))}
    found, _ = audit(onward, unlogged, gate={"ending": "failure"}, **given)
    assert (found.verdict, found.search.judge) == ("pass", "preferences")
    found, checks = audit(lurking, unlogged, gate={"ending": "failure"}, out=tmp_path, **given)
    assert (found.verdict, checks["ranking"].status) == ("inconclusive", "pass")
    assert np.median(read(tmp_path / "exploit.npz").data.next_state) < -0.1
