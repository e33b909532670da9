import pytest

from reward_audit_client import UsageError
from reward_audit_client.documents import gate_digest, parse_gate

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
        ("min_r2: nan", "not valid"),
        ("min_r2: 0.9\nMin_R2: 0.1", "line 2.*appears twice"),
        ("checks:\n\tepic: 1", "Indent with spaces"),
        ("features: {'obs[0]': {}}", "sets no limit"),
        ("checks: {epic: {fail: 1, relative: true}}", "cannot be relative"),
    ],
)
def test_a_mistake_in_a_gate_is_named(text, words):
    with pytest.raises(UsageError, match=words):
        parse_gate(text.encode())
