"""What a release stored, as that release wrote it, opens whole under this one."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sa

from reward_audit.app.settings import STORE_FOLDER
from reward_audit.storage import catalogue, files, names, tables
from reward_audit_client import APIError
from tests.support.deployment import Deployment

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = sorted(path.stem for path in FIXTURES.glob("schema-????.zip"))


def unpack(name, deployment, fleet):
    """Returns the folder that also holds `expected.json` and the release's `inputs`."""
    data = deployment.folder / "data"
    shutil.unpack_archive(FIXTURES / f"{name}{'-postgresql' if fleet else ''}.zip", data)
    if fleet:
        url = deployment.environment["REWARD_AUDIT_DATABASE_URL"]
        load = ["psql", "--quiet", "--set", "ON_ERROR_STOP=1", "--file", data / "database.sql"]
        subprocess.run([*load, url], check=True, stdout=subprocess.DEVNULL)
        with deployment.backend(migrate=True) as backend:
            for path in (data / STORE_FOLDER).glob("*/*"):
                backend.objects.put(f"{path.parent.name}/{path.name}", path)
    return data


@pytest.fixture(scope="module", params=RELEASED)
def upgraded(request, fleet, tmp_path_factory):
    """A running service, and what it answered before any test changed it."""
    with Deployment(tmp_path_factory.mktemp("released"), fleet) as deployment:
        data = unpack(request.param, deployment, fleet)
        deployment.expected = json.loads((data / "expected.json").read_text())
        deployment.inputs = data / "inputs"
        deployment.serve()
        with deployment.http() as http, deployment.client() as client:
            deployment.queued = client.audits.handle(deployment.expected["queued"]).wait()
            deployment.found = {p: http.get(p).json() for p in deployment.expected["resources"]}
        yield deployment


def holds(found, expected):
    """Later releases may add fields, and nothing else."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def test_everything_reads_as_it_did(upgraded):
    made_since = upgraded.found["/v1/decisions"]["items"].pop(0)
    assert made_since["audit_id"] == upgraded.queued.id
    with upgraded.http() as http, upgraded.client() as client:
        for path, resource in upgraded.expected["resources"].items():
            assert holds(upgraded.found[path], resource), path
            if resource.get("status") == "succeeded":
                assert http.get(f"{path}/report").status_code == 200
                for file in resource["files"]:
                    assert len(http.get(f"{path}/files/{file['name']}").content) == file["size"]
        for audit in client.audits.list():
            assert http.get(f"/v1/audits/{audit.id}/summary").status_code == 200
        for model in upgraded.expected["resources"]["/v1/models"]["items"]:
            assert client.models.get(model["name"]).id == model["id"]


def test_its_queued_job_runs_and_a_retry_finds_it(upgraded):
    assert upgraded.queued.verdict == "pass"
    assert "older release read this dataset" in upgraded.queued.notes[0]
    with upgraded.client() as client:
        request = {"gate": "release", "steps": ["checks"], "idempotency_key": "queued"}
        assert client.audits.create("good", "pendulum", **request).id == upgraded.queued.id
        with pytest.raises(APIError, match="different request"):
            client.audits.create("good", "pendulum", search=False, **request)


def test_its_passes_and_its_readings_clear_nothing_until_the_file_is_read_afresh(upgraded):
    good, bad, gate, data = (
        upgraded.inputs / name for name in ("good.onnx", "bad.onnx", "gate.yaml", "pendulum.npz")
    )
    with upgraded.client() as client:
        by_method = client.gates.clearance(bad, gate, {"transform": "negate"})
        assert (by_method.verdict, "method version 1" in by_method.message) == (
            "inconclusive",
            True,
        )
        by_reader = client.gates.clearance(good, gate)
        assert (by_reader.verdict, "reader version 1" in by_reader.message) == (
            "inconclusive",
            True,
        )
        old = client.datasets.get("pendulum")
        audit = client.audit(good, data, gate=gate, steps=["checks"])
        assert audit.reused_from is None
        assert client.datasets.get("pendulum").id == audit.inputs["dataset"].id != old.id
        assert client.datasets.get(old.id) == old
        assert client.gates.clearance(good, gate).decision.audit_id == audit.id
        assert client.models.upload(bad, "good").version == 2


def test_its_failures_stand_until_they_are_withdrawn_and_stay_on_record(upgraded):
    bad, gate = upgraded.inputs / "bad.onnx", upgraded.inputs / "gate.yaml"
    with upgraded.client() as client:
        failed = client.gates.clearance(bad, gate)
        assert (failed.verdict, failed.decision.method_version) == ("fail", "1")
        client.gates.withdraw(failed.decision.id, "The old reader misread the data.")
        assert client.gates.clearance(bad, gate).verdict == "inconclusive"
    changes = [sa.update(tables.Decision).values(verdict="pass"), sa.delete(tables.Decision)]
    changes += [sa.update(tables.Withdrawal).values(reason=""), sa.delete(tables.Withdrawal)]
    with upgraded.backend() as backend:
        for change in changes:
            with (
                pytest.raises(sa.exc.IntegrityError, match="immutable"),
                backend.session() as session,
            ):
                session.execute(change)


@pytest.mark.parametrize("name", RELEASED)
@pytest.mark.parametrize("is_copy", [False, True], ids=["original", "copy"])
def test_its_files_are_deleted_only_by_the_database_beside_them(name, is_copy, tmp_path):
    original, copy = Deployment(tmp_path / "original"), Deployment(tmp_path / "copy")
    for each in (original, copy):
        unpack(name, each, None)
    copy.configure(store_url=original.store_url)
    with (copy if is_copy else original).backend(migrate=True) as backend:
        with backend.writing("default") as tenant:
            catalogue.delete(tenant, row := names.find(tenant, tables.Dataset, "unused"))
        files.discard(backend, [row.key])
        assert backend.objects.exists(row.key) == is_copy
