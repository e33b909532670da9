"""What can be checked of deploy/ without a container engine or a cluster."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import typer
import yaml

from reward_audit.deployment import DeploymentSettings
from reward_audit_client.cli.main import build

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
MANIFESTS = sorted(DEPLOY.glob("kubernetes/*.yaml"))
PANELS = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]


def check(*command, **environment):
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.release
def test_the_dockerfile_and_the_manifests_pass_their_linters():
    # DL3013 wants versions on the command line; they are in constraints.txt.
    check("hadolint", "--ignore", "DL3013", "Dockerfile")
    check("kubernetes-validate", "--strict", *MANIFESTS)
    secrets = {"POSTGRES_PASSWORD": "x", "REWARD_AUDIT_API_KEY": "y"}
    assert "gpu-worker" in check(
        "docker-compose", "-f", "deploy/compose.yaml", "--profile", "gpu", "config", **secrets
    )


@pytest.mark.release
def test_promtool_takes_the_configuration_the_rules_the_panels_and_the_metrics(service, tmp_path):
    rules = [{"record": f"panel_{p['id']}", "expr": p["targets"][0]["expr"]} for p in PANELS]
    (tmp_path / "panels.yml").write_text(
        yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]})
    )
    check("promtool", "check", "config", "--syntax-only", "deploy/monitoring/prometheus.yml")
    check("promtool", "check", "rules", "deploy/monitoring/alerts.yml", tmp_path / "panels.yml")
    with service.http() as http:
        subprocess.run(
            ["promtool", "check", "metrics"], input=http.get("/metrics").content, check=True
        )


def test_alerts_and_panels_use_metrics_that_exist(service, client, files):
    client.audit(files.goal, env="reward_audit/Grid-v0")
    with service.http() as http:
        exposed = set(re.findall(r"^reward_audit_\w+", http.get("/metrics").text, re.M))
    used = {
        name
        for path in DEPLOY.glob("monitoring/*")
        for name in re.findall(r"reward_audit_\w+", path.read_text())
    }
    assert len(used) > 5
    assert used <= exposed


def test_compose_builds_each_image_once():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    built = [each["image"] for each in services if "build" in each]
    assert sorted(built) == sorted({e["image"] for e in services if "reward-audit" in e["image"]})


def test_the_commands_and_settings_that_deployments_name_exist():
    text = "".join(
        path.read_text() for path in [*MANIFESTS, DEPLOY / "compose.yaml", ROOT / "Dockerfile"]
    )
    assert {name.lower() for name in re.findall(r"REWARD_AUDIT_(\w+)", text)} <= set(
        DeploymentSettings.model_fields
    )
    listed = re.findall(r"(?:args|command): (\[.*\])", text)
    assert len(listed) == 6
    for words in map(yaml.safe_load, listed):
        command = typer.main.get_command(build())
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("deploy", words)
