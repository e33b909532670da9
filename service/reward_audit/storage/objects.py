"""The object store: a local folder, or S3. It holds datasets and result files."""

import hashlib
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from obstore.exceptions import BaseError as StoreError
from obstore.store import LocalStore, S3Store

from reward_audit.settings import Settings
from reward_audit.storage.errors import SetupError

CHUNK = 2**20
__all__ = ["Objects", "StoreError", "Stored"]


@dataclass(frozen=True)
class Stored:
    key: str
    size: int
    sha256: str


class Objects:
    def __init__(self, settings: Settings) -> None:
        url = settings.store_url
        self.folder: Path | None = None
        self._store: LocalStore | S3Store
        if url is None or url.startswith("file://"):
            self.folder = (
                Path(url.removeprefix("file://")) if url else settings.data_dir / "objects"
            )
            self._store = LocalStore(self.folder, mkdir=True)
        elif url.startswith("s3://"):
            # Endpoint and credentials come from the usual AWS_* variables.
            self._store = S3Store.from_url(
                url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
            )
        else:
            raise SetupError("REWARD_AUDIT_STORE_URL must be s3://bucket/prefix or file:///path.")

    def put(self, key: str, path: Path) -> Stored:
        """The object appears whole or not at all."""
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self._store.put(key, path, max_concurrency=2)
        return Stored(key, path.stat().st_size, sha256)

    def fetch(self, key: str, sha256: str, path: Path) -> None:
        digest = hashlib.sha256()
        with path.open("wb") as file:
            for chunk in self._store.get(key).stream(CHUNK):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != sha256:
            raise OSError(f"the stored object {key} does not match its hash")

    def read(self, key: str) -> bytes:
        return bytes(self._store.get(key).bytes())

    async def stream(self, key: str) -> AsyncIterator[bytes]:
        """Opened before the first chunk is asked for, so a missing object is still an error."""
        opened = await self._store.get_async(key)
        return (bytes(chunk) async for chunk in opened.stream(CHUNK))

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._store.delete(key)

    def listed(self, prefix: str) -> Iterator[tuple[str, datetime]]:
        for batch in self._store.list(prefix):
            yield from ((entry["path"], entry["last_modified"]) for entry in batch)

    def check(self) -> None:
        """Raises unless the store takes a write."""
        self._store.put("ready", b"ready")
