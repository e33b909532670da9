"""An environment in a process of its own."""

import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from reward_audit.config import HostSettings
from reward_audit.core.errors import InputError
from reward_audit.envs import opening
from reward_audit.envs.dynamics import SimulatorError
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from tests.support.deployment import until

HOSTED = "tests.support.hosted"
ROOT = Path(__file__).parents[2]
ONE = np.zeros(1, int)


def swing(states, episodes, time):
    return np.float32(np.sin(time + episodes)[:, None])


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def started():
    """A simulator, a batch of it that has taken a step, and the processes that this took."""
    simulator = opening.simulator(f"{HOSTED}:Faulty", {})
    batch = simulator.recording_info(["pids"]).batch(1)
    batch.reset(ONE, ONE + 7)
    pids = batch.step(ONE, ONE).info["pids"][0].astype(int).tolist()
    assert all(map(running, pids))
    return simulator, batch, pids


def test_two_processes_give_what_gymnasium_gives_here_whatever_they_print(monkeypatch, capfd):
    monkeypatch.setattr(opening.runtime, "threads", lambda: 2)
    monkeypatch.chdir(ROOT)
    with closing(opening.simulator(f"{HOSTED}:noisy", {}, sys.executable)) as plain:
        simulator, seeds = plain.recording_info(["*"]), np.arange(5)
        found, again = (rollout(simulator, swing, seeds) for _ in range(2))
        recorded = simulator.roll_out(70, 0)
    expected = rollout(Simulator("Pendulum-v1"), swing, seeds, 20)
    np.testing.assert_array_equal(found.path, expected.path)
    np.testing.assert_allclose(found.logged, expected.logged, atol=1e-6)
    assert (sorted(found.info), found.info["ours"].any()) == (["ours", "pid"], False)
    pids = set(found.info["pid"].astype(int).tolist())
    assert (len(pids), {*again.info["pid"]}, {*recorded.info["pid"]}) == (2, pids, pids)
    assert (simulator.id, simulator.can_terminate, len(recorded)) == ("Pendulum-v1", False, 80)
    assert (any(map(running, pids)), capfd.readouterr()) == (False, ("", ""))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (1, r"raised ZeroDivisionError.*at step 2 .*seed=7.*hosted.py.*in step.*return 1 / 0"),
        (2, r"died of signal 11 .*hosted.py.* in crash"),
        (3, r"gave no answer for 1 seconds.*hosted.py.* in hang"),
        (4, r"ended its process with exit code 3.*out of memory"),
    ],
)
def test_its_fault_is_its_own_and_leaves_no_process(fault, words, monkeypatch):
    monkeypatch.setattr(opening, "HostSettings", lambda: HostSettings(step_seconds=1))
    _, batch, pids = started()
    with pytest.raises(SimulatorError, match=f"(?s)^The environment Faulty {words}"):
        batch.step(ONE, ONE + fault)
    until(lambda: not any(map(running, pids)))


def test_ctrl_c_leaves_no_process_and_the_simulator_can_go_on():
    simulator, batch, pids = started()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        batch.step(ONE, ONE + 5)
    signal.signal(signal.SIGINT, usual)
    until(lambda: not any(map(running, pids)))
    with closing(simulator):
        assert len(rollout(simulator, lambda *_: ONE, ONE, 3)) == 3


def test_a_simulator_that_is_dropped_leaves_no_process():
    pids = started()[2]
    until(lambda: not any(map(running, pids)))


def test_no_process_outlives_one_that_is_killed():
    program = f"""
from {__name__.rpartition(".")[2]} import ONE, started
_, batch, pids = started()
print(*pids, flush=True)
batch.step(ONE, ONE + 3)"""
    command = [sys.executable, "-c", f"import sys; sys.path += [{str(ROOT)!r}]{program}"]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as ours:
        pids = [int(pid) for pid in ours.stdout.readline().split()]
        assert [running(pid) for pid in pids] == [True, True]
        ours.kill()
    until(lambda: not any(map(running, pids)))


@pytest.mark.parametrize(
    ("env", "python", "words"),
    [
        ("no_such_lab:make", None, "no_such_lab:make raised ModuleNotFoundError"),
        ("builtins:dict", None, "it returned a dict"),
        ("lab:make", "no/such/python", "no interpreter at no/such/python"),
        ("lab:make", "false", "exit code 1, as it was made"),
        ("Hopper-v5", sys.executable, "give `env` as `module:function`"),
    ],
)
def test_what_cannot_be_made_is_refused(env, python, words):
    with pytest.raises(InputError, match=words):
        opening.simulator(env, {}, python)


def test_a_worker_imports_nothing_from_a_jobs_folder(tmp_path, monkeypatch):
    (tmp_path / "lab.py").write_text("import gymnasium")
    monkeypatch.chdir(tmp_path)
    with closing(opening.simulator("lab:CartPole-v1", {})) as simulator:
        assert simulator.time_limit == 500
    with pytest.raises(InputError, match=r"could not make Pole-v0.*No module named 'lab'"):
        opening.installed("Pole-v0", "lab:CartPole-v1", {})
