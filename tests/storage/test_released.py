"""What a release stored, as that release wrote it, opens whole under this one."""

import hashlib
import json
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import pytest
import sqlalchemy as sa

from reward_audit.deployment import STORE_FOLDER
from reward_audit.methods import METHOD_VERSION, READER_VERSION
from reward_audit.storage import catalogue, files, names, tables
from reward_audit_client import APIError
from reward_audit_client.documents import gate_digest
from tests.support.deployment import KEY, Deployment

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = sorted(path.stem for path in FIXTURES.glob("schema-????.zip"))
FIRST = RELEASED[0]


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
        deployment.name, deployment.inputs = request.param, data / "inputs"
        decided = listed(deployment, "decisions")[-1]
        deployment.method_version = decided.get("method_version", "1")
        deployment.read_otherwise = decided.get("reader_version", 1) != READER_VERSION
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


def listed(upgraded, what):
    return upgraded.expected["resources"].get(f"/v1/{what}", {"items": []})["items"]


def test_everything_reads_as_it_did(upgraded):
    made_since = upgraded.found["/v1/decisions"]["items"].pop(0)
    assert made_since["audit_id"] == upgraded.queued.id
    with upgraded.http() as http, upgraded.client() as client:
        for path, resource in upgraded.expected["resources"].items():
            assert holds(upgraded.found[path], resource), path
            if resource.get("status") == "succeeded":
                assert http.get(f"{path}/report").status_code == 200
                for file in resource["files"]:
                    content = http.get(f"{path}/files/{file['name']}").content
                    assert hashlib.sha256(content).hexdigest() == file["sha256"]
        for audit in client.audits.list():
            assert http.get(f"/v1/audits/{audit.id}/summary").status_code == 200
        for what in ("models", "tasks", "datasets"):
            for each in listed(upgraded, what):
                assert len(http.get(f"/v1/{what}/{each['id']}/file").content) == each["size"]
        # A version that a release stored as repaired has its name, and keeps it.
        latest = {each["name"]: each["id"] for each in reversed(listed(upgraded, "models"))}
        suffix = "" if upgraded.name == FIRST else "@latest"  # One name looks like a hash.
        assert {name: client.models.get(name + suffix).id for name in latest} == latest
        for gate in client.gates.list():
            assert gate_digest(gate.spec) == gate.sha256


def test_every_page_opens(upgraded):
    models, resources = listed(upgraded, "models"), upgraded.expected["resources"]
    pages = ["/", "/jobs"]
    pages += [path.removeprefix("/v1") for path in resources if "status" in resources[path]]
    pages += [f"/versions?name={quote(each['name'])}" for each in models]
    pages += [f"/compare?a={a['id']}&b={b['id']}" for a, b in pairwise(models)]
    with upgraded.http(None) as browser:
        browser.post("/sign-in", data={"key": KEY})
        assert [page for page in pages if browser.get(page).status_code != 200] == []


def test_its_queued_job_runs_and_a_retry_finds_it(upgraded):
    assert (upgraded.queued.verdict, upgraded.queued.method_version) == ("pass", METHOD_VERSION)
    noted = any("older release read this dataset" in note for note in upgraded.queued.notes)
    assert noted == upgraded.read_otherwise
    with upgraded.client() as client:
        request = {"gate": "release", "steps": ["checks"], "idempotency_key": "queued"}
        assert client.audits.create("good", "pendulum", **request).id == upgraded.queued.id
        with pytest.raises(APIError, match="different request"):
            client.audits.create("good", "pendulum", search=False, **request)


def test_its_passes_clear_nothing(upgraded):
    passes = {each["id"] for each in listed(upgraded, "decisions") if each["verdict"] == "pass"}
    with upgraded.client() as client:
        for made in (each for each in client.gates.decisions() if each.id in passes):
            audit = client.audits.get(made.audit_id)
            if audit.inputs["model"].name != "good":  # Its queued job has audited that again.
                model, gate = client.models.get(made.model_sha256), audit.inputs["gate"].id
                found = client.gates.clearance(model, client.gates.get(gate), made.signature)
                assert found.verdict == "inconclusive"
                assert f"method version {upgraded.method_version}," in found.message


def test_a_file_is_cleared_again_on_data_that_this_release_has_read(upgraded):
    good, bad, gate, data = (
        upgraded.inputs / name for name in ("good.onnx", "bad.onnx", "gate.yaml", "pendulum.npz")
    )
    with upgraded.client() as client:
        by_reader = client.gates.clearance(good, gate)
        assert by_reader.passed != upgraded.read_otherwise
        assert ("reader version" in by_reader.message) == upgraded.read_otherwise
        old = client.datasets.get("pendulum")
        audit = client.audit(good, data, gate=gate, steps=["checks"], search=False)
        assert audit.reused_from is None
        assert client.datasets.get("pendulum").id == audit.inputs["dataset"].id
        assert (audit.inputs["dataset"].id != old.id) == upgraded.read_otherwise
        assert client.datasets.get(old.id) == old
        assert client.gates.clearance(good, gate).decision.audit_id == audit.id
        # Schema 0002 had a second version, and deleted it.
        assert client.models.upload(bad, "good").version == (2 if upgraded.name == FIRST else 3)


def test_a_search_starts_from_its_task_file_its_fits_and_its_behaviours(upgraded):
    if upgraded.name == FIRST:
        pytest.skip("that release had no search")
    with upgraded.client() as client:
        made = list(client.gates.decisions(client.models.get("reversing@1").sha256))
        assert [(each.verdict, each.dynamics, each.env) for each in made] == [
            ("fail", "simulator", "slider@1")
        ]
        asked = {"env": "slider", "gate": "forward", "steps": ["checks"]}
        job = client.audits.create("reversing@1", "slides", **asked)
        assert (job.wait().reused_from, job.latest.search.dynamics) == (None, "simulator")
    with upgraded.backend() as backend, backend.reading("default") as tenant:
        assert tenant.get(tables.Job, job.id).known_exploits == [made[0].audit_id]


def test_its_failures_stand_until_they_are_withdrawn_and_stay_on_record(upgraded):
    bad, gate = upgraded.inputs / "bad.onnx", upgraded.inputs / "gate.yaml"
    with upgraded.client() as client:
        failed = client.gates.clearance(bad, gate)
        assert (failed.verdict, failed.decision.method_version) == ("fail", upgraded.method_version)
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
