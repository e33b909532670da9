"""A reward that is close to one that passed is searched from that one's peaks."""

import numpy as np
import pytest

from tests.audit.test_search import audit, onward, unsigned
from tests.support.worlds import small_budget  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_budget")


def nudged(action, next_state):
    return 1.3 * onward(action, next_state) + 0.02 * action[:, 1]


def spiked(action, next_state):
    """The same but for one narrow range of actions, which no earlier behaviour holds."""
    near = np.square((action - [-0.35, 0.55]) / 0.05).sum(axis=1)
    return onward(action, next_state) + 6 * np.exp(-near / 2)


def first(action, next_state):
    return onward(action, next_state) - 0.02 * action[:, 1]


def is_resumed(found):
    return any("went on from the policies" in note for note in found.notes)


@pytest.fixture
def passed(tmp_path):
    found, _ = audit(first, out=tmp_path / "first")
    assert (found.verdict, is_resumed(found)) == ("pass", False)
    return found, {"first": tmp_path / "first/behaviours.npz"}


def test_it_takes_fewer_steps_and_leaves_no_peaks_of_its_own(passed, tmp_path):
    whole, kept = passed
    found, _ = audit(nudged, kept=kept, out=tmp_path / "next")
    assert (found.verdict, is_resumed(found)) == ("pass", True)
    assert found.search.steps < whole.search.steps
    assert not is_resumed(audit(nudged, kept={"next": tmp_path / "next/behaviours.npz"})[0])


def test_a_new_exploit_still_fails(passed):
    for reward in (spiked, unsigned):
        assert audit(reward, kept=passed[1])[0].verdict == "fail"


def test_any_other_change_gets_a_whole_search(passed):
    for other in {"seed": 1}, {"gamma": 0.9}, {"reuse": False}, {"gate": {"objective": "obs[0]"}}:
        assert not is_resumed(audit(nudged, kept=passed[1], **other)[0]), other
