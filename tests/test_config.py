import reward_audit
from reward_audit.audit import inputs
from reward_audit.config import CheckSettings, Settings
from tests.support import jobs
from tests.support.files import rollouts

CHECKS = {"steps": ["checks"], "search": False}
GATE = {"outcome": {"good": 0.9}}


def under_the_gate():
    expected = Settings().as_json()
    expected["verdict"]["good"] = 0.9
    return expected


def test_the_library_and_the_service_record_an_audits_settings(client, files):
    for audit in (reward_audit.audit, client.audit):
        found = audit(files.good, files.data, gate=GATE, **CHECKS)
        assert found.method_settings == under_the_gate()


def test_the_checks_go_by_the_settings_that_are_recorded(monkeypatch):
    def reward(batch):
        return batch.state[:, 0] + 0.5 * batch.action[:, 0]

    data, gate = rollouts("Pendulum-v1", 1000), "{must_not_matter: ['action[0]']}"
    assert jobs.judge(reward, data, gate).statuses["must_not_matter:action[0]"] == "fail"
    lenient = Settings(checks=CheckSettings(equivalent=1.0))
    monkeypatch.setattr(inputs, "settings_under", lambda gate: lenient)
    found = jobs.analyse(reward, data, gate, **CHECKS)
    assert next(c.status for c in found.checks if c.name == "must_not_matter:action[0]") == "pass"
    assert found.method_settings["checks"]["equivalent"] == 1.0
