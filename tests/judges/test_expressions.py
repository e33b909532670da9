"""A gate's expressions: what they give, and what they refuse."""

from dataclasses import replace

import numpy as np
import pytest

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Batch, reads_info
from reward_audit.evidence.data import Evidence
from reward_audit.judges.expressions import Expression
from reward_audit.judges.objective import Objective
from reward_audit.models.terms import Terms
from reward_audit_client import documents
from reward_audit_client.errors import UsageError
from tests.audit.test_wrong_passes import FALLING

RNG = np.random.default_rng(0)
S, A, N = RNG.normal(size=(9, 4)), RNG.normal(size=(9, 2)), RNG.normal(size=(9, 4))
DONE = np.arange(9) % 3 == 0
INFO = {"near": S[:, 0] ** 2, "goal": N[:, :2], "log/a b": A[:, 0], "log/speed": A[:, 1]}
ROWS = Batch(S, A, N, DONE, info=INFO)
TERMS = Terms(("upright",), np.array([5.0]), lambda batch: batch.state[:, 3:])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - abs(next_obs[3] - 2)", 1 - abs(N[:, 3] - 2)),
        ("-obs[0]^2 + 2 × action[-1]²", -(S[:, 0] ** 2) + 2 * A[:, 1] ** 2),
        ("norm(obs[:2] - info.goal) < 1.5", np.hypot(*(S[:, :2] - N[:, :2]).T) < 1.5),
        ("-1 < obs[1] <= 0.5 and not done", (S[:, 1] > -1) & (S[:, 1] <= 0.5) & ~DONE),
        ("done + (obs[0] > 0) + done", 2 * DONE + (S[:, 0] > 0)),
        ("max(action) - min(obs[0], 0)", A.max(axis=1) - S[:, 0].clip(max=0)),
        ("sum(clip(action, 0, 1)) / 2", A.clip(0, 1).mean(axis=1)),
        ("info['log/a b'] * info.log.speed + info.goal[1]", A[:, 0] * A[:, 1] + N[:, 1]),
        ("all(obs[1:3] > 0) or\n  info.near > 1", (S[:, 1:3] > 0).all(axis=1) | (S[:, 0] ** 2 > 1)),
        ("2 * upright", 2 * S[:, 3]),
        ("3", np.full(9, 3)),
    ],
)
def test_an_expression_gives_what_numpy_does(text, expected):
    assert Expression(text, ROWS, TERMS)(ROWS) == pytest.approx(expected.astype(float))


def test_a_key_that_some_steps_leave_out_is_zero_there():
    expression = Expression("1 + info.near", ROWS)
    assert (expression(replace(ROWS, info={})) == 1).all()
    assert (reads_info(expression), reads_info(Expression("obs[0]", ROWS))) == (True, False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("info.naer", "Did you mean `info.near`"),
        ("uprigth", "Did you mean `upright`"),
        ("obs[4]", "columns 0 to 3"),
        ("sum(obs[2:9])", "columns 0 to 3"),
        ("obs > 0", "gives 4 numbers"),
        ("sum(obs * action)", "2 columns with 4"),
    ],
)
def test_what_the_data_lacks_is_named(text, words):
    with pytest.raises(InputError, match=words):
        Expression(text, ROWS, TERMS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("open('x', 'w')", "not a function here"),
        ("obs.__class__", "cannot be used"),
        ("[x for x in obs]", "cannot be used"),
        ("obs[done]", "cannot be used"),
        ("obs[0] & done", "cannot be used"),
        ("'text'", "cannot be used"),
        ("abs(obs[0], 1)", "takes 1"),
        ("sqr(obs[0])", "Did you mean `sqrt`"),
        ("abs(obs[0]", "not an expression"),
        ("info.done = 1", "not an expression"),
        ("-" * 500 + "1", "nested"),
        ("9" * 400, "cannot be used"),
    ],
)
def test_a_gate_refuses_what_is_no_expression(text, words):
    with pytest.raises(UsageError, match=words):
        documents.read_gate({"success": text})


def test_a_huge_power_is_infinite_and_takes_no_time():
    assert np.isinf(Expression("9^9^9^9", ROWS)(ROWS)).all()


def test_a_gate_has_one_judge():
    with pytest.raises(UsageError, match="both"):
        documents.read_gate({"success": "done", "objective": "obs[0]"})


def test_a_weighted_term_may_be_an_expression():
    objective = Objective.of({"abs(obs[1] - 2)": -3, "obs[0]": 1}, Evidence(FALLING, 0.99))
    state = FALLING.state
    assert objective(FALLING) == pytest.approx(state[:, 0] - 3 * abs(state[:, 1] - 2), abs=1e-5)
