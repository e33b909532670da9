from pathlib import Path

import pytest

from reward_audit_client import earlier
from reward_audit_client.cli.outputs import never_stale
from reward_audit_client.errors import UsageError
from reward_audit_client.packing import sha256


def writing(text):
    return lambda path: path.write_text(text)


def contents(folder, pattern="*"):
    return sorted(path.read_text() for path in folder.glob(pattern))


def test_no_reward_is_lost_and_only_this_runs_can_be_shipped(tmp_path):
    for text in ("first", "second", "second", "third"):
        earlier.replace_reward(tmp_path, writing(text))
        assert contents(tmp_path, "*.onnx") == [text]
    assert earlier.replace_reward(tmp_path, None).read_text() == "third"
    assert (contents(tmp_path, "*.onnx"), contents(tmp_path)) == ([], ["first", "second", "third"])


def test_a_write_that_fails_changes_nothing(tmp_path):
    def cut_short(path):
        path.write_text("half")
        raise OSError("The disk is full.")

    (tmp_path / "repaired.onnx").write_text("the last")
    with pytest.raises(OSError, match="full"):
        earlier.replace_reward(tmp_path, cut_short)
    assert contents(tmp_path, "*.onnx") == contents(tmp_path) == ["the last"]


def test_the_file_under_repair_stays_unless_a_better_one_takes_its_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("repaired.onnx").write_text("given")
    assert earlier.replace_reward(tmp_path, None, ["stored@1", None, "./repaired.onnx"]) is None
    aside = earlier.replace_reward(tmp_path, writing("better"), ["repaired.onnx"])
    assert (aside.read_text(), contents(tmp_path, "*.onnx")) == ("given", ["better"])


def test_an_earlier_exploit_goes_unless_it_is_the_data(tmp_path):
    for name in ("exploit.npz", "original_exploit.npz", "notes.txt"):
        (tmp_path / name).write_text(name)
    earlier.remove_evidence(tmp_path, [], [sha256(tmp_path / "exploit.npz")])
    assert contents(tmp_path) == ["exploit.npz", "notes.txt"]


def test_an_error_is_not_written_over_a_file_that_a_flag_took_by_mistake(tmp_path):
    (model := tmp_path / "reward.onnx").write_text("the model")
    with pytest.raises(UsageError), never_stale(["repair", "--report", str(model), "data.npz"]):
        raise UsageError("It is no model.")
    assert model.read_text() == "the model"
