import hashlib

import numpy as np
import pytest
import yaml

from reward_audit_client import UsageError
from reward_audit_client.documents import gate_digest, parse_gate, read_gate, read_signature
from reward_audit_client.resources.gates import GateSpec, Level

GATE = """\
ending: failure
checks:
  logged_reward: {warn: 0.05, fail: 0.1}
  trial:
    required: false
"""


@pytest.mark.parametrize(
    "content",
    [
        GATE.encode("utf-8-sig"),
        GATE.encode("utf-16"),
        GATE.replace("\n", "\r\n\r\n").encode(),
        GATE.upper().encode(),
        b"# Our release gate\n---\nname: release\n" + GATE.replace("false", "no").encode(),
        GATE.replace("0.05", "5e-2").replace("logged_reward", "logged reward").encode(),
    ],
)
def test_a_gate_as_people_save_it_is_the_same_gate(content):
    assert gate_digest(parse_gate(content)) == gate_digest(parse_gate(GATE.encode()))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("endings: failure", "Did you mean `ending`"),
        ("checks: {loged_reward: 0.1}", "Did you mean `logged_reward`"),
        ("checks: {epic: {fial: 0.1}}", "in `checks.epic`. Did you mean `fail`"),
        ("# Nothing more.\n", "is empty"),
        ("ending:\u00a0failure\ngamma: 0.9", "no-break space"),
        ("min_r2: 0,9", "decimal point"),
        ("env_options: {g: 3}", "Give `env` too"),
        ("{env: a, env_options: {g: nan}}", "true, false or a number"),
        ("min_r2: nan", "not valid"),
        ("min_r2: 0.9\nMin_R2: 0.1", "line 2.*appears twice"),
        ("gamma: " + "[" * 600, "nested more than 16 levels"),
        ("gamma: &g 0.9\nmin_r2: *g", "line 2: aliases"),
        ("gamma: 0.9\n---\nending: never", "line 2: a second document"),
        ("[obs]: 1", "put it in quotes"),
        ("ending: \x00", "Save it as UTF-8"),
        ("checks:\n\tepic: 1", "Indent with spaces"),
        ("features: {'obs[0]': {}}", "sets no limit"),
        ("checks: {epic: {fail: 1, relative: true}}", "cannot be relative"),
    ],
)
def test_a_mistake_in_a_gate_is_named(text, words):
    with pytest.raises(UsageError, match=words):
        parse_gate(text.encode())


def test_a_gate_is_the_same_from_a_file_a_dict_and_a_spec(tmp_path):
    (tmp_path / "gate.yaml").write_text(GATE + "ranges: {'obs[0]': [0, 1e-5]}\nmax_terms: 3")
    spec = read_gate(tmp_path / "gate.yaml")
    more = {"Ranges": {"obs[0]": (np.int64(0), np.float64(1e-5))}, "max-terms": 3}
    assert read_gate(yaml.safe_load(GATE) | more) == read_gate(spec) == spec
    assert gate_digest(read_gate(spec)) == gate_digest(spec)
    assert read_gate({}) == GateSpec()


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"endings": "failure"}, "Did you mean `ending`"),
        ({"min_r2": float("nan")}, "must be a number"),
        ({"min_r2": 0.9, "Min_R2": 0.1}, "appears twice"),
        ({"ranges": {"obs[0]": (1, 0)}}, "must rise"),
        ({"min_r2": object()}, "cannot hold"),
        (GateSpec(min_r2=Level()), "neither `warn` nor `fail`"),
    ],
)
def test_a_gate_in_memory_is_held_to_a_files_rules(gate, words):
    with pytest.raises(UsageError, match=words):
        read_gate(gate)


def test_a_signature_takes_arrays_without_rounding_them():
    mean = np.array([1 / 3, 1e-20])
    assert read_signature({"observation_mean": mean}).observation_mean == mean.tolist()


def test_a_gate_may_state_its_target_and_what_is_poor_or_good():
    spec = parse_gate(b"{objective: {'obs[5]': 1}, target: 0, outcome: {poor: 0.4, good: 0.4}}")
    assert (spec.target, spec.outcome.poor, spec.outcome.good) == (0, 0.4, 0.4)
    assert parse_gate(b"outcome: {good: 1}").outcome.poor is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("target: 0", "Give `objective` too"),
        ("outcome: {}", "neither `poor` nor `good`"),
        ("outcome: {poor: 0.8, good: 0.5}", "cannot be above"),
        ("outcome: {poor: 0}", "> 0"),
        ("outcome: {good: 1.1}", "<= 1"),
    ],
)
def test_a_target_or_a_level_that_means_nothing_is_refused(text, words):
    with pytest.raises(UsageError, match=words):
        parse_gate(text.encode())


def test_a_key_that_gates_have_gained_leaves_their_hashes_as_they_were():
    stated = b'{"ending":"never"}'
    assert gate_digest(parse_gate(stated)) == hashlib.sha256(stated).hexdigest()


def test_options_keep_their_types_and_have_one_hash_however_they_are_written():
    spec = parse_gate(b"{env: a, env_options: {steps: 5e1, slippery: No, g: 9.8, lanes: 1}}")
    options = {"steps": 50, "slippery": False, "g": 9.8, "lanes": 1.0}
    assert list(map(type, spec.env_options.values())) == [int, bool, float, int]
    assert gate_digest(spec) == gate_digest(read_gate({"env": "a", "env_options": options}))
