from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import mdps
from reward_audit.core.measures import distances, termination
from reward_audit.core.measures.mdp import Planner, reachable_rows
from reward_audit.core.transitions import Episodes
from reward_audit.envs.simulator import Simulator

seeds = st.integers(0, 10**6)


def dense(table):
    moves = np.zeros((table.states, table.actions, table.states))
    moves[table.state, table.action, table.next_state] = table.probability
    return moves


@given(seeds)
def test_epic_and_dard_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    table, values = mdps.random_table(rng, terminal=0)
    values = rng.normal(size=values.shape)
    r, s, n, reward = values[..., 0], table.state, table.next_state, mdps.Lookup(values)

    leaving = r.mean(axis=(1, 2))
    found = distances.epic_canonical(reward, table, distances.epic_anchors(table, 0), 0.9)
    assert found == pytest.approx(reward(table) + 0.9 * leaving[n] - leaving[s])

    moves = dense(table) / table.actions
    leaving = (moves * r).sum(axis=(1, 2))
    crossed = np.einsum("tu,tav,uav->t", moves.sum(axis=1)[s], moves[n], r)
    dynamics = distances.table_moves(table)
    found = distances.dard_canonical(reward, table, dynamics(s), dynamics(n), 0.9)
    assert found == pytest.approx(reward(table) + 0.9 * leaving[n] - leaving[s] - 0.9 * crossed)


def test_the_pearson_distance_matches_numpys_correlation():
    a, b = np.random.default_rng(0).normal(5, 1, (2, 400))
    found = distances.pearson(a, a + b, np.ones(400), np.arange(400) // 10, 0)
    assert found.value == pytest.approx(np.sqrt((1 - np.corrcoef(a, a + b)[0, 1]) / 2))
    assert found.low < found.value < found.high


@pytest.mark.parametrize("seed", [11, 14, 23, 30])
def test_regret_matches_a_search_of_every_policy(seed):
    rng = np.random.default_rng(seed)
    table, _ = mdps.random_table(rng, terminal=1)
    while table.actions**table.states > 600:
        table, _ = mdps.random_table(rng, terminal=1)
    true, learned = rng.normal(size=(2, len(table)))
    moves, states = dense(table), np.arange(table.states)
    moves[:, :, -1] = 0

    def returns(rewards):
        paid = table.expected(rewards)
        policies = np.array(list(product(range(table.actions), repeat=table.states)))
        system = np.eye(table.states) - 0.9 * moves[states, policies]
        return np.linalg.solve(system, paid[states, policies, None])[..., 0] @ table.initial

    real = returns(true)
    expected = (real.max() - real[returns(learned).argmax()]) / np.ptp(real)
    assert Planner(table, 0.9).regret(learned, true) == pytest.approx(expected, abs=1e-9)


def test_a_reward_that_ties_all_policies_has_the_worst_ones_regret():
    table = Simulator("FrozenLake-v1").table()
    table = table.select(reachable_rows(table))
    assert set(table.state) == set(range(16)) - {5, 7, 11, 12, 15}
    assert Planner(table, 0.99).regret(np.zeros(len(table)), table.logged) == pytest.approx(1)


def test_the_gain_from_going_on_under_a_constant_reward():
    steps = np.arange(11)
    long = Episodes(steps, steps, steps + 1, np.zeros(11, bool), np.array([0, 11]))
    found = termination.gains(long, np.full(11, -2.0), np.full(11, -2.0), 0.9, sign=1)
    remaining = 10 - found.step[0]
    assert found.per_step == pytest.approx([-2])
    assert found.total == pytest.approx([-2 * 0.9 * (1 - 0.9**remaining) / 0.1])
