import jsonschema
import pytest
import yaml

from reward_audit_client import APIError


def test_only_this_file_under_this_gate_is_cleared(client, files):
    assert not client.gates.clearance(files.good, files.gate).passed
    client.audit(files.good, files.data, steps=["checks"])
    assert not client.gates.clearance(files.good, files.gate).passed
    audit = client.audit(files.good, files.data, gate=files.gate, steps=["checks"])
    reworded = files.save("same.yaml", "# Ours\nChecks: {logged-reward: {fail: 0.10}}\n")
    found = client.gates.clearance(files.good, reworded)
    assert (found.passed, found.decision.audit_id) == (True, audit.id)
    assert found.decision.dataset_sha256 == audit.inputs["dataset"].sha256
    assert not client.gates.clearance(files.bad, files.gate).passed
    assert not client.gates.clearance(files.good, files.save("other.yaml", "min_r2: 0.5")).passed
    client.models.upload(files.good, signature={"transform": "negate"})
    assert not client.gates.clearance(files.good, files.gate).passed


def test_a_failure_stands_though_other_data_passes(client, files):
    flattering = files.arrays | {"rewards": -files.arrays["rewards"]}
    verdicts = [
        client.audit(files.bad, data, gate=files.gate, steps=["checks"]).verdict
        for data in (files.data, flattering)
    ]
    assert verdicts == ["fail", "pass"]
    assert client.gates.clearance(files.bad, files.gate).verdict == "fail"


def test_nothing_that_a_decision_rests_on_can_be_deleted(client, files):
    audit = client.audit(files.good, files.data, gate=files.gate, steps=["checks"])
    for collection, id in (
        (client.audits, audit.id),
        (client.models, audit.inputs["model"].id),
        (client.datasets, audit.inputs["dataset"].id),
        (client.gates, audit.inputs["gate"].id),
    ):
        with pytest.raises(APIError) as caught:
            collection.delete(id)
        assert caught.value.code == "in_use"


def test_a_request_cannot_change_what_the_gate_fixes(client, files):
    client.models.upload(files.bad, "deployed")
    gate = files.save("fixed.yaml", "gamma: 0.9\nreference: deployed@1\n")
    for change in ({"gamma": 0.99}, {"reference": files.good}, {"steps": ["formula"]}):
        with pytest.raises(APIError, match="gate"):
            client.audit(files.good, files.data, gate=gate, **change)
    audit = client.audit(files.good, files.data, gate=gate, steps=["checks"])
    assert (audit.settings.gamma, audit.verdict) == (0.9, "fail")


def test_the_schema_takes_a_gate_and_refuses_a_misspelt_one(service, files):
    with service.http() as http:
        schema = http.get("/v1/gate-schema").json()
    jsonschema.validate(yaml.safe_load(files.gate.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"endings": "failure"}, schema)
