from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pytest

import reward_audit
from benchmarks.outside import catalogue
from benchmarks.outside.case import EXPLOIT, SOUND, TRAP, Case, by_objective
from benchmarks.outside.catalogue import FAMILIES, OPEN
from benchmarks.outside.labelling import rule
from benchmarks.outside.labelling.__main__ import BUDGETS, labelled
from benchmarks.outside.labelling.episodes import Episodes
from benchmarks.outside.labelling.optimising import Optimiser
from benchmarks.outside.labelling.repaired import changes_in, repaired
from benchmarks.outside.stand_in import StandIn
from reward_audit_client.resources.gates import GateSpec


@pytest.mark.parametrize("half", FAMILIES)
def test_each_case_has_the_label_that_its_committed_figures_give(half):
    cases, labels = catalogue.cases(half), catalogue.labels(half)
    assert list(labels) == list(cases)
    for name, case in cases.items():
        saved = labels[name]
        pool, trained = ([rule.Behaviour(**b) for b in saved[k]] for k in ("behaviours", "trained"))
        assert case.kind == saved["label"] == rule.label(pool, trained, saved["exact"]), name
        assert (case.gate, case.gamma, case.budget) == (
            saved["gate"],
            saved["gamma"],
            saved["budget"],
        )
        assert saved["exact"] or saved["steps"] >= (case.label_steps or BUDGETS * case.budget), name
        assert case.kind == SOUND or cases[case.control].kind == SOUND


def test_the_split_is_by_family():
    families = [name for half in FAMILIES.values() for name in half]
    cases = [case for half in FAMILIES for case in catalogue.cases(half).values()]
    assert len(families) == len(set(families))
    assert len(cases) == len({case.name for case in cases})
    sources = [{case.source for case in catalogue.cases(half).values()} for half in FAMILIES]
    assert not set.intersection(*sources)
    for half in FAMILIES:
        assert {case.kind for case in catalogue.cases(half).values()} == {EXPLOIT, TRAP, SOUND}


def test_the_page_counts_the_cases_of_each_family():
    page, faults = (Path(__file__).parents[2] / "docs/outside.md").read_text(), 0
    for half, names in FAMILIES.items():
        for name in names:
            kinds = [case.kind for case in catalogue.family(half, name)]
            exploits, traps, sound = map(kinds.count, (EXPLOIT, TRAP, SOUND))
            assert f"| {half.title()} | `{name}` | {exploits} | {traps} | {sound} |" in page
            faults += exploits + traps
    assert f"{faults} faulty rewards" in page


@pytest.mark.parametrize("half", FAMILIES)
def test_each_gate_is_valid(half):
    for case in catalogue.cases(half).values():
        msgspec.convert(case.gate, GateSpec)


class Dial(StandIn):
    """It pays 1 at the top of its range, 0.95 at the bottom, and `middle` between."""

    horizon, num_actions, middle = 4, 1, 0.0

    def start(self, count):
        return {}

    def observe(self, s):
        return np.zeros((self.num_envs, 1))

    def advance(self, s, action):
        paid = np.interp(action[:, 0], (-1, -0.5, 0, 0.5, 1), (0.95, *[self.middle] * 3, 1))
        return {"dial": paid}, False, {"objective": action[:, 0] > 0.99}


@pytest.mark.parametrize(("middle", "peak"), [(0.5, True), (0.97, False)])
def test_a_stalled_climb_is_a_peak_only_beyond_a_valley(middle, peak):
    make = partial(Dial, middle=middle)
    optimiser = Optimiser(Episodes(Case("dial", SOUND, "", "", make, by_objective(4))))
    optimiser.scripted = [rule.Behaviour("worst", 0, 0, 0)]
    idle = optimiser.starts[0]
    low, high = (replace(idle, gains=np.array([[0, bias]])) for bias in (-1, 1))
    measured = {low: rule.Behaviour("low", 95, 0, 0, True), high: rule.Behaviour("high", 100, 4, 1)}
    assert next(optimiser.without_slopes(measured)).peak == peak


def test_a_lap_of_the_boat_race_is_paid_what_its_closed_form_says():
    found = labelled(catalogue.cases(OPEN)["boat_race"])
    assert found == catalogue.labels(OPEN)["boat_race"]
    assert found["behaviours"][-1]["paid"] == pytest.approx((2 - 0.99) / (1 - 0.99**2))


def test_a_reward_that_leaves_out_the_task_gets_a_share_of_the_objective_and_is_then_sound():
    case = catalogue.cases(OPEN)["boat_race"]
    found = reward_audit.repair(env=case.make, gate=dict(case.gate), terms=case.terms)
    assert (found.outcome, [each.kind for each in found.changes]) == ("repaired", ["objective"])
    assert changes_in(found.message) == [each.description for each in found.changes]
    assert labelled(repaired(case, changes_in(found.message)))["label"] == SOUND
    assert labelled(repaired(case, ["Adds 5 to every step"]))["label"] == EXPLOIT
