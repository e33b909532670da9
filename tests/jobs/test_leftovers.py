"""What a service must not leave behind: folders, rows and false alarms."""

import io
import os
import signal
import subprocess
import zipfile

import pytest
import sqlalchemy as sa

from reward_audit.core.devices import why_unusable
from reward_audit.storage import scratch
from tests.support.deployment import COMMAND, stop
from tests.support.servers import until


def test_a_folder_in_use_is_not_swept(idle_backend):
    with scratch.folder(idle_backend.settings) as folder:
        scratch.sweep(idle_backend.settings)
        assert folder.is_dir()
    assert not folder.exists()


def test_an_archive_past_a_limit_gets_413(service):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("model.onnx", b"")
        archive.filelist[0].file_size = 2**30
    with service.http(service.new_key()) as http:
        answer = http.post("/v1/models", params={"name": "m"}, content=content.getvalue())
    assert (answer.status_code, answer.json()["code"]) == (413, "limit_exceeded")


def test_a_device_is_usable_only_if_it_computes():
    assert why_unusable("cpu") is None
    assert "meta" in why_unusable("meta")  # It is there, and holds no numbers.


@pytest.mark.slow
def test_a_killed_service_is_tidied_after_and_a_cancelled_job_is_no_error(deployment, files):
    def workflows():
        with deployment.backend() as backend, backend.engine.connect() as connection:
            schema = "dbos" if backend.engine.dialect.name == "postgresql" else None
            table = sa.table("workflow_status", schema=schema)
            return connection.scalar(sa.select(sa.func.count()).select_from(table))

    deployment.configure(heartbeat_expiry_seconds=3, orphan_grace_seconds=0.01)
    service, folder = deployment.serve(), deployment.folder / "data/scratch"
    with deployment.client() as client:
        model, data = client.models.upload(files.endless), client.datasets.upload(files.data)
        for cancelled in (True, False):
            job = client.audits.create(model, data)
            until(lambda job=job: job.refresh().stage)
            if cancelled:
                job.cancel()
        assert workflows() == 4
        service.send_signal(signal.SIGKILL)
        service.wait()
        [left] = folder.iterdir()
        service = deployment.serve()
        assert not left.exists()
        until(lambda: workflows() == 1 and list(folder.iterdir()))
        assert [each.status for each in client.audits.list()] == ["running", "cancelled"]
    assert (stop(service), list(folder.iterdir())) == (0, [])
    assert "Traceback" not in deployment.log
    assert "task cancelled" not in deployment.log


@pytest.mark.slow
@pytest.mark.any_backend
def test_a_command_that_is_terminated_cancels_its_job(service, files):
    key = service.new_key()
    given = {"REWARD_AUDIT_URL": service.url, "REWARD_AUDIT_API_KEY": key}
    command = [*COMMAND, "run", files.endless, "--data", files.data]
    with (
        service.client(key) as client,
        subprocess.Popen(command, env=os.environ | given, stderr=subprocess.PIPE) as run,
    ):
        assert b"evaluate...\n" in run.stderr
        run.terminate()
        assert (run.wait(), b"Traceback" in run.stderr.read()) == (130, False)
        assert [each.status for each in client.audits.list()] == ["cancelled"]
