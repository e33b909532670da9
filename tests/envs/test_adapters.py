"""Each adapter against its real package, in that package's own interpreter: `make adapters`."""

from contextlib import ExitStack, closing

import numpy as np
import pytest

from reward_audit.config import PPOSettings
from reward_audit.core.errors import InputError
from reward_audit.envs import opening
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.spaces import Actions
from reward_audit.presentation import poses
from reward_audit.rl.experience import Collector

pytestmark = pytest.mark.adapters
SEEDS = np.arange(3)


@pytest.fixture
def opened(request):
    def open_in(package, function):
        python = request.config.getoption("adapters") / package / "bin" / "python"
        found = opening.simulator(f"tests.support.simulators:{function}", {}, python)
        return stack.enter_context(closing(found)).recording_info(["*"]).recording_poses()

    with ExitStack() as stack:
        yield open_in


def at_random(simulator):
    actions, rng = Actions(simulator.action_space), np.random.default_rng(0)
    return lambda states, *_: actions.of(rng.uniform(-1, 1, (len(states), actions.width)))


def experience(simulator, act, steps):
    """Lanes end, and are reset, while their neighbours go on."""
    settings = PPOSettings(num_envs=4, num_steps=steps)
    with closing(Collector(simulator, [np.random.default_rng(0)], settings)) as collector:
        return collector.collect(lambda states, _: (states, act(states))).episodes(0)


def summed_terms(episodes):
    return sum(values for key, values in episodes.info.items() if key.startswith("reward"))


def drawn(simulator, episodes):
    with poses.rig(simulator) as rig:
        return rig.poses(episodes.select([0]), 0, slice(None))


def assert_no_row_spans_a_reset(episodes, position, velocity, seconds, within):
    moved = episodes.next_state[:, position] - episodes.state[:, position]
    speed = (episodes.next_state[:, velocity] + episodes.state[:, velocity]) / 2
    assert episodes.count > 8
    np.testing.assert_allclose(moved, seconds * speed, atol=within)


def test_point_maze(opened):
    maze = opened("robotics", "point_maze")
    assert (maze.obeys_seed, maze.time_limit, maze.info_keys()) == (True, 300, ["success"])
    assert maze.labels[0][1:3] == ["achieved_goal[1]", "desired_goal[0]"]
    found = rollout(maze, at_random(maze), SEEDS, 40)
    place, goal = found.next_state[:, :2], found.next_state[:, 2:4]
    assert found.logged == pytest.approx(np.exp(-np.linalg.norm(place - goal, axis=1)), abs=1e-5)
    assert drawn(maze, found)[1:, 0, :2] == pytest.approx(place[:40], abs=1e-4)


def test_meta_world_ignores_its_seed_and_ends_on_success(opened):
    reach = opened("metaworld", "reach")
    assert (reach.obeys_seed, reach.time_limit) == (False, 500)
    found = rollout(reach, lambda s, *_: np.c_[5 * (s[:, -3:] - s[:, :3]), 0 * s[:, 0]], SEEDS)
    assert found.terminated.all()
    np.testing.assert_array_equal(found.info["success"], found.done)
    assert len(drawn(reach, found)) == found.lengths[0] + 1


def test_gymnasium_before_1_0_gives_its_final_observations(opened):
    poles = opened("older", "cartpoles")
    found = experience(poles, at_random(poles), 100)
    assert (poles.time_limit, poles.lanes, found.done.sum() > 8) == (500, 4, True)
    assert_no_row_spans_a_reset(found, 0, 1, 0.02, 3e-3)
    np.testing.assert_array_equal(found.info["episode/l"].ravel() > 0, found.done)


def test_minigrid_loses_only_its_mission_and_gym_is_refused(opened):
    grid = opened("older", "minigrid")
    assert grid.roll_out(10, 0).state.shape[1:] == (4 + 7 * 7 * 3,)
    assert ["`mission`" in note for note in grid.notes] == [True]
    with pytest.raises(InputError, match="The old Gym API"):
        opened("older", "old_gym")


def test_playground(opened):
    pole = opened("playground", "cartpole_balance")
    assert (pole.obeys_seed, pole.time_limit, pole.lanes) == (True, 1000, 32)
    found = rollout(pole, at_random(pole), SEEDS, 40)
    factors = "upright", "centered", "small_control", "small_velocity"
    product = np.prod([found.info[f"reward/{name}"] for name in factors], axis=0)
    assert found.logged == pytest.approx(product, abs=1e-5)
    assert drawn(pole, found)[1:, 0, 0] == pytest.approx(found.next_state[:40, 0], abs=1e-4)


def test_playground_wrapped_for_training_gives_its_terms_as_they_enter_the_reward(opened):
    pole = opened("playground", "legged_cartpole")
    found = experience(pole, at_random(pole), 30)
    assert (pole.time_limit, found.lengths.max(), found.done.any()) == (10, 10, False)
    assert summed_terms(found) == pytest.approx(found.logged, abs=1e-6)
    assert_no_row_spans_a_reset(found, 0, 3, 0.02, 1e-3)


def test_brax_gives_the_state_in_which_an_episode_ended(opened):
    pole = opened("brax", "brax_pendulum")
    assert (pole.obeys_seed, pole.time_limit, pole.lanes) == (True, 60, 4)
    found = experience(pole, at_random(pole), 60)
    assert found.done.sum() > 4
    np.testing.assert_array_equal(found.done, np.abs(found.next_state[:, 1]) > 0.2)
    assert np.abs(found.state[found.bounds[:-1]]).max() <= 0.011
    assert drawn(pole, found)[:, 0, 0] == pytest.approx(found.select([0]).path[:, 0], abs=1e-3)


def test_mjlab_gives_the_last_state_of_an_episode_that_times_out(opened):
    pole = opened("mjlab", "mjlab_cartpole")
    assert (pole.time_limit, pole.lanes, pole.has_bounded_actions) == (20, 4, True)
    assert pole.labels[0] == ["cart_pos", "pole_angle[0]", "pole_angle[1]", "cart_vel", "pole_vel"]
    found = experience(pole, at_random(pole), 50)
    assert (found.info["termination_time_out"].any(), found.done.any()) == (True, False)
    gently = pole.roll_out(200, 0, lambda s: 0 * s[:, :1] + 0.1)  # It never hits the rail's end.
    for each in (found, gently):
        assert_no_row_spans_a_reset(each, 0, 3, 0.05, 5e-3)


def test_mjlab_gives_a_quadrupeds_terms_and_its_falls(opened):
    go1 = opened("mjlab", "mjlab_go1")
    push = np.float32([5, 5, 5, 0, 0, 0] * 2)
    found = experience(go1, lambda states: np.tile(push, (len(states), 1)), 60)
    assert {"reward_track_linear_velocity", "twist_error_vel_xy"} <= set(found.info)
    assert summed_terms(found) == pytest.approx(found.logged, abs=1e-5)
    assert found.done.any()
    np.testing.assert_array_equal(found.info["termination_fell_over"], found.done)
    # It falls over at 70 degrees, and starts upright.
    down = found.next_state[:, go1.labels[0].index("projected_gravity[2]")]
    assert (down[found.done] > -0.45).all()
    assert len(drawn(go1, found)) == found.lengths[0] + 1
