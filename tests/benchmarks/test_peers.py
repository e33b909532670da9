import numpy as np
import pytest

from benchmarks import peers
from benchmarks.batched import Batched
from reward_audit.envs.simulator import Simulator


@pytest.mark.parametrize(
    ("paid", "verdict"),
    [([1, 5, 6, 9], "pass"), ([9, 5, 6, 1], "fail"), ([2, 2, 2, 2], "inconclusive")],
)
def test_agreement_goes_by_the_order_of_episodes(paid, verdict):
    assert peers.by_agreement(paid, [0, 1, 2, 3])["verdict"] == verdict


def test_a_peer_is_paid_for_the_state_that_it_saw_also_after_a_reset():
    simulator = Simulator("Pendulum-v1", {"max_episode_steps": 2})
    lanes = Batched(simulator, 3, reward=lambda batch: batch.state[:, 2])
    seen = lanes.reset()
    for step in range(4):
        following, paid, ended, _ = lanes.step(np.ones((3, 1), np.float32))
        assert np.array_equal(paid, seen[:, 2])
        assert ended.all() == (step % 2 == 1)
        seen = following
