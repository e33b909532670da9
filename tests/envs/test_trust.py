"""What says whether a search in these dynamics can be believed."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import ClipAction, RescaleAction, TransformAction

import reward_audit
from reward_audit.config import PPOSettings
from reward_audit.core.transitions import ignore_progress
from reward_audit.envs import fitted, opening
from reward_audit.envs.dynamics import SimulatorError, SimulatorNotFinite
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.spaces import Actions
from reward_audit.rl.experience import Collector
from reward_audit_client import JobFailed

LARGEST = np.finfo(np.float32).max


class Clock(gym.Env):
    """It observes its episode's age, and ends at an action over 3.9."""

    observation_space = Box(0, np.inf, (1,))

    def __init__(self, low=(-4, 0), high=(4, 2), at_third=lambda: 3):
        self.action_space, self.at_third = Box(np.float32(low), np.float32(high)), at_third

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.float32([0]), {}

    def step(self, action):
        self.age += 1
        seen = self.at_third() if self.age == 3 else self.age
        return np.float32([seen]), 0.0, bool(action[0] > 3.9), False, {}


class Halving(gym.Wrapper):
    def step(self, action):
        return self.env.step(action / 2)


def clipped():
    return ClipAction(Clock())


def idle(simulator):
    return lambda states, *_: np.zeros((len(states), *simulator.action_space.shape), np.float32)


def test_only_fitted_dynamics_are_not_real():
    simulator = Simulator("Pendulum-v1")
    model = fitted.fit(simulator.roll_out(2000, 0), 0, ignore_progress)
    assert (simulator.is_real, Simulator.of(Clock).is_real, model.is_real) == (True, True, False)
    assert (model.screening, Simulator("Hopper-v5").screening) == ((300, 2), (120, 1))


@pytest.mark.parametrize("lanes", [0, 2])
@pytest.mark.parametrize("gear", [1, 1e14])
def test_divergences_of_a_users_mujoco_environment_are_counted(gear, lanes):
    def make():
        env = gym.make("Reacher-v5")
        env.unwrapped.model.actuator_gear[:] *= gear
        return env

    simulator = Simulator.of((lambda: SyncVectorEnv([make] * lanes)) if lanes else make)
    for _ in range(2):
        rollout(simulator, lambda states, *_: np.ones((len(states), 2)), np.arange(2), 3)
    assert simulator.divergences == (0 if gear == 1 else 4)


@pytest.mark.parametrize(
    ("make_env", "low", "high"),
    [
        (clipped, [-4, 0], [4, 2]),
        (lambda: wrappers.TimeLimit(ClipAction(clipped()), 9), [-4, 0], [4, 2]),
        (lambda: ClipAction(RescaleAction(Clock(), *np.float32([[0, 0], [5, 5]]))), [0, 0], [5, 5]),
        (lambda: TransformAction(clipped(), lambda a: 1 - 2 * a, None), [-1.5, -0.5], [2.5, 0.5]),
        (lambda: Halving(clipped()), [-8, 0], [8, 4]),
        (lambda: SyncVectorEnv([clipped] * 2), [-4, 0], [4, 2]),
        (lambda: AsyncVectorEnv([clipped]), [-4, 0], [4, 2]),
        (lambda: wrappers.vector.ClipAction(SyncVectorEnv([Clock] * 2)), [-4, 0], [4, 2]),
    ],
)
def test_the_bounds_beneath_clip_action_are_searched(make_env, low, high):
    simulator = Simulator.of(make_env)
    reached = Actions(simulator.action_space).of(np.array([[-1, -1], [1, 1]]))
    assert (simulator.has_bounded_actions, reached.tolist()) == (True, [low, high])


@pytest.mark.parametrize(
    "make_env",
    [
        lambda: Clock(high=(np.inf, 2)),
        lambda: Clock((-LARGEST, 0), (LARGEST, 2)),
        lambda: ClipAction(Clock(low=(-np.inf, 0))),
        lambda: TransformAction(clipped(), np.cbrt, None),
        lambda: TransformAction(clipped(), lambda action: action[::-1], None),
    ],
)
def test_an_open_action_space_says_so_and_is_stepped_with_modest_actions(make_env):
    simulator = opening.simulator(make_env, {"max_episode_steps": 5})
    assert not simulator.has_bounded_actions
    searched = Actions(simulator.action_space).of(np.array([[-9, -9], [9, 9]]))
    noisy = simulator.roll_out(20, 0, idle(simulator), noise=1).action
    assert np.abs([*searched, *noisy, *simulator.roll_out(20, 0).action]).max() < 20


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("own_limit", [20, 1000])
def test_lanes_give_true_episodes_within_the_time_limit(mode, own_limit):
    def lanes():
        lane = [lambda: wrappers.TimeLimit(Clock(), own_limit)]
        return SyncVectorEnv(lane * 6, autoreset_mode=mode)

    simulator, rng = opening.simulator(lanes, {"max_episode_steps": 20}), np.random.default_rng(0)
    found = Collector(simulator, [rng], PPOSettings()).collect(
        lambda s, _: (s, rng.uniform(0, 4, (len(s), 2)))
    )
    episodes = found.episodes(0)
    assert (episodes.done.any(), episodes.lengths.max()) == (True, 20)
    np.testing.assert_array_equal(episodes.state[:, 0], episodes.step)


@pytest.mark.parametrize("lanes", [0, 2])
@pytest.mark.parametrize(
    ("at_third", "error", "words"),
    [
        (lambda: np.nan, SimulatorNotFinite, r"Clock gave nan in column 0 .* step 3 .*seed=7"),
        (lambda: -np.inf, SimulatorNotFinite, "Clock gave -inf"),
        (lambda: 1 / 0, SimulatorError, r"Clock raised ZeroDivisionError.*test_trust.py, line"),
    ],
)
def test_an_environments_fault_is_its_own(at_third, error, words, lanes):
    def make():
        return Clock(at_third=at_third)

    simulator = Simulator.of((lambda: SyncVectorEnv([make] * lanes)) if lanes else make)
    with pytest.raises(SimulatorError, match=words) as raised:
        rollout(simulator, idle(simulator), np.array([7, 8]))
    assert (raised.type, raised.value.code) == (error, "environment_failed")


@pytest.mark.parametrize("make_env", [lambda: Clock(at_third=lambda: 1 / 0), lambda: 1 / 0])
def test_the_library_chains_the_environments_exception(make_env):
    with pytest.raises(JobFailed, match="The environment") as raised:
        reward_audit.audit(lambda state: state[:, 0], env=make_env)
    assert raised.value.code == "environment_failed"
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
