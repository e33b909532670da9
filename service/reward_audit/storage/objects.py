"""The object store: a local folder, or S3. It holds datasets and result files."""

import hashlib
import os
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError as StoreError
from obstore.store import LocalStore, S3Store

from reward_audit.deployment import STORE_FOLDER, DeploymentSettings
from reward_audit.storage.errors import SetupError

CHUNK = 2**20
# The first covers a whole body, however large and however slowly it is taken. So it is out of the
# way, and the second catches a stall.
S3_TIMEOUTS = {"AWS_TIMEOUT": "1day", "AWS_READ_TIMEOUT": "60s"}
__all__ = ["Lost", "Objects", "StoreError", "Stored"]


class Lost(OSError):
    """A stored file is gone, or does not match its hash. Trying again will not help."""


@dataclass(frozen=True)
class Stored:
    key: str
    size: int
    sha256: str


@contextmanager
def _present(key: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Lost(f"the stored object {key} is gone") from None


class Objects:
    def __init__(self, settings: DeploymentSettings) -> None:
        url = settings.store_url
        self.folder: Path | None = None
        self._store: LocalStore | S3Store
        if url is None or url.startswith("file://"):
            self.folder = (
                Path(url.removeprefix("file://")) if url else settings.data_dir / STORE_FOLDER
            )
            self._store = LocalStore(self.folder, mkdir=True)
        elif url.startswith("s3://"):
            # Endpoint and credentials come from the usual AWS_* variables. So do the timeouts,
            # because any `client_options` would void others of those, such as AWS_ALLOW_HTTP.
            for name, value in S3_TIMEOUTS.items():
                os.environ.setdefault(name, value)
            self._store = S3Store.from_url(
                url,
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )
        else:
            raise SetupError("REWARD_AUDIT_STORE_URL must be s3://bucket/prefix or file:///path.")

    def put(self, key: str, path: Path) -> Stored:
        """Store a file. The object appears whole or not at all."""
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self._store.put(key, path, max_concurrency=2)
        return Stored(key, path.stat().st_size, sha256)

    def fetch(self, key: str, sha256: str, path: Path) -> None:
        try:
            with path.open("wb") as file:
                self._verify(key, sha256, file.write)
        except Lost:
            path.unlink()
            raise

    def intact(self, file: Stored) -> bool:
        try:
            self._verify(file.key, file.sha256, lambda chunk: None)
        except Lost:
            return False
        return True

    def _verify(self, key: str, sha256: str, take: Callable[[bytes], object]) -> None:
        digest = hashlib.sha256()
        with _present(key):
            opened = self._store.get(key)
        for chunk in opened.stream(CHUNK):
            digest.update(chunk)
            take(chunk)
        if digest.hexdigest() != sha256:
            raise Lost(f"the stored object {key} does not match its hash")

    def exists(self, key: str) -> bool:
        try:
            self._store.head(key)
        except FileNotFoundError:
            return False
        return True

    def read(self, key: str) -> bytes:
        with _present(key):
            return bytes(self._store.get(key).bytes())

    async def stream(self, key: str) -> AsyncIterator[bytes]:
        """Open an object and return its chunks. A missing one raises here, before the first."""
        with _present(key):
            opened = await self._store.get_async(key)
        return (bytes(chunk) async for chunk in opened.stream(CHUNK))

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._store.delete(key)

    def delete_unfinished(self, keys: Collection[str]) -> None:
        """Delete what local writes to these keys left when cut short: `key#number`."""
        if self.folder is not None and keys:
            for path in self.folder.glob("*/*#*"):
                if path.relative_to(self.folder).as_posix().partition("#")[0] in keys:
                    path.unlink(missing_ok=True)

    def check(self) -> None:
        """Raises unless the store takes a write."""
        self._store.put("ready", b"ready")
