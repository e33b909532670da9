"""A project on a real database and store, in which the test plays the worker."""

import hashlib
from pathlib import Path
from tempfile import mkdtemp

from reward_audit.storage import catalogue, files, keys, submissions
from reward_audit.storage.attempts import Attempt
from reward_audit_client.resources.audits import AuditRequest

SHAPES = {"format": "npz", "observation_shape": [1], "action_shape": [1], "has_rewards": False}
SUMMARY = SHAPES | {"transitions": 1, "episodes": 1, "terminals": 0, "options": {}, "notes": []}


class Project:
    def __init__(self, backend, name="default"):
        self.backend, self.name = backend, name
        keys.add_project(backend, name)

    def writing(self):
        return self.backend.writing(self.name)

    def folder(self):
        return Path(mkdtemp(dir=self.backend.settings.scratch))

    def file(self, name, content):
        path = self.folder() / name
        path.write_text(content)
        return path

    def add_model(self, name, content):
        sha256, ports = hashlib.sha256(content.encode()).hexdigest(), {"inputs": [], "outputs": []}
        with self.writing() as tenant:
            return catalogue.add_model(tenant, name, sha256, content.encode(), ports)

    def add_dataset(self, name, content=None):
        stored = files.put(self.backend, self.file("dataset", content or name))
        with self.writing() as tenant:
            return catalogue.add_dataset(tenant, name, stored.sha256, stored, SUMMARY)

    def submit(self, model, **settings):
        self.add_model(model, model)
        with self.writing() as tenant:
            return submissions.submit(tenant, AuditRequest(model=model, **settings), None)

    def finish(self, job, result, made):
        attempt = Attempt.begin(self.backend, job.id)
        attempt.save(result, [self.file(name, content) for name, content in made.items()])
        attempt.succeed()
        return job
