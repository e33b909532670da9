import numpy as np
import pytest

from reward_audit.checkpoints import Checkpointer


def test_a_section_replaces_its_own_arrays_and_no_others():
    stored = []
    whole = Checkpointer({"one.old": 1, "one 2.kept": 2}, stored.append)
    whole.section("one").section("inner").save({"new": 3})
    whole.section("one").save({"last": 4})
    assert stored == [
        {"one 2.kept": 2, "one.old": 1, "one.inner.new": 3},
        {"one 2.kept": 2, "one.last": 4},
    ]


def test_work_goes_on_from_where_it_stopped_and_is_done_once():
    def stopped(unfinished):
        unfinished.save({"half": np.array(21)})
        raise InterruptedError

    first = Checkpointer()
    with pytest.raises(InterruptedError):
        first.once(stopped)
    second = Checkpointer(first.saved)
    assert second.once(lambda unfinished: {"all": 2 * unfinished.saved["half"]}) == {"all": 42}
    assert list(second.saved.values()) == [42]
    assert Checkpointer(second.saved).once(stopped) == {"all": 42}
