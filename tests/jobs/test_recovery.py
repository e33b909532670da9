"""Every accepted job ends once, with the result of an undisturbed run or a clear failure."""

import hashlib
import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa

import reward_audit
from reward_audit.storage import counters, tables
from reward_audit_client import APIError, JobFailed
from tests.support.deployment import Deployment, job_processes, stop
from tests.support.files import flat, rollouts
from tests.support.servers import until

pytestmark = pytest.mark.slow
GRID = "reward_audit/Grid-v0"


@pytest.fixture
def running(deployment, files):
    """An audit that one worker is in the middle of. Afterwards, checks how it ended."""
    deployment.configure(heartbeat_expiry_seconds=3)
    deployment.serve("--no-worker")
    worker = deployment.worker()
    with deployment.client() as client:
        data = client.datasets.upload(flat(rollouts("Pendulum-v1", 15_000)))
        job = client.audits.create(
            client.models.upload(files.good),
            data,
            gate=client.gates.upload(files.gate),
            search=False,
        )
        until(lambda: job.refresh().stage == "simplify")
        yield worker, job
        disturbed = job.wait(300)
        assert [decision.audit_id for decision in client.gates.decisions()] == [job.id]
        calm = client.audit(files.good, data, gate=files.gate, search=False, reuse=False)
        assert (disturbed.checks, disturbed.files) == (calm.checks, calm.files)
        assert_whole(client, disturbed, deployment.folder)
    assert ended(deployment) == 2


def assert_whole(client, audit, folder):
    saved = client.audits.download(audit.id, folder / audit.id)
    assert [hashlib.sha256(p.read_bytes()).hexdigest() for p in saved] == [
        f.sha256 for f in audit.files
    ]


def ended(deployment):
    with deployment.backend() as backend, backend.session() as session:
        totals = counters.totals(session)
        return sum(
            n for name, labels, n in totals if name == "jobs_total" and labels["kind"] == "audit"
        )


def attempts(deployment):
    with deployment.backend() as backend, backend.session() as session:
        return session.scalar(sa.select(sa.func.max(tables.Job.attempt)))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_another_worker_takes_over(deployment, running, how):
    worker, job = running
    [child] = job_processes(worker)
    worker.send_signal(how)
    assert worker.wait(60) == (0 if how == signal.SIGTERM else -how)
    until(lambda: not Path(f"/proc/{child}/exe").exists())
    deployment.worker()
    job.wait(300)
    assert attempts(deployment) == 2


@pytest.mark.fleet
def test_a_paused_worker_changes_nothing_when_it_wakes(deployment, running):
    worker, job = running
    worker.send_signal(signal.SIGSTOP)
    deployment.worker()
    finished = job.wait(300)
    worker.send_signal(signal.SIGCONT)
    until(lambda: not job_processes(worker))
    assert (job.refresh(), attempts(deployment)) == (finished, 2)


@pytest.mark.fleet
def test_the_database_restarts_in_mid_job(deployment, running, fleet):
    database, _ = fleet
    database.stop()
    try:
        assert httpx.get(f"{deployment.url}/ready", timeout=60).status_code == 503
        time.sleep(10)  # Longer than all of a job's tries would take.
    finally:
        database.start()
    until(lambda: httpx.get(f"{deployment.url}/ready").is_success)


def test_the_api_restarts_in_mid_upload(deployment, files):
    service, restarted = deployment.serve(), []

    def restart(stage, fraction):
        if stage == "upload" and fraction > 0.4 and not restarted:
            service.kill()
            service.wait()
            restarted.append(deployment.serve())

    large = files.save("large.npz", files.arrays | {"unused": bytes(20_000_000)})
    with deployment.client(progress=restart) as client:
        dataset = client.datasets.upload(large)
        assert (list(client.datasets.list()), len(restarted)) == ([dataset], 1)
        assert dataset.sha256 == hashlib.sha256(large.read_bytes()).hexdigest()


def test_a_job_queued_under_one_version_finishes_under_the_next(deployment, files, tmp_path):
    deployment.serve("--no-worker")
    worker = deployment.worker()
    with deployment.client() as client:
        model = client.models.upload(files.goal)
        stop(worker)
        job = client.audits.create(model, env=GRID, steps=["checks"])
        newer = Path(
            shutil.copytree(Path(reward_audit.__file__).parent, tmp_path / "next/reward_audit")
        )
        for file, old, new in (
            ("methods.py", 'METHOD_VERSION = "', 'METHOD_VERSION = "next '),
            ("jobs/worker.py", "await step(job_id)", "return await step(job_id)"),
        ):
            text = (newer / file).read_text()
            assert old in text
            (newer / file).write_text(text.replace(old, new))
        deployment.worker(PYTHONPATH=str(newer.parent))
        assert job.wait(300).method_version.startswith("next")


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path]).returncode:
        pytest.skip("a small file system cannot be mounted here")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.fleet
@pytest.mark.parametrize("part", ["store", "everything"])
def test_a_full_disk_gives_clear_failures_and_corrupts_nothing(
    files, small_disk, tmp_path_factory, part
):
    with Deployment(tmp_path_factory.mktemp("full")) as deployment:
        setting = (
            {"store_url": f"file://{small_disk}"} if part == "store" else {"data_dir": small_disk}
        )
        deployment.configure(**setting)
        deployment.serve()
        with deployment.client(patience=2) as client:
            before = client.audit(files.good, files.data, search=False)
            job = client.audits.create("good", "pendulum", seed=1, search=False)
            with pytest.raises(OSError, match="No space"):
                (small_disk / "filler").write_bytes(bytes(2**24))
            with pytest.raises(APIError) as refused:
                client.datasets.upload(files.unlogged)
            assert refused.value.code == "disk_full"
            if part == "store":
                with pytest.raises(JobFailed, match="could not read or write"):
                    job.wait(300)
            time.sleep(5)
            (small_disk / "filler").unlink()
            until(lambda: job.refresh().finished)
            assert job.latest.status == "succeeded" or job.latest.error.code == "storage_failed"
            for audit in (
                before,
                job.latest,
                client.audit(files.good, files.data, seed=2, search=False),
            ):
                assert_whole(client, audit, deployment.folder)
            assert [dataset.name for dataset in client.datasets.list()] == ["pendulum"]


@pytest.mark.fleet
def test_200_audits_from_20_clients_while_workers_are_killed(deployment, files):
    deployment.configure(heartbeat_expiry_seconds=3)
    api, workers = deployment.serve("--no-worker"), [deployment.worker(), deployment.worker()]
    with deployment.client() as client:
        expected = client.audit(files.goal, env=GRID, steps=["simplify"])

    def pipeline(number):
        with deployment.client() as client:
            seeds = range(1 + 10 * number, 11 + 10 * number)
            return [
                client.audit("goal@1", env=GRID, steps=["simplify"], seed=s, timeout=900)
                for s in seeds
            ]

    rng, kills = random.Random(0), 0
    with ThreadPoolExecutor(20) as pool:
        pipelines = [pool.submit(pipeline, number) for number in range(20)]
        while kills < 6 and wait(pipelines, timeout=rng.uniform(2, 6)).not_done:
            victim = rng.randrange(2)
            if job_processes(workers[victim]):
                os.kill(workers[victim].pid, signal.SIGKILL)
                workers[victim], kills = deployment.worker(), kills + 1
                if kills == 2:
                    api.kill()
                    api.wait()
                    deployment.serve("--no-worker")
        audits = [audit for each in pipelines for audit in each.result()]
    assert kills >= 2
    assert attempts(deployment) > 1
    assert all(audit.files == expected.files for audit in audits)
    with deployment.client() as client:
        assert sorted(audit.settings.seed for audit in client.audits.list()) == list(range(201))
    assert ended(deployment) == 201
