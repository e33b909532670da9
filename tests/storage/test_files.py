import time

from reward_audit.storage import cleanup
from tests.support.deployment import Deployment, stop


def stored(deployment):
    with deployment.backend() as backend:
        return {key for key, _ in backend.objects.listed(cleanup.PREFIX)}


def test_only_old_files_that_nothing_refers_to_are_collected(deployment, files):
    deployment.serve()
    with deployment.client() as client:
        audit = client.audit(files.good, files.data, steps=["formula"])
        kept = stored(deployment)
        assert len(kept) == 2  # The dataset and the formula: no upload is left behind.
        with deployment.backend() as backend:
            backend.objects.put(cleanup.new_key(), files.good)
            assert cleanup.collect(backend) == 0
        time.sleep(1)
        deployment.run("admin", "collect", REWARD_AUDIT_ORPHAN_GRACE_SECONDS="0.1")
        assert stored(deployment) == kept
        client.audits.delete(audit.id)
        client.datasets.delete("pendulum")
        assert stored(deployment) == set()


def test_results_survive_a_restart_and_a_backup(deployment, fleet, files, tmp_path):
    service = deployment.serve()
    with deployment.client() as client:
        audit = client.audit(files.good, files.data, gate=files.gate)
        assert stop(service) == 0
        deployment.serve("--no-worker")
        assert client.audits.get(audit.id) == audit
        before = [path.read_bytes() for path in client.audits.download(audit.id, tmp_path / "a")]
        unfinished = client.audits.create("good", "pendulum", steps=["checks"])
    assert deployment.run("admin", "backup", tmp_path / "backup").returncode == 0
    assert "in use" in deployment.run("admin", "restore", tmp_path / "backup").stderr

    with Deployment(tmp_path / "restored", fleet) as restored:
        assert restored.run("admin", "restore", tmp_path / "backup").returncode == 0
        restored.serve()
        with restored.client() as client:
            assert client.audits.get(audit.id) == audit
            assert [
                p.read_bytes() for p in client.audits.download(audit.id, tmp_path / "b")
            ] == before
            assert client.gates.clearance(files.good, files.gate).passed
            assert client.audits.handle(unfinished.id).wait().verdict == "pass"
