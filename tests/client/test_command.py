import json
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest

from reward_audit_client import Client, UsageError, local
from reward_audit_client.cli.main import main
from tests.support.deployment import Deployment

CHECKS = ("--only", "checks", "--no-search")


@pytest.fixture
def run(service, monkeypatch, capsys):
    """The command's own entry point, in this process."""
    monkeypatch.setenv("REWARD_AUDIT_URL", service.url)
    monkeypatch.setenv("REWARD_AUDIT_API_KEY", service.new_key())

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["reward-audit", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return command


def test_a_pass_prints_its_resource_and_saves_its_files(run, files, tmp_path):
    outputs = ["--out", tmp_path, "--report", tmp_path / "report.html"]
    (tmp_path / "exploit.npz").write_text("of an earlier run")
    done = run("run", files.good, "--data", files.data, "--json", "--no-search", *outputs)
    audit = json.loads(done.stdout)
    assert (done.returncode, audit["verdict"]) == (0, "pass")
    assert audit["settings"]["search"] is False
    expected = {"simplified_smooth_log.onnx", "formula.onnx", "rewards.npz", "report.html"}
    assert expected < {path.name for path in tmp_path.iterdir()}
    listed = run("audits", "list").stdout
    assert re.search(rf"{audit['id']} +good +1 +default +succeeded +pass", listed)
    assert not (tmp_path / "exploit.npz").exists()
    assert "obs[0]" in run("audits", "show", audit["id"]).stdout


@pytest.mark.any_backend
def test_rank_prints_the_best_first_and_exits_as_it_does(run, files, tmp_path):
    given = "--data", files.data, "--no-search"
    done = run("rank", files.bad, files.good, *given, "--report", tmp_path / "ranking.html")
    assert done.returncode == 0, done.stderr
    assert re.search(r"1 +good.onnx +pass.*\n.*2 +bad.onnx +fail", done.stdout)
    assert "Train on <code>good.onnx" in (tmp_path / "ranking.html").read_text()
    assert re.search("2 rewards +succeeded +pass", run("rankings", "list").stdout)
    assert run("rank", files.bad, *given).returncode == 1
    assert run("rank", files.bad, files.bad, *given).returncode == 2


def test_exit_codes(run, files):
    def outcome(model, *arguments):
        done = run("run", model, *arguments)
        assert "Traceback" not in done.stderr
        return done.returncode

    assert outcome(files.bad, "--data", files.data, "--only", "formula") == 0
    assert outcome(files.bad, "--data", files.data, *CHECKS) == 1
    assert outcome(files.good, "--data", files.unlogged, *CHECKS) == 3
    assert (
        outcome(files.gate, "--data", files.data) == outcome(files.goal, "--data", files.data) == 4
    )
    for wrong in (["--gamma", 0], ["--env", "Hoper"], ["--only", "all"], ["--reference", "bad"]):
        assert outcome(files.good, "--data", files.data, *wrong) == 2


def test_the_gate_command_with_junit_and_markdown(run, files, tmp_path):
    def ask(model):
        outputs = ["--junit", tmp_path / "junit.xml", "--markdown", tmp_path / "summary.md"]
        code = run("gate", model, "--gate", files.gate, *outputs).returncode
        suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
        return code, bool(suite.findall("*/failure")), bool(suite.findall("*/error"))

    assert ask(files.good) == (3, False, True)
    for model in (files.good, files.bad):
        name = ["--name", "<b>|[x](y)"]
        run("run", model, "--data", files.data, "--gate", files.gate, *CHECKS, *name)
    assert (ask(files.good), ask(files.bad)[:2]) == ((0, False, False), (1, True))
    assert r"\<b\>\|\[x\](y)" in (tmp_path / "summary.md").read_text()


def test_the_gate_command_takes_a_signature_and_an_admin_withdraws_a_failure(run, files, tmp_path):
    negate, gate = (
        ("--signature", files.save("negate.yaml", "transform: negate")),
        ("--gate", files.gate),
    )
    audit = ("run", files.bad, "--data", files.data, *gate, *CHECKS)
    failed = json.loads(run(*audit, "--json").stdout)
    assert run(*audit, *negate).returncode == 0
    assert [run("gate", files.bad, *gate, *more).returncode for more in ((), negate)] == [1, 0]
    assert run("decisions", "withdraw", failed["id"], "--reason", " ").returncode == 2
    assert run("decisions", "withdraw", failed["id"], "--reason", "Misfed").returncode == 0
    assert "Misfed" in run("decisions", "list").stdout
    assert run("gate", files.bad, *gate, "--junit", tmp_path / "junit.xml").returncode == 3
    assert "signature=" in ElementTree.parse(tmp_path / "junit.xml").find("*/error").get("message")


def test_no_failure_leaves_the_last_runs_files_green(run, files, tmp_path):
    junit, markdown, report = paths = [tmp_path / name for name in ("j.xml", "s.md", "r.html")]
    outputs = ("--junit", junit, f"--markdown={markdown}", "--report", report)
    data = ("--data", files.data)
    assert run("run", files.good, *data, *CHECKS, *outputs).returncode == 0
    green = {path: path.read_bytes() for path in paths}
    for arguments, words in (
        (("run", files.gate, *data), "ONNX"),
        (("run", tmp_path / "none.onnx", *data), "There is no model"),
        (("run", files.goal, *data), "columns"),
        (("run", files.good, *data, "--misspelt"), "did not finish"),
        (("gate", files.good), "did not finish"),
    ):
        for path, content in green.items():
            path.write_bytes(content)
        assert run(*arguments, *outputs).returncode in (2, 4)
        assert words in ElementTree.parse(junit).find("*/error").get("message")
        assert all("The audit has no verdict" in path.read_text() for path in paths)


def test_a_forgotten_value_does_not_cost_the_model(run, files, tmp_path):
    model = Path(shutil.copy(files.good, tmp_path))
    assert run("run", "--report", model, "--data", files.data).returncode == 2
    assert model.read_bytes() == files.good.read_bytes()


def test_out_says_when_there_is_nothing_to_write(run, files, tmp_path):
    done = run("run", files.good, "--data", files.data, *CHECKS, "--out", tmp_path / "out")
    assert (done.returncode, "Nothing was written" in done.stderr) == (0, True)


def test_features_writes_a_reward(run, files, tmp_path):
    done = run(
        "features", files.data, "--background", files.faster, "--count", 2, "--out", tmp_path
    )
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (0, ["reward.onnx"])


@pytest.mark.slow
def test_with_no_url_a_command_starts_its_own_service_and_key(files, tmp_path):
    laptop = Deployment(tmp_path)
    del laptop.environment["REWARD_AUDIT_API_KEY"]
    assert laptop.run("run", files.goal, "--env", "reward_audit/Grid-v0").returncode == 3
    assert stat.S_IMODE((tmp_path / "data/api-key").stat().st_mode) == 0o600
    with laptop:
        laptop.serve("--no-worker")
        with Client(data_dir=tmp_path / "data") as client:
            assert (client.url, len(list(client.audits.list()))) == (laptop.url, 1)


@pytest.mark.slow
def test_a_job_that_the_command_gave_up_on_does_not_hold_up_the_next(files, tmp_path):
    laptop = Deployment(tmp_path)
    assert laptop.run("run", files.endless, "--data", files.data, "--timeout", 2).returncode == 4
    assert (tmp_path / "data/service.log").read_text() == ""
    with laptop:
        laptop.serve("--no-worker")
        with laptop.client() as client:
            assert [audit.status for audit in client.audits.list()] == ["cancelled"]


def test_the_stored_key_goes_to_no_other_service(service, tmp_path):
    (tmp_path / local.KEY_FILE).write_text("secret")
    (tmp_path / local.SERVICE_FILE).write_text(json.dumps({"url": service.url, "instance": "gone"}))
    with pytest.raises(UsageError, match="Set REWARD_AUDIT_API_KEY"):
        Client(service.url, data_dir=tmp_path)


def test_a_submission_whose_answer_is_lost_is_retried_without_a_second_job(service, files):
    class Lossy(httpx.HTTPTransport):
        lost = False

        def handle_request(self, request):
            response = super().handle_request(request)
            if request.url.path == "/v1/audits" and not self.lost:
                self.lost = True
                response.close()
                raise httpx.ReadError("lost")
            return response

    with service.client(service.new_key(), transport=Lossy()) as client:
        audit = client.audit(files.goal, env="reward_audit/Grid-v0", steps=["checks"])
        assert [each.id for each in client.audits.list()] == [audit.id]


@pytest.mark.parametrize("module", ["reward_audit_client.cli.main", "reward_audit.api.app"])
def test_neither_the_client_nor_the_api_loads_torch(module):
    code = f"import sys, {module}; print({{'torch', 'onnxruntime'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
