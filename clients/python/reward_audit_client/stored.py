"""What a project stores: models, datasets, task files, gates and keys."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import msgspec

from reward_audit_client import documents, packing, task_files
from reward_audit_client.connection import Connection
from reward_audit_client.documents import GateLike, SignatureLike
from reward_audit_client.errors import APIError, JobFailed, UsageError
from reward_audit_client.jobs import Handle
from reward_audit_client.resources.decisions import Clearance, Decision, WithdrawalRequest
from reward_audit_client.resources.gates import Gate
from reward_audit_client.resources.keys import Key, KeyRequest, Scope
from reward_audit_client.resources.signature import Role
from reward_audit_client.resources.uploads import Dataset, Endings, Model, ReadOptions, Task, Upload
from reward_audit_client.settings import checked

T = TypeVar("T", Model, Dataset, Gate, Task)
UPLOAD_WAIT = 20


class NamedCollection(Generic[T]):
    """A reference is an id, a SHA-256, a name (its latest) or `name@version`."""

    path: str
    resource: type[T]

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self) -> Iterator[T]:
        return self._where()

    def find(self, reference: str) -> T | None:
        return next(self._where(reference=reference), None) if reference else None

    def get(self, reference: str) -> T:
        if found := self.find(reference):
            return found
        noun = self.resource.__name__.lower()
        raise APIError(f"There is no {noun} {reference!r} in this project.", "not_found", 404)

    def delete(self, reference: str) -> None:
        self._connection.send("DELETE", f"{self.path}/{self.get(reference).id}")

    def _where(self, **filters: str) -> Iterator[T]:
        return self._connection.listed(self.resource, self.path, **filters)

    def _as_latest(self, file: Path, name: str) -> T:
        latest = self._where(reference=f"{name}@latest", name=name, sha256=packing.sha256(file))
        return next(latest, None) or self._upload(file, name=name)

    def _upload(self, file: Path, **params: Any) -> T:
        params["wait"] = UPLOAD_WAIT
        response = self._connection.send("POST", self.path, upload=file, params=params)
        if response.status_code != 202:
            return self._connection.decode(response, self.resource)
        try:
            accepted = self._connection.decode(response, Upload)
            read = Handle(self._connection, "/v1/uploads", accepted).wait()
        except JobFailed as error:
            raise APIError(str(error), error.code, 422) from None
        return self.get(read.model_id or read.dataset_id or read.task_id or "")


class Models(NamedCollection[Model]):
    path, resource = "/v1/models", Model

    def upload(
        self,
        path: str | Path,
        name: str | None = None,
        signature: SignatureLike | None = None,
    ) -> Model:
        """Store an ONNX file, with its side files, as the latest of `name`: by default its own."""
        source = packing.existing(path, "model")
        name = name or packing.name_of(source)
        stated = None if signature is None else documents.read_signature(signature)
        with packing.model_file(source) as file:
            model = self._as_latest(file, name)
        if stated is None:
            return model
        return self._connection.call(Model, "PUT", f"{self.path}/{model.id}/signature", stated)

    def export(
        self, module: Any, name: str, examples: Any = None, inputs: Sequence[Role] | None = None
    ) -> Model:
        """Store a torch module or an imitation `RewardNet`. See `export.to_onnx`."""
        from reward_audit_client import export

        with TemporaryDirectory() as folder:
            return self.upload(
                export.to_onnx(module, Path(folder, "m.onnx"), examples, inputs), name
            )

    def download(self, reference: str, path: str | Path) -> Path:
        return self._connection.download(f"{self.path}/{self.get(reference).id}/file", Path(path))


class Tasks(NamedCollection[Task]):
    path, resource = "/v1/tasks", Task

    def upload(self, path: str | os.PathLike[str], name: str | None = None) -> Task:
        """Store a task file with the files that it needs. A `task.yaml` takes its folder's name."""
        source = packing.existing(path, "task file")
        with task_files.packed(source) as file:
            return self._as_latest(file, name or task_files.stored_name(source))

    def download(self, reference: str, path: str | Path) -> Path:
        """Download it as a zip, which serves wherever a task file does."""
        return self._connection.download(f"{self.path}/{self.get(reference).id}/file", Path(path))


class Datasets(NamedCollection[Dataset]):
    path, resource = "/v1/datasets", Dataset

    def upload(
        self,
        data: Any,
        name: str | None = None,
        *,
        columns: Mapping[str, str | Sequence[str]] | None = None,
        time_limit: int | None = None,
        endings: Endings | None = None,
    ) -> Dataset:
        """Store a file, a folder, a dict of arrays, a DataFrame or an SB3 replay buffer."""
        listed = {k: [v] if isinstance(v, str) else v for k, v in (columns or {}).items()}
        options = checked(
            ReadOptions, columns=listed or None, time_limit=time_limit, endings=endings
        )
        if isinstance(data, str | os.PathLike):
            source = packing.existing(os.fspath(data), "dataset")
            with packing.dataset_file(source) as file:
                return self._read(file, name or packing.name_of(source), options)
        from reward_audit_client import arrays

        with TemporaryDirectory() as folder:
            arrays.save(data, Path(folder, "arrays.npz"))
            return self._read(Path(folder, "arrays.npz"), name or "arrays", options)

    def download(self, reference: str, path: str | Path) -> Path:
        """Download the transitions as they were read, in a flat npz."""
        return self._connection.download(f"{self.path}/{self.get(reference).id}/file", Path(path))

    def _read(self, file: Path, name: str, options: ReadOptions) -> Dataset:
        readings = self._where(sha256=packing.sha256(file))
        if known := next((each for each in readings if each.options == options), None):
            try:
                again = f"{self.path}/{known.id}/again"
                return self._connection.call(Dataset, "POST", again, params={"name": name})
            except APIError as error:
                if error.code not in ("upload_needed", "not_found"):
                    raise
        columns = options.columns and msgspec.json.encode(options.columns).decode()
        return self._upload(
            file, name=name, columns=columns, time_limit=options.time_limit, endings=options.endings
        )


class Gates(NamedCollection[Gate]):
    path, resource = "/v1/gates", Gate

    def upload(self, path: GateLike, name: str | None = None) -> Gate:
        """Store a gate file, or what one holds as a dict."""
        spec = documents.read_gate(path)
        unnamed = packing.name_of(Path(path)) if isinstance(path, str | Path) else None
        params = {"name": name or spec.name or unnamed}
        return self._connection.call(Gate, "POST", self.path, spec, params=params)

    def clearance(
        self,
        model: Model | str | Path,
        gate: Gate | GateLike,
        signature: SignatureLike | None = None,
    ) -> Clearance:
        """Has this exact file passed this exact gate, as it is or under `signature`?

        It uploads nothing, and no stored signature stands in for the one that is given.
        """
        if isinstance(gate, Gate):
            rules = gate.sha256
        else:
            rules = documents.gate_digest(documents.read_gate(gate))
        params = {"model_sha256": _sha256(model), "gate": rules}
        if signature is None:
            return self._connection.call(Clearance, "GET", "/v1/clearance", params=params)
        stated = documents.read_signature(signature)
        return self._connection.call(Clearance, "POST", "/v1/clearance", stated, params=params)

    def decisions(self, model_sha256: str | None = None) -> Iterator[Decision]:
        return self._connection.listed(Decision, "/v1/decisions", model_sha256=model_sha256)

    def withdraw(self, id: str, reason: str) -> Decision:
        """Set a failure aside, by its id or its audit's. It needs an admin key."""
        if not reason.strip():
            raise UsageError("A withdrawal stays on record, and needs a reason.")
        request = checked(WithdrawalRequest, reason=" ".join(reason.split()))
        path = f"/v1/decisions/{quote(id or ' ', safe='')}/withdraw"
        return self._connection.call(Decision, "POST", path, request)


def _sha256(model: Model | str | Path) -> str:
    if isinstance(model, Model):
        return model.sha256
    with packing.model_file(packing.existing(model, "model")) as file:
        return packing.sha256(file)


class Keys:
    path = "/v1/keys"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, name: str, scope: Scope = "submit") -> Key:
        request = checked(KeyRequest, name=name, scope=scope)
        return self._connection.call(Key, "POST", self.path, request, repeatable=False)

    def list(self) -> Iterator[Key]:
        return self._connection.listed(Key, self.path)

    def get(self, id: str) -> Key:
        return self._connection.call(Key, "GET", f"{self.path}/{quote(id or ' ', safe='')}")

    def delete(self, id: str) -> None:
        """Revoke it. It stays in the list."""
        self._connection.send("DELETE", f"{self.path}/{self.get(id).id}")
