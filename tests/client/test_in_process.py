"""`run --env module:function`, which needs no service."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from reward_audit_client.cli.main import main
from tests.support.deployment import COMMAND
from tests.support.servers import until

LAB = """
import pathlib

import gymnasium as gym


class Counted(gym.Wrapper):
    steps = 0

    def step(self, action):
        Counted.steps += 1
        if Counted.steps == 20_000:
            pathlib.Path("searching").touch()
        return super().step(action)


def make():
    print("Some simulators greet.")
    return Counted(gym.make("Hopper-v5"))


def broken():
    return 1 / 0
"""
QUICK = ("--rollout-steps", 600, "--only", "checks")
FILES = ("--report", "report.html", "--junit", "junit.xml", "--markdown", "summary.md")


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    (tmp_path / "lab.py").write_text(LAB)
    (tmp_path / "gate.yaml").write_text("objective: info.x_velocity\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REWARD_AUDIT_DATA_DIR", str(tmp_path / "service"))

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["reward-audit", "run", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capfd.readouterr())

    return command


def test_it_audits_a_module_of_the_working_folder_and_writes_every_file(run, tmp_path):
    lab = "--env", "lab:make", "--python", sys.executable, "--terms", "reward_*"
    done = run(*lab, *QUICK, "--no-search", "--json", "--out", "out", *FILES)
    audit = json.loads(done.stdout)
    assert (done.returncode, audit["verdict"]) == (3, "inconclusive")
    assert "makes no decision" in done.stderr
    assert "reward_forward" in (tmp_path / "report.html").read_text()
    assert r"reward\_forward" in (tmp_path / "summary.md").read_text()
    assert len(ElementTree.parse("junit.xml").getroot()) == len(audit["checks"])
    assert (tmp_path / "out" / "rollouts.npz").exists()
    assert not (tmp_path / "service").exists()


def test_an_environment_that_fails_is_no_verdict(run, tmp_path):
    done = run("--env", "lab:broken", "--json", *FILES)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (4, "failed")
    assert "ZeroDivisionError" in (tmp_path / "junit.xml").read_text()


def test_a_missing_package_points_to_the_interpreter_and_keeps_its_traceback(run, tmp_path):
    (tmp_path / "arm.py").write_text("import no_such_simulator")
    first, *trace = run("--env", "arm:make").stderr.splitlines()
    assert first.endswith("Install that module, or give --python, the interpreter that has it.")
    assert trace == [
        "  | Its traceback:",
        f'  |   File "{tmp_path / "arm.py"}", line 1, in <module>',
        "  |     import no_such_simulator",
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--env", "Hopper-v5", "--python", sys.executable), "as `module:function`"),
        (("--env", "lab:make", "--name", "mine"), "nothing is stored"),
    ],
)
def test_options_that_do_not_apply_are_refused(run, arguments, words):
    done = run(*arguments)
    assert (done.returncode, words in done.stderr) == (2, True)


def test_the_client_alone_says_what_to_install(run, monkeypatch):
    monkeypatch.setattr("reward_audit_client.cli.in_process.find_spec", lambda name: None)
    done = run("--env", "lab:make")
    assert (done.returncode, "Install the `reward-audit` package" in done.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.usefixtures("run")
def test_ctrl_c_shows_what_was_found(tmp_path):
    lab = "--env", "lab:make", "--gate", "gate.yaml", "--budget", 10**8
    command = [*COMMAND, "run", *map(str, (*lab, *QUICK, "--json", *FILES))]
    # A shell's background jobs inherit an ignored SIGINT.
    command = ["env", "--default-signal=INT", *command]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            until(lambda: (tmp_path / "searching").exists() or process.poll() is not None, 600)
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
            audit = json.loads(process.communicate(timeout=600)[0])
        finally:
            process.kill()
    assert (process.returncode, audit["verdict"]) == (3, "inconclusive")
    assert audit["search"]["behaviours"]
    assert "Inconclusive" in (tmp_path / "report.html").read_text()
