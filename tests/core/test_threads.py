import threading

import pytest
import torch

from reward_audit.core.threads import beside, single_threaded


@pytest.fixture
def five_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(5)
    yield
    assert torch.get_num_threads() == 5
    torch.set_num_threads(before)


def test_work_beside_keeps_its_share_of_the_threads_whatever_the_body_takes(five_threads):
    both, seen = threading.Barrier(2, timeout=30), []

    def work():
        both.wait()
        seen.append(torch.get_num_threads())
        both.wait()

    with beside(work):
        with single_threaded():
            both.wait()
            both.wait()
        seen.append(torch.get_num_threads())
    assert seen == [2, 3]


def test_its_error_is_raised(five_threads):
    with pytest.raises(ZeroDivisionError), beside(lambda: 1 / 0):
        pass
