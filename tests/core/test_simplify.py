from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from benchmarks import mdps
from reward_audit.core.errors import InputError
from reward_audit.core.shaping import exact
from reward_audit.core.shaping.costs import COSTS
from reward_audit.core.shaping.potentials import Probe, shaping
from reward_audit.core.shaping.simplify import simplify_episodes, simplify_table
from reward_audit.core.split import split
from reward_audit.core.transitions import Episodes
from tests.support import jobs
from tests.support.files import rollouts

CPU = torch.device("cpu")
seeds = st.integers(0, 10**6)


def test_the_costs_of_a_short_sequence():
    # Rows 0 and 1 are one episode and row 2 another, so there is one pair, which differs by 4.
    found = [cost.along(np.array([1.0, -3.0, 0.0]), np.array([0])) for cost in COSTS]
    assert found == pytest.approx([4 / 3, np.log(2 * 4) / 3, 4, np.log(5)])


@given(seeds)
def test_sparse_l1_on_a_table_is_the_primal_programs_optimum(seed):
    table, _ = mdps.random_table(np.random.default_rng(seed), terminal=seed % 3)
    rows, eye = np.eye(len(table)), np.eye(table.states)
    shapings = 0.9 * ~table.done[:, None] * eye[table.next_state] - eye[table.state]
    primal = linprog(
        np.append(np.zeros(table.states), table.probability / table.probability.sum()),
        np.block([[shapings, -rows], [-shapings, -rows]]),
        np.append(-table.logged, table.logged),
        bounds=(None, None),
    )
    assert simplify_table(table, table.logged, 0.9)[0].after == pytest.approx(primal.fun, abs=1e-7)


@given(seeds, st.sampled_from([0.5, 0.99, 1.0]), st.booleans())
@settings(max_examples=60)
def test_the_interior_point_method_reaches_the_simplexs_optimum(seed, gamma, redistribute):
    table, _ = mdps.random_table(np.random.default_rng(seed), terminal=seed % 3)
    expected = simplify_table(table, table.logged, gamma, redistribute)
    with patch.object(exact, "SIMPLEX_TERMS", 0):
        found = simplify_table(table, table.logged, gamma, redistribute)
    assert [r.after for r in found[::2]] == pytest.approx(
        [r.after for r in expected[::2]], abs=1e-6
    )


@given(seeds)
def test_l1_costs_on_a_table_do_not_depend_on_how_it_was_shaped(seed):
    rng = np.random.default_rng(seed)
    table, _ = mdps.random_table(rng, terminal=seed % 3)
    phi = rng.normal(0, 10, table.states)
    other = table.logged + shaping(lambda states: phi[states], table, 0.9)
    plain, shaped = (simplify_table(table, rewards, 0.9) for rewards in (table.logged, other))
    assert [r.after for r in shaped[::2]] == pytest.approx([r.after for r in plain[::2]], abs=1e-6)


@given(seeds)
def test_redistribution_keeps_each_expectation_and_costs_no_more(seed):
    table, _ = mdps.random_table(np.random.default_rng(seed), terminal=1)
    plain, moved = (simplify_table(table, table.logged, 0.9, flag)[0] for flag in (False, True))
    assert moved.after <= plain.after + 1e-9
    assert moved.moved is None or np.abs(table.expected(moved.moved)).max() < 1e-9


@pytest.mark.parametrize(
    ("phi", "left"),
    [(lambda s: 30 * s[:, 0] * s[:, 2] + s[:, 1], 1e-5), (jobs.mlp(3, seed=0), 0.02)],
    ids=["quadratic", "mlp"],
)
def test_pure_shaping_is_removed(phi, left):
    data, reward = rollouts("Pendulum-v1"), jobs.shaped(lambda batch: 0.0, phi)
    for result in simplify_episodes(data, reward(data), Probe.of(reward, data, 0), 0.99, 0, CPU):
        assert result.after < left * result.before


def test_noise_gets_no_worse_and_a_seed_repeats_itself():
    data = rollouts("Pendulum-v1", 1000)
    noise = np.random.default_rng(0).normal(size=len(data))
    first, second = (simplify_episodes(data, noise, None, 0.99, 3, CPU) for _ in range(2))
    assert all(0.9 * result.before < result.after <= result.before for result in first)
    assert [result.after for result in first] == [result.after for result in second]


def test_the_three_parts_share_no_episode():
    data = rollouts("CartPole-v1")
    parts = [set(data.episode[part.rows]) for part in vars(split(data, 0)).values()]
    assert sum(map(len, parts)) == len(set().union(*parts)) == data.count


def test_too_little_data_is_refused():
    data = Episodes(*rollouts("Pendulum-v1").rows(slice(5)).arrays, np.array([0, 5]))
    with pytest.raises(InputError, match="has 5 transitions"):
        simplify_episodes(data, np.ones(5), None, 0.99, 0, CPU)
