"""What a project stores: models, datasets, gates and keys."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import msgspec

from reward_audit_client import documents, packing
from reward_audit_client.connection import Connection
from reward_audit_client.errors import APIError, JobFailed
from reward_audit_client.jobs import Handle, checked
from reward_audit_client.resources.gates import Clearance, Decision, Gate
from reward_audit_client.resources.keys import Key, KeyRequest, Scope
from reward_audit_client.resources.signature import Role, Signature
from reward_audit_client.resources.uploads import Dataset, Endings, Model, ReadOptions, Upload

T = TypeVar("T", Model, Dataset, Gate)
UPLOAD_WAIT = 20


class Named(Generic[T]):
    """A reference is an id, a SHA-256, a name (its newest) or `name@version`."""

    path: str
    resource: type[T]

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self) -> Iterator[T]:
        return self._where()

    def get(self, reference: str) -> T:
        if reference and (found := next(self._where(reference=reference), None)):
            return found
        noun = self.resource.__name__.lower()
        raise APIError(f"There is no {noun} {reference!r} in this project.", "not_found", 404)

    def delete(self, reference: str) -> None:
        self._connection.send("DELETE", f"{self.path}/{self.get(reference).id}")

    def _where(self, **filters: str) -> Iterator[T]:
        return self._connection.listed(self.resource, self.path, **filters)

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
        return self.get(read.model_id or read.dataset_id or "")


def _name(path: Path) -> str:
    return "".join(c for c in path.resolve().stem if c.isprintable())[:200] or "unnamed"


class Models(Named[Model]):
    path, resource = "/v1/models", Model

    def upload(
        self,
        path: str | Path,
        name: str | None = None,
        signature: Signature | Mapping[str, Any] | str | Path | None = None,
    ) -> Model:
        """The next version of `name`, by default the file's. Side files go with it."""
        source = packing.existing(path, "model")
        name = name or _name(source)
        if isinstance(signature, str | Path):
            content = packing.existing(signature, "signature").read_bytes()
            signature = documents.parse(content, Signature, "signature")
        elif isinstance(signature, Mapping):
            signature = checked(Signature, **signature)
        with packing.model_file(source) as file:
            known = next(self._where(name=name, sha256=packing.sha256(file)), None)
            model = known or self._upload(file, name=name)
        if signature is None:
            return model
        return self._connection.call(Model, "PUT", f"{self.path}/{model.id}/signature", signature)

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


class Datasets(Named[Dataset]):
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
        """A file, a folder, a dict of arrays, a DataFrame or a Stable-Baselines3 replay buffer."""
        listed = {k: [v] if isinstance(v, str) else v for k, v in (columns or {}).items()}
        options = checked(
            ReadOptions, columns=listed or None, time_limit=time_limit, endings=endings
        )
        if isinstance(data, str | os.PathLike):
            source = packing.existing(os.fspath(data), "dataset")
            with packing.dataset_file(source) as file:
                return self._read(file, name or _name(source), options)
        from reward_audit_client import arrays

        with TemporaryDirectory() as folder:
            arrays.save(data, Path(folder, "arrays.npz"))
            return self._read(Path(folder, "arrays.npz"), name or "arrays", options)

    def download(self, reference: str, path: str | Path) -> Path:
        """The transitions as they were read, in a flat npz."""
        return self._connection.download(f"{self.path}/{self.get(reference).id}/file", Path(path))

    def _read(self, file: Path, name: str, options: ReadOptions) -> Dataset:
        for known in self._where(sha256=packing.sha256(file)):
            if known.options == options:
                return known
        columns = options.columns and msgspec.json.encode(options.columns).decode()
        return self._upload(
            file, name=name, columns=columns, time_limit=options.time_limit, endings=options.endings
        )


class Gates(Named[Gate]):
    path, resource = "/v1/gates", Gate

    def upload(self, path: str | Path, name: str | None = None) -> Gate:
        source = packing.existing(path, "gate file")
        spec = documents.parse_gate(source.read_bytes())
        params = {"name": name or spec.name or _name(source)}
        return self._connection.call(
            Gate, "POST", self.path, content=source.read_bytes(), params=params
        )

    def clearance(self, model: str | Path, gate: str | Path | Gate) -> Clearance:
        """Has this exact file passed this exact gate? It uploads neither."""
        if isinstance(gate, Gate):
            rules = gate.sha256
        else:
            content = packing.existing(gate, "gate file").read_bytes()
            rules = documents.gate_digest(documents.parse_gate(content))
        with packing.model_file(packing.existing(model, "model")) as file:
            params = {"model_sha256": packing.sha256(file), "gate": rules}
        return self._connection.call(Clearance, "GET", "/v1/clearance", params=params)

    def decisions(self, model_sha256: str | None = None) -> Iterator[Decision]:
        return self._connection.listed(Decision, "/v1/decisions", model_sha256=model_sha256)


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
