"""Small networks and answers that are not asked for twice."""

import numpy as np
import pytest
import torch

from reward_audit.core import memo
from reward_audit.core.shaping import mlps, simplify
from reward_audit.core.shaping.adam import Adam, TurnedAdam
from reward_audit.core.shaping.costs import COSTS
from reward_audit.core.shaping.network import fit_networks
from reward_audit.core.shaping.potentials import Probe
from reward_audit.core.transitions import ignore_progress
from reward_audit.envs import fitted
from reward_audit.models.functions import FunctionReward
from tests.support import jobs
from tests.support.files import rollouts

CPU = torch.device("cpu")


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_stack_trains_as_each_of_its_networks_would_alone(outputs):
    rng = np.random.default_rng(0)
    x, y = (torch.tensor(rng.normal(size=(64, k)), dtype=torch.float32) for k in (3, outputs))
    batches = torch.tensor(rng.integers(64, size=(30, 16)))
    stack = mlps.ParallelMlps(2, (3, 8, 5, outputs), (1.5, 1.5), 0, CPU)
    layers = [[torch.tensor(v, requires_grad=True) for v in layer] for layer in stack.layers(1)]

    def peer(values):
        for weights, bias in layers[:-1]:
            values = torch.nn.functional.silu(values @ weights + bias)
        return values @ layers[-1][0] + layers[-1][1]

    adam = torch.optim.Adam([each for layer in layers for each in layer])
    for done, rows in zip(np.arange(30) / 30, batches, strict=True):
        adam.param_groups[0]["lr"] = Adam.RATE * min(20 * done + 0.01, 1 - done)
        adam.zero_grad()
        ((peer(x[rows]) - y[rows]).square().sum() / 2).backward()
        adam.step()
    stack.train(x, batches, lambda rows, outputs: (outputs - y[rows].T).square().sum() / 2)
    assert peer(x).abs().mean() > 0.01
    assert stack(x)[1].T.numpy() == pytest.approx(peer(x).detach().numpy(), abs=1e-5)


def test_turned_steps_are_adams_along_the_axes_of_the_gradients():
    rng, shape = np.random.default_rng(0), (1, 6, 3)
    flat, expected = torch.zeros(18), np.zeros(shape[1:])
    adam, axes, products = TurnedAdam(flat, [shape]), np.eye(3), np.zeros((3, 3))
    mean, square, memory = expected.copy(), expected.copy(), TurnedAdam.MEMORY
    for step in range(1, 50):
        gradient = rng.normal(size=(6, 3)) @ [[3, 3, 2], [1, -1, 0], [0, 0, 0.3]]
        adam.grads[0][0] = torch.tensor(gradient)
        adam.step(0.5)
        products = 0.95 * products + gradient.T @ gradient
        if step % 20 == 3:
            old, axes = axes, np.linalg.eigh(products)[1]
            square = square @ (old.T @ axes) ** 2
        mean = 0.9 * mean + 0.1 * gradient
        square = memory * square + (1 - memory) * (gradient @ axes) ** 2
        turned = mean @ axes / (1 - 0.9**step) / np.sqrt(square / (1 - memory**step))
        expected -= 0.5 * TurnedAdam.RATE * turned @ axes.T
    assert flat.numpy() == pytest.approx(expected.ravel(), abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_turned_steps_fit_inputs_that_are_nearly_alike_sooner(seed):
    rng = np.random.default_rng(seed)
    x = torch.tensor(rng.normal(size=(512, 1)) + 0.1 * rng.normal(size=(512, 32))).float()
    y, batches = 2 * (x[:, 0] - x[:, 1]), torch.tensor(rng.integers(512, size=(150, 128)))

    def loss(rows, outputs):
        return (outputs - y[rows]).square().mean()

    def miss(optimiser):
        stack = mlps.ParallelMlps(1, (32, 16, 1), (1.5,), seed, CPU)
        stack.train(x, batches, loss, optimiser=optimiser)
        return (stack(x) - y).std() / y.std()

    class Unturned(Adam):
        RATE, MEMORY = TurnedAdam.RATE, TurnedAdam.MEMORY

    assert miss(TurnedAdam) < 0.5 * min(miss(Adam), miss(Unturned))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_networks_train_though_the_caller_has_turned_gradients_off(mode):
    data = rollouts("Pendulum-v1", 1000)

    def trained():
        memo.forget()
        [potential] = fit_networks(data, 0, data.logged[None], COSTS[:1], 0.99, 0, CPU, any)
        model = fitted.fit(data, 0, ignore_progress)
        return potential(data.state), model.step(data.state, data.action)

    with mode():
        found = trained()
    np.testing.assert_equal(found, trained())


def test_networks_stop_halfway_on_a_reward_that_no_shaping_helps():
    data = rollouts("Pendulum-v1", 10_000)

    def furthest(rewards):
        shown = []
        simplify.simplify_episodes(data, rewards, None, 0.99, 0, CPU, shown.append)
        return shown[-1]

    assert furthest(np.random.default_rng(0).normal(size=len(data))) < 0.25 + 0.75 / 2
    assert furthest(data.logged) > 0.25 + 0.75 / 2


def test_simplifying_asks_the_model_about_no_state_twice():
    data, asked = rollouts("Pendulum-v1", 1000), []
    reward = jobs.shaped(lambda batch: batch.action[:, 0] / 100, jobs.mlp(3, seed=0))
    probe = Probe.of(lambda batch: (asked.append(len(batch)), reward(batch))[1], data, 0)
    found = simplify.simplify_episodes(data, reward(data), probe, 0.99, 0, CPU)
    assert "probe" in found[0].potential.name
    assert sum(asked) == len(data.path)


def test_no_network_is_fitted_where_the_convex_fit_leaves_nothing(monkeypatch):
    data = rollouts("Pendulum-v1", 1000)
    reward = jobs.shaped(lambda batch: 1e-5 * batch.action[:, 0], lambda s: s[:, 0] * s[:, 2])
    monkeypatch.delattr(simplify, "fit_networks")
    for result in simplify.simplify_episodes(data, reward(data), None, 0.99, 0, CPU):
        assert result.after < 1e-4 * result.before


def test_a_probe_asks_only_what_it_does_not_know():
    data, asked = rollouts("Pendulum-v1", 1000), []

    def paid(state, action):
        asked.append(len(state))
        return state[:, 0] * action[:, 0]

    probe = Probe.of(FunctionReward(paid, data), data, 0)
    plain = Probe(lambda batch: paid(batch.state, batch.action), probe.anchors)
    expected = plain(data.path), plain.arriving(data.path)
    asked.clear()
    for _ in range(2):
        assert probe(data.path) == pytest.approx(expected[0])
    assert probe.arriving(data.path) == pytest.approx(expected[1])
    assert sum(asked) == len(probe.anchors) * (len(data.path) + 1)
