import pytest
import sqlalchemy as sa

from reward_audit.deployment import DeploymentSettings
from reward_audit.storage import backups, tables
from reward_audit.storage.errors import SetupError
from reward_audit_client import APIError, JobFailed
from tests.support.catalogue import Project
from tests.support.deployment import Deployment, stop

CHECKS = {"steps": ["checks"], "search": False}


def keys_of(backend, *ids):
    results = sa.select(tables.JobFile.key).where(tables.JobFile.job_id.in_(ids))
    datasets = sa.select(tables.Dataset.key).where(tables.Dataset.id.in_(ids))
    with backend.session() as session:
        return session.scalars(sa.union(results, datasets)).all()


def test_a_file_goes_with_the_last_thing_that_refers_to_it(client, backend, files):
    with backend.session() as session:
        before = set(session.scalars(sa.select(tables.StoredFile.key)))
    audit = client.audit(files.good, files.data, steps=["formula"])
    twin = client.datasets.upload(files.data, "twin")
    with backend.session() as session:
        made = set(session.scalars(sa.select(tables.StoredFile.key))) - before
    assert made == set(keys_of(backend, audit.id, twin.id))  # No upload is left behind.
    client.audits.delete(audit.id)
    client.datasets.delete("pendulum")
    assert list(filter(backend.objects.exists, made)) == keys_of(backend, twin.id)
    client.datasets.delete("twin")
    assert not any(map(backend.objects.exists, made))


@pytest.mark.parametrize("how", ["lost", "damaged"])
def test_uploading_a_dataset_again_heals_it(client, backend, files, how, tmp_path):
    dataset, twin = (client.datasets.upload(files.data, name) for name in ("pendulum", "twin"))
    [key] = keys_of(backend, dataset.id)
    backend.objects.delete(key)
    if how == "damaged":
        backend.objects.put(key, files.save("damaged", bytes(dataset.size)))
    else:
        with pytest.raises(APIError, match="Upload the dataset"):
            client.datasets.download(dataset.id, tmp_path / "data.npz")
    with pytest.raises(JobFailed, match="Upload the dataset again"):
        client.audit(files.good, dataset, **CHECKS)
    assert client.datasets.upload(files.data) == dataset
    assert client.audit(files.good, twin, **CHECKS).verdict == "pass"
    assert not backend.objects.exists(key)


def test_a_result_whose_file_is_lost_is_made_again(project):
    settings = {"dataset": project.add_dataset("data").id}
    done = project.finish(project.submit("m", **settings), {}, {"rewards.npz": "made"})
    assert project.submit("m", **settings).status == "succeeded"
    project.backend.objects.delete(*keys_of(project.backend, done.id))
    assert project.submit("m", **settings).status == "queued"


def test_a_lost_file_blocks_no_backup_but_a_damaged_backup_is_refused(deployment, fleet, tmp_path):
    with deployment.backend(migrate=True) as backend:
        lost, whole = (Project(backend).add_dataset(name) for name in ("lost", "whole"))
        backend.objects.delete(lost.key)
        saved = backups.save(backend.settings, tmp_path / "backup")
    assert saved == backups.Copied(1, ["dataset lost of project default"])
    with Deployment(tmp_path / "restored", fleet).configured():
        (tmp_path / "backup" / whole.key).write_text("other")
        with pytest.raises(SetupError, match="missing or damaged"):
            backups.restore(DeploymentSettings(), tmp_path / "backup")
        (tmp_path / "backup" / whole.key).write_text("whole")
        assert backups.restore(DeploymentSettings(), tmp_path / "backup") == saved


@pytest.mark.slow
def test_results_survive_a_restart_and_a_backup(deployment, fleet, files, tmp_path):
    service = deployment.serve()
    with deployment.client() as client:
        audit = client.audit(files.good, files.data, gate=files.gate, search=False)
        assert stop(service) == 0
        deployment.serve("--no-worker")
        assert client.audits.get(audit.id) == audit
        before = [path.read_bytes() for path in client.audits.download(audit.id, tmp_path / "a")]
        unfinished = client.audits.create("good", "pendulum", **CHECKS)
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
