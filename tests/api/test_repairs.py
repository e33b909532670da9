import json

import numpy as np
import pytest

from tests.support.files import flat, hopper, model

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
def test_the_command_stores_the_next_version_and_only_that_clears_the_gate(
    service, files, tmp_path
):
    key = service.new_key()

    def run(*arguments):
        return service.run(*arguments, REWARD_AUDIT_URL=service.url, REWARD_AUDIT_API_KEY=key)

    given, data = files.save("diving.onnx", DIVING), files.save("hops.npz", flat(hopper()))
    gate = files.save("ending.yaml", "ending: failure\n")
    done = run("repair", given, "--data", data, "--gate", gate, "--out", tmp_path, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["outcome"]) == (0, "repaired"), found["message"]
    assert found["changes"][0]["kind"] == "constant"  # On some seeds a small charge follows.
    assert run("gate", tmp_path / "repaired.onnx", "--gate", gate).returncode == 0
    assert run("gate", given, "--gate", gate).returncode != 0
    with service.client(key) as client:
        first, second = client.models.get("diving@1"), client.models.get("diving@latest")
        assert (second.id, second.repaired_from) == (found["model_id"], first.sha256)
        audit = client.audits.get(found["audit"]["id"])
        assert (audit.verdict, audit.inputs["model"].id) == ("pass", second.id)
        again = client.repair("diving@1", data, gate=gate)
        assert (again.reused_from, again.model_id) == (found["id"], second.id)
        client.repairs.delete(found["id"])
        client.audits.download(audit.id, tmp_path / "audit")
    assert np.load(tmp_path / "audit/rewards.npz")["original"].mean() > 0
