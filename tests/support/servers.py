"""A real PostgreSQL and a real S3 server, on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

PASSWORD = "hunter2-not-for-logs"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=120):
    """The first true value of `condition`. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError("the condition never held")


class Postgres:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            "initdb", "-U", "audit", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"
        )

    def url(self, database="postgres"):
        return f"postgresql://audit:{PASSWORD}@127.0.0.1:{self._port}/{database}"

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c max_connections=300"
        options += " -c fsync=off"  # Recovery would sync every file, for minutes on a busy disk.
        self._run("pg_ctl", "-w", "-l", "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def _run(self, *command):
        subprocess.run(
            [*command, "-D", self._folder / "data"],
            user=self._user,
            cwd=self._folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@contextmanager
def postgres():
    with TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def s3():
    """Yields the environment of a client: an explicit endpoint, and dummy keys."""
    address = f"127.0.0.1:{free_port()}"
    settings = {
        "MINIO_ROOT_USER": "dummy-key",
        "MINIO_ROOT_PASSWORD": "dummy-secret",
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    with TemporaryDirectory() as folder:
        Path(folder, "data", "audits").mkdir(parents=True)
        command = ["minio", "server", "--quiet", "--address", address, f"{folder}/data"]
        with subprocess.Popen(command, env=os.environ | settings | {"HOME": folder}) as server:
            try:
                until(lambda: httpx.get(f"http://{address}/minio/health/cluster").is_success)
                yield {
                    "AWS_ENDPOINT_URL": f"http://{address}",
                    "AWS_ACCESS_KEY_ID": "dummy-key",
                    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
                    "AWS_REGION": "us-east-1",
                    "AWS_ALLOW_HTTP": "true",
                }
            finally:
                server.terminate()
