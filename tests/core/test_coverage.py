import numpy as np
import pytest
import torch

from reward_audit.core.measures.coverage import action_coverage
from reward_audit.envs.simulator import Simulator
from tests.support.files import rollouts

POLICIES = {
    "Pendulum-v1": lambda state: 2 * np.sign(state[:, 2:]),  # Bang-bang, so hard to fit.
    "MountainCar-v0": lambda state: 2 * (state[:, 1] > 0),
    "FrozenLake-v1": lambda state: state % 4,
}


@pytest.mark.parametrize("env", POLICIES)
def test_one_policy_is_thin_and_random_actions_are_not(env):
    one_policy = Simulator(env).roll_out(4000, 0, POLICIES[env])
    assert action_coverage(one_policy, 0, torch.device("cpu")) < 0.05
    assert action_coverage(rollouts(env), 0, torch.device("cpu")) > 0.4
