import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from reward_audit.app import demo
from reward_audit.deployment import DeploymentSettings
from tests.support.files import Files, flat, hopper, linear

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def environment(service):
    """One project for all pages, so that an audit that they share is made once."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    reaching = {"REWARD_AUDIT_URL": service.url, "REWARD_AUDIT_API_KEY": service.new_key()}
    return os.environ | service.environment | reaching | {"PATH": path}


@pytest.fixture
def folder(tmp_path):
    """The files that the examples name."""
    files, data = Files(tmp_path), hopper()
    files.save("reward.onnx", demo.reward(1))
    files.save("deployed.onnx", demo.reward(1.1))
    files.save("discriminator.onnx", linear([0, 0, 0, 1, 1], name="x"))
    files.save("rollouts.npz", flat(data))
    files.save("expert.npz", {name: values[:5000] for name, values in flat(data).items()})
    columns = {"height": data.state[:, 0], "speed": data.state[:, 5], "motor1": data.action[:, 0]}
    pd.DataFrame(columns | {"run": data.episode}).to_csv(tmp_path / "robot.csv")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.parent != ROOT and blocks(p, "(?:sh|python)")],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page, folder, environment):
    for block in blocks(page, "yaml"):
        (folder / block.split()[1]).write_text(block)
    for language, program in (("sh", ["bash", "-eo", "pipefail"]), ("python", ["python"])):
        command = [*program, "-c", "\n".join(blocks(page, language))]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_every_setting_is_documented():
    listed = re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/configuration.md").read_text(), re.M)
    assert {name.lower() for name in listed} == {"url", *DeploymentSettings.model_fields}


def test_the_methods_settings_are_listed_as_the_code_has_them():
    generated = runpy.run_path(str(ROOT / "docs/settings_page.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text() == generated + "\n", "Run `make settings`."
