"""What a step reports in `info`, recorded beside its transition."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from reward_audit.config import PPOSettings
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.rl.experience import Collector


class Counter(gym.Env):
    """It counts to 3, 4 or 5, and says so in many ways."""

    observation_space, action_space = gym.spaces.Box(0, 9), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count, self.last = 0, self.np_random.integers(3, 6)
        return np.zeros(1, np.float32), {"count": -1}

    def step(self, action):
        self.count += 1
        done = self.count == self.last
        info = {"count": self.count, "more": {"pair": np.array([self.count, action])}}
        info |= {"text": "a", "picture": np.zeros((9, 9)), "other": 1.0}
        return np.float32([self.count]), 0.0, done, False, info | ({"won": done} if done else {})


def lanes(mode):
    return lambda: SyncVectorEnv([Counter] * 3, autoreset_mode=mode)


def hold(states, *_):
    return np.ones(len(states), int)


@pytest.mark.parametrize("make_env", [Counter, *map(lanes, AutoresetMode)])
def test_each_row_has_the_info_of_its_own_step(make_env):
    plain = Simulator.of(make_env)
    simulator = plain.recording_info(["count", "won", "more/*", "text", "picture"])
    rngs = [np.random.default_rng(seed) for seed in range(2)]
    with closing(Collector(simulator, rngs, PPOSettings())) as collector:
        experience = collector.collect(lambda states, _: (states, hold(states)))
    rolled = rollout(simulator, hold, np.arange(7))
    for found in (rolled, simulator.roll_out(30, 0), experience.episodes(1)):
        assert sorted(found.info) == ["count", "more/pair", "won"]
        assert (found.info["count"] == found.next_state[:, 0]).all()
        assert (found.info["more/pair"] == np.c_[found.next_state, found.action]).all()
        assert (found.info["won"] == found.done).all()
    assert plain.roll_out(5, 0).info == {}
    assert plain.info_keys() == ["count", "more/pair", "other", "won"]


def test_a_built_in_robot_gives_gymnasiums_terms():
    plain = Simulator("Hopper-v5")
    found = plain.recording_info(["reward_*"]).roll_out(50, 0)
    assert sorted(found.info) == ["reward_ctrl", "reward_forward", "reward_survive"]
    np.testing.assert_allclose(sum(found.info.values()), found.logged, atol=1e-6)
    np.testing.assert_array_equal(found.state, plain.roll_out(50, 0).state)
