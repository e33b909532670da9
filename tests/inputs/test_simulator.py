import numpy as np
import pytest

from reward_audit import environments
from reward_audit.core.errors import InputError
from reward_audit.inputs.labels import TASKS
from reward_audit.inputs.simulator import Simulator
from reward_audit.inputs.stepper import Replay, Stepper
from tests.support.files import rollouts


@pytest.mark.parametrize("env", environments.ENVIRONMENTS)
def test_every_environment_rolls_out_and_where_it_can_be_set_replays(env):
    simulator = Simulator(env, {"max_episode_steps": 40})
    shape = simulator.env.action_space.shape
    # Gently: robots clip the speeds that they show, so a wild one's state cannot be set.
    data = simulator.roll_out(200, 0, (lambda s: np.zeros((1, *shape))) if shape else None, 0.1)
    simulator.require_match(data, "rollouts")
    if Stepper.can_set(simulator):
        assert Stepper(simulator, 0).replay(data).moves
    if simulator.tabular:
        table = simulator.table()
        assert table.expected(np.ones(len(table))) == pytest.approx(1)
    elif env.endswith("v5") or env in environments.CLASSIC:
        observations, actions = TASKS[simulator.task]
        assert len(actions) == (0 if data.discrete_actions else data.action.shape[1])
        with_forces = simulator.task.startswith(("Ant", "Humanoid", "InvertedDouble"))
        assert len(observations) == data.state.shape[1] or with_forces


def test_data_from_other_dynamics_does_not_replay():
    data = rollouts("Pendulum-v1")
    assert Stepper(Simulator("Pendulum-v1"), 0).replay(data) == Replay(True, True)
    assert Stepper(Simulator("Pendulum-v1", {"g": 2.0}), 0).replay(data) == Replay(False, False)


@pytest.mark.parametrize(
    ("env", "words"), [("hoper-v5", "Hopper-v5"), ("module:Env-v0", "Unknown")]
)
def test_an_unknown_environment_gets_the_closest_known(env, words):
    with pytest.raises(InputError, match=words):
        Simulator(env)
