"""Which worker a job waits for, and what its result says of where it ran."""

import os
import subprocess
import sys

import pytest

from reward_audit.journal import Journal
from reward_audit.storage import submissions, workers
from reward_audit_client.resources.audits import AuditRequest
from reward_audit_client.resources.repairs import RepairRequest
from reward_audit_client.resources.selections import SelectionRequest
from tests.support import jobs
from tests.support.files import linear, rollouts

AUDIT, SHOWN = {"model": "m", "dataset": "d"}, {"demonstrations": "d"}


@pytest.fixture
def with_a_gpu_worker(project):
    def beat(seconds):
        with project.backend.session() as session:
            workers.beat(session, "a GPU worker", "cuda", seconds)

    beat(600)
    yield
    beat(0)


@pytest.mark.usefixtures("with_a_gpu_worker")
@pytest.mark.parametrize(
    ("asked", "queue"),
    [
        (AuditRequest(**AUDIT), "cpu-quick"),
        (AuditRequest(**AUDIT, search=False), "cuda-quick"),
        (AuditRequest(**AUDIT, steps=["simplify"]), "cuda-quick"),
        (AuditRequest(**AUDIT, device="cuda"), "cuda-quick"),
        (AuditRequest(**AUDIT, search=False, device="cpu"), "cpu-quick"),
        (RepairRequest(**AUDIT), "cpu-long"),
        (SelectionRequest(**SHOWN), "cuda-long"),
        (SelectionRequest(**SHOWN, env="Hopper-v5"), "cpu-long"),
    ],
)
def test_auto_takes_a_gpu_only_for_work_that_trains_no_policy(project, asked, queue):
    project.add_model("m", "m")
    project.add_dataset("d")
    with project.writing() as tenant:
        assert submissions.submit(tenant, asked, None).queue == queue


def test_a_result_names_the_device_of_each_stage():
    audit, _ = jobs.audit(linear([1, 0, 0]), rollouts("Pendulum-v1", 400), steps=["formula"])
    assert audit.devices == dict.fromkeys(audit.timings, "cpu")
    audit.device, journal = "cuda", Journal(audit)
    with journal.stage("formula", "cuda"), journal.stage("search"):
        assert (audit.devices["formula"], audit.devices["search"]) == ("cuda", "cpu")


@pytest.mark.slow
def test_only_a_fork_asks_for_a_gpu_and_one_that_does_not_work_is_not_announced():
    code = """
import os, socket, torch
warm = os.getpid()
def listed():
    print("asked by", "the warm process" if os.getpid() == warm else "a fork", flush=True)
    return True
torch.cuda.is_available = torch.cuda.device_count = listed
from reward_audit.core import devices
from reward_audit.jobs import child
def announced():
    ours, theirs = socket.socketpair()
    ours.shutdown(socket.SHUT_WR)
    child.serve(theirs)
    print(ours.recv(1), flush=True)
    child.signal.signal(child.signal.SIGCHLD, child.signal.SIG_DFL)
announced()
devices.why_unusable = lambda device: None
from reward_audit.models import onnx_file
onnx_file.why_not_on_gpu = lambda: None
announced()
"""
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", code], env=hidden, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["asked by a fork", "b'C'", "asked by a fork", "b'G'"]
    assert done.stderr.count("cuda is left unused") == 1
