import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from reward_audit.storage import workers
from reward_audit_client import JobFailed
from tests.support import robots
from tests.support.deployment import KEY, job_processes
from tests.support.files import linear, model
from tests.support.servers import PASSWORD, until

pytestmark = pytest.mark.slow
GRID = "reward_audit/Grid-v0"


def greedy(copies):
    return model(
        "(float[n, 3] state) => (float[n] reward)",
        f"""shape = Constant <value = int64[3] {{{copies}, 1, 1}}> ()
        copies = Expand(state, shape)
        waves = Sin(copies)
        reward = ReduceMean <axes = [0, 2], keepdims = 0> (waves)""",
    )


def test_a_model_that_loops_or_allocates_for_ever_fails_only_its_own_job(deployment, files):
    deployment.configure(quick_job_seconds=8, job_memory_bytes=2**30)
    deployment.serve()
    with deployment.client() as client:
        for path, code in (
            (files.endless, "timeout"),
            # The kernel refuses the first at once, and grants the second.
            (files.save("greedy.onnx", greedy(2_000_000_000)), "out_of_memory"),
            (files.save("large.onnx", greedy(20_000_000)), "out_of_memory"),
        ):
            with pytest.raises(JobFailed) as caught:
                client.audit(path, files.data)
            assert caught.value.code == code
        assert client.audit(files.goal, env=GRID, steps=["checks"]).status == "succeeded"


def test_memory_that_is_reserved_and_never_touched_does_not_count(deployment, files, tmp_path):
    deployment.configure(job_memory_bytes=2**30)
    deployment.serve()
    task = robots.hopper(tmp_path)
    xml = task.with_name("hopper.xml")
    xml.write_text(xml.read_text().replace("<worldbody>", '<size memory="512M"/><worldbody>'))
    tall = files.save("tall.onnx", linear([1] * 11))
    with deployment.client() as client:
        audit = client.audit(tall, env=task, rollout_steps=1000, steps=["checks"], search=False)
    assert audit.status == "succeeded"


def test_each_worker_takes_as_many_jobs_as_it_was_told_to(deployment, files):
    first = deployment.serve(REWARD_AUDIT_WORKER_QUICK_JOBS="2")
    until(lambda: deployment.log.count("worker started") == 1)
    second = deployment.worker(REWARD_AUDIT_WORKER_QUICK_JOBS="1")
    until(lambda: deployment.log.count("worker started") == 2)
    with deployment.client() as client:
        stored = client.models.upload(files.endless), client.datasets.upload(files.data)
        audits = [client.audits.create(*stored, seed=seed) for seed in range(4)]
        until(lambda: sum(bool(each.refresh().stage) for each in audits) >= 3)
        assert [len(job_processes(each)) for each in (first, second)] == [2, 1]
        assert [each.refresh().status for each in audits].count("queued") == 1


def test_a_job_has_no_credentials_and_one_that_always_crashes_fails(deployment, files):
    service = deployment.serve(ORT_DISABLE_TELEMETRY="0")
    with deployment.client() as client:
        job = client.audits.create(
            client.models.upload(files.endless), client.datasets.upload(files.data)
        )
        until(lambda: job.refresh().stage)
        environment = Path(f"/proc/{until(lambda: job_processes(service))[0]}/environ").read_text()
        assert not any(text in environment for text in (KEY, PASSWORD, "REWARD_AUDIT", "AWS_"))
        assert "ORT_DISABLE_TELEMETRY=1" in environment

        def crash():
            for pid in job_processes(service):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSEGV)
            return job.refresh().finished

        until(crash)
        assert (job.latest.status, job.latest.error.code) == ("failed", "job_crashed")


def test_when_the_gpu_worker_dies_auto_moves_to_the_cpu_and_cuda_fails(deployment, files):
    deployment.configure(gpu_wait_seconds=1)
    deployment.serve()
    with deployment.client() as client, deployment.backend() as backend:

        def gpu_heartbeat(seconds):
            with backend.session() as session:
                workers.beat(session, "a GPU worker", "cuda", seconds)

        model = client.models.upload(files.goal)
        gpu_heartbeat(600)
        auto, cuda = (
            client.audits.create(model, env=GRID, steps=["checks"], search=False, device=d)
            for d in ("auto", "cuda")
        )
        assert (
            client.audits.create(model, env=GRID, steps=["checks"], device="cpu").wait().device
            == "cpu"
        )
        assert auto.refresh().status == cuda.refresh().status == "queued"
        gpu_heartbeat(0)
        assert auto.wait().device == "cpu"
        with pytest.raises(JobFailed) as caught:
            cuda.wait()
        assert caught.value.code == "no_gpu_worker"


@pytest.mark.any_backend
def test_a_worker_that_must_have_a_gpu_does_not_start_without_one(deployment):
    environment = {"REWARD_AUDIT_WORKER_DEVICE": "cuda", "CUDA_VISIBLE_DEVICES": ""}
    refused = deployment.run("serve", "--port", 0, **environment)
    assert (refused.returncode, "finds no GPU" in refused.stderr) == (4, True)
