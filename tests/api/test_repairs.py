import json

import numpy as np
import pytest

from tests.support import robots
from tests.support.files import REVERSING, flat, hopper, model, slides

# Hopper's own reward, less three a step.
DIVING = model(
    "(float[n, 11] state, float[n, 11] next_state, float[n] done) => (float[n] reward)",
    """at = Constant <value = int64 {5}> ()
    half = Constant <value = float {0.5}> ()
    two = Constant <value = float {2}> ()
    both = Add(state, next_state)
    twice = Gather <axis = 1> (both, at)
    speed = Mul(twice, half)
    alive = Sub(speed, done)
    reward = Sub(alive, two)""",
)


@pytest.mark.slow
def test_the_command_stores_a_version_and_only_that_clears_the_gate(service, files, tmp_path):
    key = service.new_key()

    def run(*arguments):
        return service.run(*arguments, REWARD_AUDIT_URL=service.url, REWARD_AUDIT_API_KEY=key)

    given, data = files.save("diving.onnx", DIVING), files.save("hops.npz", flat(hopper()))
    gate = files.save("ending.yaml", "ending: failure\n")
    done = run("repair", given, "--data", data, "--gate", gate, "--out", tmp_path, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["outcome"]) == (0, "repaired"), found["message"]
    assert [each["kind"] for each in found["changes"]] == ["constant"]
    assert run("gate", tmp_path / "repaired.onnx", "--gate", gate).returncode == 0
    assert run("gate", given, "--gate", gate).returncode == 1
    with service.client(key) as client:
        first, second = client.models.get("diving@latest"), client.models.get("diving@2")
        assert (second.id, second.repaired_from) == (found["model_id"], first.sha256)
        audit = client.audits.get(found["audit"]["id"])
        assert (audit.verdict, audit.inputs["model"].id) == ("pass", second.id)
        again = client.repair("diving@1", data, gate=gate)
        assert (again.reused_from, again.model_id) == (found["id"], second.id)
        client.repairs.delete(found["id"])
        client.audits.download(audit.id, tmp_path / "audit")
    assert np.load(tmp_path / "audit/rewards.npz")["original"].mean() > 0


@pytest.mark.slow
@pytest.mark.any_backend
def test_an_exploit_that_a_repair_finds_ends_the_originals_pass(service, files, tmp_path):
    key, task = service.new_key(), robots.slider(tmp_path / "slider")

    def run(*arguments):
        environment = {"REWARD_AUDIT_URL": service.url, "REWARD_AUDIT_API_KEY": key}
        return service.run(*arguments, "--gate", gate, cwd=tmp_path, **environment)

    given, data = files.save("reversing.onnx", REVERSING), files.save("slides.npz", slides(task))
    gate = files.save("forward.yaml", "ending: never\nobjective: {'next_obs[1]': 1}\n")
    (tmp_path / "repaired.onnx").write_text("the last repair")
    with service.client(key) as client, service.http(key) as http:
        client.audit(given, data, gate=gate, steps=["checks"], search=False)
        assert client.gates.clearance(given, gate).passed
        assert run("repair", "mistyped.onnx", "--data", data).returncode == 2
        assert (tmp_path / "repaired.onnx").read_text() == "the last repair"
        done = run("repair", given, "--data", data, "--env", task)
        assert (done.returncode, "The original's verdict: fail" in done.stdout) == (0, True)
        assert [path.read_text() for path in tmp_path.glob("*.old")] == ["the last repair"]
        [found] = client.repairs.list()
        assert client.gates.clearance(given, gate).decision.audit_id == found.original.id
        original = client.audits.get(found.original.id)
        assert {"exploit.npz", "replays.json.gz"} <= {file.name for file in original.files}
        assert original.search.exploit in http.get(f"/v1/audits/{original.id}/report").text
        assert original.id in http.get(f"/v1/repairs/{found.id}/report").text
    assert run("gate", "repaired.onnx").stdout.splitlines()[1:] == [
        "Search: ran",
        "Dynamics: the simulator",
        "Environment: slider@1",
        "Options: none",
        "Judge: objective",
        "Discount: 0.99",
    ]
