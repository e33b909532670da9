"""Install the packages as users would, in clean environments outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.support.servers import free_port, until

ROOT = Path(__file__).parents[2]


def shell(command, folder, **environment):
    path = f"{folder}/venv/bin:{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | {"PATH": path} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clean(tmp_path):
    """A new virtual environment, and a clone of the last commit."""
    shell(f"{shlex.quote(sys.executable)} -m venv venv", tmp_path)
    shell(f"git clone -q {shlex.quote(str(ROOT))} source", tmp_path)
    yield tmp_path
    shutil.rmtree(tmp_path / "venv")


def installed_files(folder):
    """The bytes of the project's code, command and metadata, less what says where it came from."""
    venv, about_the_install = folder / "venv", ("RECORD", "direct_url.json", "REQUESTED")
    paths = [*venv.glob("lib/*/site-packages/reward_audit*/**/*"), *venv.glob("bin/reward-audit")]
    return {
        path: path.read_bytes()
        for path in paths
        if path.is_file() and path.suffix != ".pyc" and path.name not in about_the_install
    }


def test_the_root_wheel_needs_all_that_the_client_does():
    root, client = (
        tomllib.loads((p / "pyproject.toml").read_text())["project"]
        for p in (ROOT, ROOT / "clients/python")
    )
    assert set(client["dependencies"]) < set(root["dependencies"])
    assert client["version"] == root["version"]


def test_the_root_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = (ROOT / "service").glob("reward_audit/**/__init__.py")
    assert {".".join(path.parent.relative_to(ROOT / "service").parts) for path in found} <= set(
        listed
    )


@pytest.mark.release
def test_the_images_own_commands_run_the_demo_and_a_git_install_gives_the_same_files(clean):
    text = (
        (ROOT / "Dockerfile").read_text().replace("\\\n", "").replace("/wheels", f"{clean}/wheels")
    )
    stages = {
        m[1]: m[2] for m in re.finditer(r"^FROM .* AS (\w+)\n((?:(?!FROM).*\n)*)", text, re.M)
    }
    build, install = (re.search("^RUN (.*)", stages[name], re.M)[1] for name in ("wheel", "cpu"))
    shell(f"cd source && {build} && cp constraints.txt ../wheels", clean)
    shell(install, clean, TORCH_INDEX="")  # From the index that pip is set up for.
    told = shell("reward-audit demo", clean)
    assert re.findall(r"^Verdict: (\w+)", told, re.M) == ["fail", "pass"]
    assert "pays for ending early" in told
    assert "This reward pays more for falling at step" in told
    assert told.count("× the logged rewards") == 1
    assert re.search(r"leads to good behaviour: going forward at [\d.]+ m/s", told)

    port = str(free_port())
    words = [
        w
        for key in ("ENTRYPOINT", "CMD")
        for w in json.loads(re.search(f"^{key} (.*)", text, re.M)[1])
    ]
    program, *arguments = [{"0.0.0.0": "127.0.0.1", "8000": port}.get(word, word) for word in words]
    environment = {"REWARD_AUDIT_DATA_DIR": str(clean / "data")}
    with subprocess.Popen(
        [clean / "venv/bin" / program, *arguments], env=environment, cwd=clean
    ) as service:
        try:
            for path in ("ready", "sign-in", "static/page.js"):
                assert until(lambda: httpx.get(f"http://127.0.0.1:{port}/{path}")).is_success  # noqa: B023
        finally:
            service.terminate()

    from_the_wheel = installed_files(clean)
    assert {"main.py", "demo.py", "page.js", "reward-audit"} <= {p.name for p in from_the_wheel}
    shell("pip uninstall -qy reward-audit", clean)
    assert not installed_files(clean)
    shell(f"pip install -q git+file://{clean}/source", clean)
    assert installed_files(clean) == from_the_wheel
    assert "demo" in shell("reward-audit --help", clean)


@pytest.mark.release
def test_the_client_installs_and_works_alone(clean, service, files):
    shell("pip install -q ./source/clients/python", clean)
    assert not re.search("torch|numpy|litestar", shell("pip list", clean))
    environment = {"REWARD_AUDIT_URL": service.url, "REWARD_AUDIT_API_KEY": service.new_key()}
    assert "Verdict: pass" in shell(
        f"reward-audit run {files.good} --data {files.data} --no-search", clean, **environment
    )
