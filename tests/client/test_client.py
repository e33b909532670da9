import torch

from tests.support.files import linear

CHECKS = {"steps": ["checks"], "search": False}


class Upright(torch.nn.Module):
    def forward(self, state):
        return 2 * state[:, 0] + state[:, 1]


def test_a_module_is_audited_on_arrays_under_a_gate_that_is_a_dict(client, files):
    gate = {"checks": {"logged_reward": 0.1}}
    audit = client.audit(Upright(), files.arrays, gate=gate, **CHECKS)
    statuses = {check.name: check.status for check in audit.checks}
    assert (audit.verdict, statuses["parity"], audit.inputs["model"].name) == (
        "pass",
        "pass",
        "Upright",
    )
    assert client.gates.clearance(client.models.get("Upright"), files.gate).passed


def test_uploading_known_files_again_moves_their_names(client, files):
    for model, data in [(files.good, files.data), (files.bad, files.unlogged)] * 2:
        latest = client.models.upload(model, "m"), client.datasets.upload(data, "d")
        assert (client.models.get("m@latest"), client.datasets.get("d")) == latest
    assert len(list(client.models.list())) == len(list(client.datasets.list())) == 2


def test_a_reference_of_the_same_name_neither_becomes_nor_replaces_the_latest(client, files):
    older = files.save("walker.onnx", linear([2, 1, 0.01]))
    audit = client.audit(files.good, files.data, name="walker", reference=older, **CHECKS)
    again = client.audit("walker@latest", files.data, reference=older, **CHECKS)
    assert again.inputs["model"] == audit.inputs["model"] != audit.inputs["reference"]
