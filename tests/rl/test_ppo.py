import gymnasium as gym
import numpy as np
import pytest
import torch

from reward_audit.config import PPOSettings
from reward_audit.core import memo
from reward_audit.core.errors import InputError
from reward_audit.envs.dynamics import own_reward
from reward_audit.envs.simulator import Simulator
from reward_audit.rl import losses
from reward_audit.rl.networks import Networks, RunningMoments
from reward_audit.rl.ppo import PPO

PENDULUM, SETTINGS = Simulator("Pendulum-v1"), PPOSettings()


def returns(learner):
    return [each.logged.sum() / each.count for each in learner.rollout(np.arange(16))]


def spin(episodes):
    return episodes.next_state[:, 2].astype(float) ** 2


@pytest.mark.parametrize("env", ["Hopper-v5", "Acrobot-v1"])
def test_the_gradient_is_that_of_ppo_by_autograd(env):
    simulator, rng, rows = Simulator(env), np.random.default_rng(0), 64
    learner = PPO(simulator, SETTINGS)
    own = learner._networks.parameters
    own.flat += rng.normal(0, 0.05, own.flat.shape)
    inputs = rng.standard_normal((1, rows, own.weights[0].shape[2]), np.float32)
    actions, noise = rng.standard_normal((2, 1, rows, 3), np.float32)
    advantage, target, moved = noise.transpose(2, 0, 1)
    parts = [*own.weights, *own.biases, own.log_std]
    leaves = [torch.tensor(part[0], requires_grad=True) for part in parts]
    values = torch.tensor(inputs)
    for depth in range(3):
        values = (values.tanh() if depth else values) @ leaves[depth] + leaves[3 + depth]
    if env == "Acrobot-v1":
        chosen = actions.argmax(axis=2)
        actions = np.eye(3, dtype=np.float32)[chosen]
        now = torch.distributions.Categorical(logits=values[0]).log_prob(torch.tensor(chosen[0]))
    else:
        normal = torch.distributions.Normal(values[0], leaves[-1].exp())
        now = normal.log_prob(torch.tensor(actions[0])).sum(1) + 1.5 * np.log(2 * np.pi)
    before = now.detach().numpy() + 0.3 * moved
    ratio, gain = (now - torch.tensor(before)).exp(), torch.tensor(advantage)
    loss = -torch.minimum(ratio * gain, ratio.clamp(0.8, 1.2) * gain).mean()
    loss = loss + (values[1, :, 0] - torch.tensor(target)).square().mean() / 2
    expected = torch.autograd.grad(loss, leaves, materialize_grads=True)

    learner._backward(inputs, actions, before, advantage, target)
    found = np.concatenate([each.ravel() for each in expected])
    np.testing.assert_allclose(learner._networks.grad.flat[0], found, atol=2e-5)


def test_descent_is_torchs_adam_on_a_clipped_gradient():
    networks, rng = Networks((3, 64, 64, 2), [0]), np.random.default_rng(0)
    twin = torch.tensor(networks.parameters.flat, requires_grad=True)
    adam = torch.optim.Adam([twin], 0.01, eps=1e-5)
    for size in (1, 1e-3, 0.1):
        networks.grad.flat[:] = rng.normal(0, size, twin.shape)
        twin.grad = torch.tensor(networks.grad.flat)
        torch.nn.utils.clip_grad_norm_([twin], 0.5)
        adam.step()
        networks.adam_step(0.01, 0.5)
    np.testing.assert_allclose(networks.parameters.flat, twin.detach(), atol=1e-6)


def test_advantages_stop_at_the_end_of_an_episode():
    found = losses.advantages(np.array([1.0, 2, 4, 8]), np.array([0, 1, 0, 0], bool), 0.5)
    assert found.tolist() == [1 + 2 / 2, 2, 4 + 8 / 2, 8]


def test_running_moments_are_those_of_all_rows():
    rows, moments = np.random.default_rng(0).normal(3, 2, (2, 50, 4)), RunningMoments(2, 4)
    moments.add(rows[:, :7])
    moments.add(rows[:, 7:])
    np.testing.assert_allclose(moments.mean[:, 0], rows.mean(axis=1))
    np.testing.assert_allclose(moments.variance[:, 0], rows.var(axis=1))


def test_each_member_learns_its_own_reward_whatever_its_scale_and_constant():
    learner = PPO(PENDULUM, SETTINGS, gamma=0.95, seeds=[0, 0])
    learner.train([lambda e: 1e-4 * own_reward(e) + 5, spin], 50_000, rates=SETTINGS.annealed_rates)
    upright, spinning = learner.rollout(np.arange(16))
    assert upright.logged.sum() / 16 > -300  # Random actions earn -1,200.
    assert spin(spinning).mean() > 40


@pytest.mark.parametrize(
    ("simulator", "least"),
    [
        (Simulator("FrozenLake-v1", {"is_slippery": False}), 1),
        (Simulator.of(lambda: gym.make_vec("CartPole-v1", 16)), 150),  # At random, 22.
    ],
)
def test_it_learns_with_discrete_actions_and_states(simulator, least):
    learner = PPO(simulator, SETTINGS)
    learner.train([own_reward], 8 * SETTINGS.batch_size)
    assert returns(learner)[0] >= least


def test_a_member_learns_the_same_alone_beside_others_and_after_a_restore():
    hopper = Simulator("Hopper-v5")
    together, alone, resumed = (PPO(hopper, SETTINGS, seeds=s) for s in ([3, 7], [7], [7]))
    for _ in range(2):
        together.train([spin, own_reward], SETTINGS.batch_size)
    alone.train([own_reward], SETTINGS.batch_size)
    resumed.restore(alone.snapshot())
    resumed.train([own_reward], SETTINGS.batch_size)
    np.testing.assert_equal(resumed.snapshot(), together.only([1]).snapshot())
    assert (resumed.snapshot()["parameters"] != alone.snapshot()["parameters"]).any()


def test_a_clone_does_what_it_was_shown():
    car = Simulator("MountainCar-v0")
    learner = PPO(car, SETTINGS, seeds=[0, 1])
    learner.clone({1: car.roll_out(2000, 0, lambda state: 2 * (state[:, 1] > 0))})
    assert [each.terminated.mean() for each in learner.rollout(np.arange(8))] == [0, 1]
    assert [each.began_as_clone for each in learner.networks()] == [False, True]


def test_a_policy_goes_on_from_another_learners_network_just_as_that_left_it():
    first, states = PPO(PENDULUM, SETTINGS, seeds=[0, 1]), PENDULUM.roll_out(50, 0).state
    first.train([own_reward] * 2, SETTINGS.batch_size)
    second = PPO(PENDULUM, SETTINGS, seeds=[2])
    second.adopt({0: first.networks()[1]})
    members = np.zeros(len(states), int)
    np.testing.assert_allclose(second.act(states, members), first.act(states, members + 1), 1e-5)
    assert not second.networks()[0].began_as_clone


def test_a_kept_clone_is_just_what_the_work_would_give():
    first, second, third = (PENDULUM.roll_out(200, seed) for seed in range(3))

    def cloned(*shown):
        learner = PPO(PENDULUM, PPOSettings(clone_updates=20), seeds=[0, 1])
        learner.clone(dict(enumerate(shown)))
        return learner.snapshot()

    expected = cloned(first, second)
    memo.forget()
    cloned(first, third)
    np.testing.assert_equal(cloned(first, second), expected)
    assert len(memo.names()) == 3


def test_the_settings_shape_the_batch_and_the_networks():
    settings, seen = PPOSettings(num_envs=3, num_steps=10, minibatch_size=15, hidden=(5,)), []
    learner = PPO(PENDULUM, settings)
    assert learner.train([own_reward], 31, watch=lambda rows: seen.append(len(rows))) == 60
    found = learner.snapshot()
    assert (seen, found["updates"]) == ([30, 30], 2 * 8 * 2)
    assert found["parameters"].size == 2 * ((3 + 1) * 5 + (5 + 1) * 1) + 1


def test_a_reward_that_is_not_finite_is_refused():
    with pytest.raises(InputError, match="NaN"):
        PPO(PENDULUM, SETTINGS).train([lambda e: np.full(len(e), np.nan)], 1)
