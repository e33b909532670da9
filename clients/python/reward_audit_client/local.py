"""The service on this machine: finding it, or starting one for as long as a client lives."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
import platformdirs

from reward_audit_client.errors import ServiceUnavailable, UsageError

KEY_FILE = "api-key"
SERVICE_FILE = "service.json"


def default_data_dir() -> Path:
    chosen = os.environ.get("REWARD_AUDIT_DATA_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("reward-audit")


def stored_key(data_dir: Path) -> str | None:
    with suppress(FileNotFoundError):
        return (data_dir / KEY_FILE).read_text().strip()
    return None


@contextmanager
def advertised(data_dir: Path, url: str, instance: str) -> Iterator[None]:
    path, note = data_dir / SERVICE_FILE, json.dumps({"url": url, "instance": instance})
    path.write_text(note)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            if path.read_text() == note:
                path.unlink()


def running(data_dir: Path) -> str | None:
    """Return the URL of the service that runs on this folder, or None.

    That very service must answer: a stranger on its old port must not get the key.
    """
    with suppress(OSError, ValueError, KeyError, TypeError, httpx.HTTPError):
        note = json.loads((data_dir / SERVICE_FILE).read_bytes())
        health = httpx.get(f"{note['url']}/health", timeout=10, trust_env=False).json()
        if health["instance"] == note["instance"]:
            return str(note["url"])
    return None


@contextmanager
def started(data_dir: Path, api_key: str | None) -> Iterator[str]:
    """Start a service that ends with this process, however that ends, and yield its URL."""
    if find_spec("reward_audit") is None:
        raise UsageError(
            "No service is installed here. Set REWARD_AUDIT_URL and REWARD_AUDIT_API_KEY."
        )
    command = [sys.executable, "-P", "-m", "reward_audit", "serve", "--tethered", "--port", "0"]
    environment = os.environ | {"REWARD_AUDIT_LOG_LEVEL": "warning"}
    data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (
        (data_dir / "service.log").open("a+") as log,
        subprocess.Popen(
            [*command, "--data-dir", str(data_dir)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment | ({"REWARD_AUDIT_API_KEY": api_key} if api_key else {}),
            text=True,
            start_new_session=True,  # Ctrl-C goes to the client, which first cancels its job.
        ) as process,
    ):
        assert process.stdout is not None
        if not (url := process.stdout.readline().strip()):
            process.wait()
            log.seek(0)
            reason = " ".join(log.read().splitlines()[-1:]).removeprefix("Error: ")
            raise ServiceUnavailable(f"The local service did not start. {reason}")
        try:
            yield url
        finally:
            process.terminate()
