"""A database and a store, and real processes on them."""

import os
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx
import psycopg

from reward_audit.deployment import STORE_FOLDER, DeploymentSettings
from reward_audit.storage import keys
from reward_audit.storage.backend import open_backend
from reward_audit_client import Client
from reward_audit_client.resources.keys import KeyRequest
from tests.support.servers import free_port, until

COMMAND = [sys.executable, "-m", "reward_audit"]
KEY = "first-admin-key-of-the-tests"


class Deployment:
    def __init__(self, folder, fleet=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._processes = folder, []
        self.url = f"http://127.0.0.1:{free_port()}"
        self.environment = {
            "REWARD_AUDIT_DATA_DIR": str(folder / "data"),
            "REWARD_AUDIT_API_KEY": KEY,
            "REWARD_AUDIT_LOG_FORMAT": "json",
        }
        if fleet:
            database, store = fleet
            name = f"test_{uuid.uuid4().hex}"
            with psycopg.connect(database.url(), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            self.environment |= store
            self.configure(database_url=database.url(name), store_url=f"s3://audits/{name}")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self._processes:
            process.kill()
            process.wait()

    def configure(self, **settings):
        self.environment |= {f"REWARD_AUDIT_{k.upper()}": str(v) for k, v in settings.items()}

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def serve(self, *options, url=None, **environment):
        url = url or self.url
        process = self._start("serve", "--port", url.rpartition(":")[2], *options, **environment)
        until(lambda: process.poll() is not None or httpx.get(f"{url}/health").is_success)
        assert process.poll() is None, self.log
        return process

    def worker(self, **environment):
        """On a host of its own, as far as files go, where the database and the store allow it."""
        shared = "REWARD_AUDIT_STORE_URL" not in self.environment
        folder = [] if shared else ["--data-dir", str(self.folder / uuid.uuid4().hex)]
        return self._start("worker", *folder, **environment)

    def run(self, *arguments, cwd=None, **environment):
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=os.environ | self.environment | environment,
            capture_output=True,
            text=True,
            cwd=cwd,
            timeout=900,
        )

    def client(self, key=KEY, **options):
        return Client(self.url, key, **options)

    def http(self, key=KEY):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120)

    @property
    def store_url(self):
        own = (self.folder / "data" / STORE_FOLDER).as_uri()
        return self.environment.get("REWARD_AUDIT_STORE_URL", own)

    def configured(self):
        return patch.dict(os.environ, self.environment)

    @contextmanager
    def backend(self, migrate=False):
        with self.configured(), open_backend(DeploymentSettings(), migrate) as backend:
            yield backend

    def new_key(self, project=None, scope="admin"):
        project = project or uuid.uuid4().hex
        with self.backend() as backend:
            keys.add_project(backend, project)
            with backend.writing(project) as tenant:
                return keys.create(tenant, KeyRequest(name="test", scope=scope)).secret

    def _start(self, *arguments, **environment):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*COMMAND, *arguments],
                env=os.environ | self.environment | environment,
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
        self._processes.append(process)
        return process


def stop(process):
    process.send_signal(signal.SIGTERM)
    return process.wait(60)


def children(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def job_processes(worker):
    """The jobs of a worker that this test started: the children of its warm process."""
    try:
        return [job for warm in children(worker.pid) for job in children(warm)]
    except (FileNotFoundError, ProcessLookupError):
        return []
