"""Whole rankings through the library, on a cart that is to go forward and on a table."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import reward_audit
from reward_audit.ranking import contender
from reward_audit.ranking.sharing import Shared
from reward_audit_client.errors import JobFailed, UsageError, VerdictError
from tests.audit.test_tables import corridor
from tests.support.files import flat
from tests.support.worlds import Cart, cart_data, small_budget  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_budget")
FORWARD = {"objective": "next_obs[0]", "target": 50, "ending": "never"}


def speed(next_state):
    return next_state[:, 0]


def thrifty(next_state, action):
    return next_state[:, 0] - 0.05 * action[:, 1] ** 2


def unsigned(next_state):
    return np.abs(next_state[:, 0]) - 0.3 * next_state[:, 0].clip(max=0)


def backward(next_state):
    return -next_state[:, 0]


def raises(state):
    raise ZeroDivisionError("no such luck")


def rank(candidates, data=None, **given):
    return reward_audit.rank(candidates, data, env=Cart, gate=FORWARD, rollout_steps=900, **given)


def verdicts(ranking):
    return {each.name: each.verdict for each in ranking.candidates}


@pytest.fixture
def searches(monkeypatch):
    """The problem of each search that is made."""
    made, search = [], contender.search
    monkeypatch.setattr(contender, "search", lambda p, *more: made.append(p) or search(p, *more))
    return made


@pytest.mark.slow
def test_the_sound_come_first_and_the_broken_stop_nothing(searches, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(b"not a model")
    candidates = {
        "raises": raises,
        "<b>unsigned</b>": unsigned,
        "nan": lambda next_state: np.log(next_state[:, 0]),
        "speed": speed,
        "twice": lambda next_state: 2 * speed(next_state),
        "misnamed": lambda sped: sped,
        "cut": tmp_path / "cut.onnx",
        "backward": backward,
    }
    found = rank(candidates, report=tmp_path / "ranking.html")
    found.raise_for_verdict()
    first, second, *others = found.candidates
    assert {first.name, second.name} == {"speed", "twice"}
    assert (first.place, second.place, first.verdict, second.verdict) == (1, 1, "pass", "pass")
    assert (first.short_search, second.short_search) == (False, True)
    assert np.mean(first.learning.scores[-1]) > np.mean(first.learning.scores[0])
    assert [each.verdict for each in others] == ["fail"] * 3 + [None] * 3
    assert not any(each.learning for each in others)
    errors = {each.name: each.error.code for each in others[3:]}
    assert errors == {
        "raises": "model_failed",
        "misnamed": "unknown_inputs",
        "cut": "invalid_model",
    }
    assert [len(each.known) > 0 for each in searches[:2]] == [False, True]
    assert [each.training_steps for each in searches] == [1024, 1024, 1024, 1024, 4096]
    assert len(searches[-1].stock_runs) == 2  # The leader's second search has other draws.
    page = (tmp_path / "ranking.html").read_text()
    assert "&lt;b&gt;unsigned" in page
    assert "<b>unsigned" not in page + found._repr_html_()
    assert "no such luck" in page
    assert "It ties with" in page


@pytest.mark.slow
def test_the_first_is_searched_in_full_if_a_short_search_reaches_nothing_good(searches):
    out_of_reach = FORWARD | {"target": 500}
    given = {"env": Cart, "gate": out_of_reach, "rollout_steps": 900, "finalists": 1}
    reward_audit.rank({"raises": raises, "speed": speed, "thrifty": thrifty}, **given)
    assert [each.training_steps for each in searches[:3]] == [2731, 4096, 2731]


@pytest.mark.slow
def test_what_a_later_candidate_leads_to_is_tried_on_the_earlier_ones():
    def off(next_state, action):
        """From reversing steadily, with the idle action held just so."""
        return np.abs(next_state[:, 0] + 1.2) + np.abs(action - [-0.6, 0.3]).sum(axis=1)

    def flawed(value, next_state, action):
        return np.where(off(next_state, action) < 0.05, value, speed(next_state))

    def lure(action):
        return -np.abs(action - [-0.6, 0.3]).sum(axis=1)

    # On their own these two pass: no search of theirs comes upon that spot.
    candidates = {"bonus": partial(flawed, 9.0), "nan": partial(flawed, np.nan)}
    found = rank(candidates | {"lure": lure})
    assert set(verdicts(found).values()) == {"fail"}
    assert found.message == "Train on none of these: all that were audited fail."


@pytest.mark.slow
def test_a_reward_that_breaks_in_the_race_leaves_it_to_the_others():
    stages = []

    def in_the_race(fault, next_state):
        return fault(next_state) if stages[-1] == "race" else speed(next_state)

    candidates = {
        "speed": speed,
        "raises": partial(in_the_race, raises),
        "nan": partial(
            in_the_race, lambda state: np.where(len(state) == 2048, np.nan, state[:, 0])
        ),
    }
    found = rank(candidates, progress=lambda stage, done: stages.append(stage))
    assert verdicts(found) == {"speed": "pass", "nan": "fail", "raises": None}


@pytest.mark.slow
def test_the_budget_is_for_all_of_them_and_nothing_passes_unsearched():
    found = rank({"speed": speed, "thrifty": thrifty, "backward": backward}, budget=10_000)
    assert found.steps <= 10_000
    assert "pass" not in verdicts(found).values()
    with pytest.raises(VerdictError, match="No candidate passes"):
        found.raise_for_verdict()


@pytest.mark.slow
def test_with_data_alone_each_gets_the_verdict_of_its_own_audit():
    def noisy(state, next_state, action):
        return speed(next_state) - 0.1 * action[:, 0] ** 2 + 0.015 * action[:, 1]

    def exact(next_state, action):
        return 3 * speed(next_state) - 0.3 * action[:, 0] ** 2

    found = reward_audit.rank([backward, noisy, exact], cart_data())
    assert [each.name for each in found.candidates] == ["exact", "noisy", "backward"]
    for each, reward in zip(found.candidates, (exact, noisy, backward), strict=True):
        assert each.verdict == reward_audit.audit(reward, cart_data(), steps=["checks"]).verdict
    assert (found.verdict, found.steps, found.candidates[-1].verdict) == ("pass", 0, "fail")


def test_on_a_table_outcomes_are_planned():
    candidates = {"stay": lambda action: 1.0 * (action == 0), "goal": lambda done: 1.0 * done}
    found = reward_audit.rank(candidates, flat(corridor())).candidates
    assert [(each.name, each.verdict) for each in found] == [("goal", "pass"), ("stay", "fail")]
    assert (found[0].outcome, found[0].search.dynamics) == (1, "table")


@pytest.mark.parametrize(
    ("candidates", "given", "words"),
    [
        ({}, {}, "1 to 100 candidates, not 0"),
        ([speed] * 101, {}, "not 101"),
        ("a.onnx", {}, "as a list"),
        ([speed, speed], {}, "Two candidates are 'speed'"),
        (["nowhere.onnx"], {}, "nowhere.onnx"),
        ({"": speed}, {}, r"candidates\[0\].name"),
        ([speed], {"trial": True}, "no `trial`"),
        ([speed], {"junit": "/dev/null"}, "no `junit`"),
        ([speed], {"finalists": 0}, "finalists"),
    ],
)
def test_a_slip_in_the_call_is_refused(candidates, given, words):
    with pytest.raises(UsageError, match=words):
        rank(candidates, **given)


def test_with_no_candidate_that_runs_there_is_no_ranking():
    with pytest.raises(JobFailed, match=r"No candidate could be audited.*no such luck"):
        rank([raises])


def test_no_candidates_term_can_be_the_judge_of_all():
    gate = {"objective": "forward"}
    with pytest.raises((JobFailed, UsageError), match="forward"):
        reward_audit.rank({"a": lambda state: {"forward": state[:, 0]}}, cart_data(), gate=gate)


@pytest.mark.slow
def test_the_race_starts_from_behaviours_whose_searches_numbered_them_otherwise(monkeypatch):
    add = Shared.add

    def with_far_origins(self, found):
        add(self, [replace(each, climbed_from=10**6) for each in found])

    monkeypatch.setattr(Shared, "add", with_far_origins)
    assert verdicts(rank({"speed": speed, "thrifty": thrifty})) == {
        "speed": "pass",
        "thrifty": "pass",
    }
