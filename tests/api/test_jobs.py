import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from reward_audit_client import APIError, JobFailed, VerdictError, WaitTimeout
from tests.support.files import linear
from tests.support.servers import until

GRID = "reward_audit/Grid-v0"
CHECKS = {"steps": ["checks"], "search": False}


def test_an_audit_from_upload_to_files(client, files, tmp_path):
    audit = client.audit(files.good, data=files.data, gamma=0.99, search=False)
    audit.raise_for_verdict()
    assert (audit.dataset.transitions, audit.dataset.episodes, audit.device) == (2000, 10, "cpu")
    assert audit.inputs["model"].sha256 == hashlib.sha256(files.good.read_bytes()).hexdigest()
    assert {t.feature: round(t.weight, 3) for t in audit.formula.terms} == {
        "obs[0]": 2,
        "obs[1]": 1,
    }
    saved = {path.name: path for path in client.audits.download(audit.id, tmp_path)}
    assert {
        "formula.onnx",
        *(f"simplified_{each.cost}.onnx" for each in audit.simplified),
    } < saved.keys()
    assert all(
        hashlib.sha256(saved[f.name].read_bytes()).hexdigest() == f.sha256 for f in audit.files
    )
    with np.load(saved["rewards.npz"]) as rewards:
        assert rewards["original"] == pytest.approx(2 * files.arrays["rewards"], abs=1e-5)

    reused, redone = (
        client.audit(files.good, files.data, search=False, reuse=flag) for flag in (True, False)
    )
    assert (reused.reused_from, redone.reused_from) == (audit.id, None)
    assert redone.files == reused.files == audit.files
    client.audits.delete(audit.id)
    assert len(client.audits.download(reused.id, tmp_path / "again")) == len(saved)


@pytest.mark.parametrize("steps", [["checks"], ["formula"]], ids=["fail", "no verdict"])
def test_only_a_pass_gets_past_raise_for_verdict(client, files, steps):
    with pytest.raises(VerdictError):
        client.audit(files.bad, files.data, steps=steps, search=False).raise_for_verdict()


def test_names_have_versions_and_lists_have_pages(client, service, files):
    for path in (files.good, files.bad, files.good, files.goal):
        client.models.upload(path, "a/b é")
    assert [model.version for model in client.models.list()] == [3, 2, 1]
    assert client.models.get("a/b é@latest").version == 3
    downloaded = client.models.download("a/b é@2", files.folder / "downloaded")
    assert downloaded.read_bytes() == files.bad.read_bytes()
    with service.http(client.keys.create("reader", "read").secret) as http:
        first = http.get("/v1/models", params={"limit": 2}).json()
        second = http.get("/v1/models", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert ([m["version"] for m in second["items"]], second["next_cursor"]) == ([1], None)


def test_a_retried_submission_makes_no_second_job(client, files):
    model = client.models.upload(files.goal)

    def submit(seed):
        return client.audits.create(model, env=GRID, seed=seed, **CHECKS, idempotency_key="once").id

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(submit, [0] * 6)) == {audit.id for audit in client.audits.list()}
    assert len(list(client.audits.list())) == 1
    with pytest.raises(APIError) as caught:
        submit(1)
    assert caught.value.code == "idempotency_conflict"


def test_a_running_job_shows_its_stage_and_can_be_cancelled(client, files):
    job = client.audits.create(
        client.models.upload(files.endless), client.datasets.upload(files.data)
    )
    until(lambda: job.refresh().stage == "evaluate")
    with pytest.raises(WaitTimeout):
        job.wait(timeout=0.1)
    with pytest.raises(APIError, match="Cancel it first"):
        client.audits.delete(job.id)
    assert job.cancel().status == "cancelled"
    with pytest.raises(JobFailed, match="cancelled"):
        job.wait()
    assert (
        client.audit(files.goal, env=GRID, **CHECKS).status == "succeeded"
    )  # Its slot is free again.


@pytest.mark.slow
def test_a_long_job_does_not_hold_up_a_quick_one(client, files):
    data = client.datasets.upload(files.data)
    long = client.feature_selections.create(data, env="Pendulum-v1", budget=10**9)
    until(lambda: long.refresh().stage == "weights")
    assert client.audit(files.goal, env=GRID, **CHECKS).status == "succeeded"
    assert long.cancel().status == "cancelled"


def test_a_selection_stores_a_reward_that_can_be_audited(client, files):
    high = {
        k: v[files.arrays["observations"][:, 0].reshape(10, -1).mean(1).repeat(200) > -0.6]
        for k, v in files.arrays.items()
    }
    found = client.features(high, background=files.data, count=3, name="learned")
    audit = client.audit("learned@1", files.data, steps=["formula"])
    assert audit.inputs["model"].id == found.model_id
    assert (found.weights_from, audit.formula.fits) == ("background", True)


def test_a_signature_is_stored_and_changes_the_result(client, files):
    assert client.audit(files.bad, files.data, **CHECKS).verdict == "fail"
    client.models.upload(files.bad, signature={"transform": "negate"})
    assert client.audit(files.bad, files.data, **CHECKS).verdict == "pass"


@pytest.mark.parametrize(
    ("path", "content", "code"),
    [
        ("models", b"not onnx", "invalid_model"),
        ("models", b"", "invalid_model"),
        ("datasets", b"", "empty_dataset"),
        ("datasets", b"\0\1\2" * 99, "invalid_dataset"),
        ("gates", b"ending: maybe", "invalid_request"),
    ],
)
def test_a_bad_upload_is_a_problem_and_stores_nothing(service, path, content, code):
    with service.http(service.new_key()) as http:
        response = http.post(f"/v1/{path}", params={"name": "x"}, content=content)
        assert (response.status_code, response.json()["code"]) == (422, code)
        assert response.headers["content-type"] == "application/problem+json"
        assert http.get(f"/v1/{path}").json()["items"] == []


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"env": GRID, "gamma": 1.5}, "invalid_request", r"\(0, 1\]"),
        ({"env": "hopper-v5"}, "unknown_environment", "Did you mean Hopper-v5"),
        ({}, "invalid_request", "needs transitions"),
        ({"dataset": "missing"}, "not_found", "no dataset 'missing'"),
        ({"env": GRID, "device": "cuda"}, "no_gpu_worker", "No GPU worker"),
    ],
)
def test_a_bad_request_makes_no_job(client, files, settings, code, words):
    with pytest.raises(APIError, match=words) as caught:
        client.audits.create(client.models.upload(files.goal), **settings)
    assert (caught.value.code, list(client.audits.list())) == (code, [])


def test_a_model_that_does_not_fit_fails_its_job_and_leaves_no_files(client, files):
    with pytest.raises(JobFailed, match="has 5 columns") as caught:
        client.audit(files.save("wide.onnx", linear([1] * 5)), files.data)
    audit = client.audits.get(caught.value.job_id)
    assert (audit.status, audit.error.code, audit.verdict, audit.files) == (
        "failed",
        "shape_mismatch",
        None,
        [],
    )


def test_an_upload_that_is_not_waited_for_can_be_followed(service, files):
    with service.http(service.new_key()) as http:
        response = http.post("/v1/models?name=m&wait=0", content=files.good.read_bytes())
        assert response.status_code == 202
        id = until(lambda: http.get(response.headers["location"]).json()["model_id"])
        assert http.get(f"/v1/models/{id}").json()["name"] == "m"
