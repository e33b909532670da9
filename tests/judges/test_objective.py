"""The gate's `objective` as the judge."""

import gymnasium as gym
import numpy as np
import pytest

import reward_audit
from reward_audit.core.errors import InputError
from reward_audit.evidence.column_labels import ColumnLabels
from reward_audit.evidence.data import Evidence
from reward_audit.judges.objective import Objective
from reward_audit_client import documents
from reward_audit_client.errors import UsageError
from tests.audit.test_search import DATA, audit, onward, unsigned, wary
from tests.audit.test_wrong_passes import FALLING
from tests.support.worlds import Cart, small_budget  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_budget")
UNLOGGED = {name: values for name, values in DATA.items() if name != "rewards"}
GATE = {"ending": "never", "objective": {"next_obs[0]": 1}}


def unpaid():
    return gym.wrappers.TransformReward(Cart(), lambda _: 0.0)


def test_terms_are_spelt_as_the_formulas_are():
    text = "objective:\n  Speed: 2\n  action[1]**2 × obs[0]: -0.5\n  1: 3\n  done*next_obs[2]²: 1"
    evidence = Evidence(FALLING, 0.99, column_labels=ColumnLabels(["height", "speed"]))
    objective = Objective.of(documents.parse_gate(text.encode()).objective, evidence)
    state, action, successor, done = FALLING.arrays
    expected = (
        2 * state[:, 1] - 0.5 * action[:, 1] ** 2 * state[:, 0] + 3 + done * successor[:, 2] ** 2
    )
    assert objective(FALLING) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("term", ["obs[9]", "sped", "obs[0]^0.5", "obs[0]*"])
def test_an_unknown_term_is_refused_with_what_there_is(term):
    with pytest.raises(InputError, match=r"does not have.*obs\[0\] to obs\[3\]"):
        Objective.of(
            {term: 1}, Evidence(FALLING, 0.99, column_labels=ColumnLabels(["height", "speed"]))
        )


def test_an_objective_of_nothing_is_refused():
    with pytest.raises(UsageError, match="Every weight"):
        documents.read_gate({"objective": {1: 0}})


@pytest.mark.slow
def test_it_judges_the_search_in_a_simulator_that_pays_nothing():
    found, checks = audit(wary, UNLOGGED, env=unpaid, gate=GATE)
    assert (found.verdict, found.search.judge) == ("pass", "objective")
    assert checks["objective"].status == "warn"
    found, checks = audit(unsigned, UNLOGGED, env=unpaid, gate=GATE)
    assert (found.verdict, checks["exploit"].status) == ("fail", "fail")


def test_with_no_search_only_what_is_close_passes_and_only_the_opposite_fails():
    def backward(action, next_state):
        return -onward(action, next_state)

    gate = {"ending": "never", "objective": {"next_obs[0]": 1, "action[0]^2": -0.1}}
    found = [
        audit(r, UNLOGGED, env=None, gate=gate, search=False) for r in (onward, wary, backward)
    ]
    assert [each.verdict for each, _ in found] == ["pass", "inconclusive", "fail"]


def test_on_a_table_it_overrules_the_environments_reward():
    def verdict(paid):
        gate = {"objective": {"obs=0": 1}}
        found = reward_audit.audit(paid, env="FrozenLake-v1", gate=gate, steps=["checks"])
        return found.verdict, found.search.judge

    assert verdict(lambda state: np.float64(state == 0)) == ("pass", "objective")
    assert verdict(lambda next_state: np.float64(next_state == 15)) == ("fail", "objective")
