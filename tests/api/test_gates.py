import jsonschema
import pytest
import yaml

from reward_audit_client import APIError

CHECKS = {"steps": ["checks"], "search": False}


def test_nothing_that_a_decision_rests_on_can_be_deleted(client, files):
    audit = client.audit(files.good, files.data, gate=files.gate, **CHECKS)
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
    audit = client.audit(files.good, files.data, gate=gate, **CHECKS)
    assert (audit.settings.gamma, audit.verdict) == (0.9, "fail")


def test_the_schema_takes_a_gate_and_refuses_a_misspelt_one(service, files):
    with service.http() as http:
        schema = http.get("/v1/gate-schema").json()
    jsonschema.validate(yaml.safe_load(files.gate.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"endings": "failure"}, schema)
