from dataclasses import replace

import numpy as np
import pytest

from reward_audit.config import DynamicsSettings
from reward_audit.core.errors import InputError
from reward_audit.envs import registry
from reward_audit.envs.consistency import Replay, replay
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.stepper import Stepper
from tests.support.files import rollouts

# The last columns that are forces, inertias or always zero, by Gymnasium's documentation.
UNLABELLED = {
    "Ant-v5": 78,
    "Humanoid-v5": 130 + 78 + 17 + 78,
    "Humanoid-v4": 140 + 84 + 23 + 84,
    "HumanoidStandup-v5": 130 + 78 + 17 + 78,
    "HumanoidStandup-v4": 140 + 84 + 23 + 84,
    "InvertedDoublePendulum-v5": 1,
    "InvertedDoublePendulum-v4": 3,
    "Reacher-v4": 1,
}


@pytest.mark.parametrize("env", registry.ENVIRONMENTS)
def test_every_environment_rolls_out_and_where_it_can_be_set_replays(env):
    simulator = Simulator(env, {"max_episode_steps": 40})
    shape = simulator.action_space.shape
    # Gently: robots clip the speeds that they show, so a wild one's state cannot be set.
    data = simulator.roll_out(200, 0, (lambda s: np.zeros((1, *shape))) if shape else None, 0.1)
    simulator.require_match(data, "rollouts")
    if Stepper.can_set(simulator):
        assert replay(simulator, data, 0).moves
    if simulator.tabular:
        table = simulator.table()
        assert table.expected(np.ones(len(table))) == pytest.approx(1)
    else:
        observations, actions = simulator.labels
        assert len(actions) == (0 if data.discrete_actions else data.action.shape[1])
        assert len(observations) == data.state.shape[1] - UNLABELLED.get(env, 0)


def test_data_from_other_dynamics_does_not_replay():
    data = rollouts("Pendulum-v1")
    assert replay(Simulator("Pendulum-v1"), data, 0) == Replay(True, pytest.approx(1))
    assert replay(Simulator("Pendulum-v1", {"g": 2.0}), data, 0) == Replay(False, None)
    lenient = DynamicsSettings(rounding=10)
    assert replay(Simulator("Pendulum-v1", {"g": 2.0}), data, 0, lenient).moves


@pytest.mark.parametrize("own", [False, True], ids=["settable", "from resets"])
@pytest.mark.parametrize(("times", "plus", "same"), [(1, 0, True), (1, -1, False), (-1, 0, False)])
def test_a_log_stands_for_the_simulators_reward_only_if_it_is_that(own, times, plus, same):
    data, task = rollouts("Hopper-v5"), Simulator("Hopper-v5")
    data = replace(data, logged=times * data.logged + plus)
    found = replay(Simulator.of(task.make) if own else task, data, 0)
    assert found.scale == (pytest.approx(1) if same else None)


def test_a_scaled_log_is_known_for_a_multiple():
    data = rollouts("Hopper-v5")
    found = replay(Simulator("Hopper-v5"), replace(data, logged=data.logged / 10), 0)
    assert found.scale == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("env", "words"), [("hoper-v5", "Hopper-v5"), ("module:Env-v0", "Unknown")]
)
def test_an_unknown_environment_gets_the_closest_known(env, words):
    with pytest.raises(InputError, match=words):
        Simulator(env)


@pytest.mark.parametrize(
    ("env", "options", "can_terminate", "ending"),
    [
        ("Hopper-v5", {}, True, "failure"),
        ("Hopper-v5", {"terminate_when_unhealthy": False}, False, None),
        ("HalfCheetah-v5", {}, False, None),
        ("MountainCar-v0", {"max_episode_steps": 5}, True, "success"),
        ("FrozenLake-v1", {}, True, None),
    ],
)
def test_endings_are_known_from_the_task_and_its_options(env, options, can_terminate, ending):
    simulator = Simulator(env, options)
    assert (simulator.can_terminate, simulator.ending) == (can_terminate, ending)


@pytest.mark.parametrize("hide", [True, False])
@pytest.mark.parametrize(
    "task", [k for k, v in registry.TASKS.items() if v.description.forward_speed]
)
def test_the_column_of_forward_speed_is_that_of_the_first_joint(task, hide):
    simulator = Simulator(f"{task}-v5", {registry.HIDE_POSITION: hide})
    env = simulator.make()
    observation, _ = env.reset(seed=0)
    assert observation[simulator.forward_speed] == env.unwrapped.data.qvel[0]
    assert simulator.labels[0][simulator.forward_speed].endswith("x velocity")


def test_an_option_of_another_task_is_refused():
    with pytest.raises(InputError, match="Use one of g, max_episode_steps"):
        Simulator("Pendulum-v1", {"is_slippery": True})


@pytest.mark.parametrize("task", ["Hopper-v5", "Walker2d-v5", "Ant-v5"])
def test_the_coarse_copy_moves_nearly_as_the_robot_does_and_is_metered(task):
    counted = []
    real = Simulator(task).metered(counted.append)

    def sway(states, episodes, time):
        return np.full((len(states), *real.action_space.shape), 0.2 * np.sin(time / 3), np.float32)

    before, coarse, after = (rollout(e, sway, np.arange(2), 12) for e in (real, real.coarse, real))
    assert 0 < np.abs(coarse.next_state - before.next_state).mean() < 0.1 * before.next_state.std()
    assert np.array_equal(before.next_state, after.next_state)
    assert sum(counted) == 3 * len(before)
