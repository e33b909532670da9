"""API keys and browser sign-ins. Only hashes of either are stored."""

import hashlib
import os
import secrets
from datetime import timedelta

import msgspec
import sqlalchemy as sa
from sqlalchemy.orm import Session

from reward_audit.storage import database, tables
from reward_audit.storage.backend import Backend, Tenant
from reward_audit.storage.errors import Refusal
from reward_audit_client.local import KEY_FILE
from reward_audit_client.resources.keys import Key, KeyRequest

FIRST_PROJECT = "default"
SIGN_IN_LIFETIME = timedelta(days=14)


def _digest(secret: str) -> str:
    # Keys are long and random, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _new_secret() -> str:
    return f"ra_{secrets.token_urlsafe(32)}"


def view(row: tables.Key) -> Key:
    return msgspec.convert(row, Key, from_attributes=True)


def add_project(backend: Backend, name: str) -> None:
    with backend.session() as session:
        insert = database.upsert(session, tables.Project).values(name=name)
        session.execute(insert.on_conflict_do_nothing())


def create(tenant: Tenant, request: KeyRequest, secret: str | None = None) -> Key:
    secret = secret or _new_secret()
    row = tenant.add(tables.Key(name=request.name, scope=request.scope, digest=_digest(secret)))
    return msgspec.structs.replace(view(row), secret=secret)


def create_first(backend: Backend) -> None:
    """On a first start, take the configured key as admin, or make one for the local client."""
    add_project(backend, FIRST_PROJECT)
    with backend.writing(FIRST_PROJECT) as tenant:
        if tenant.first(tables.Key) is not None:
            return
        given = backend.settings.api_key
        secret = given.get_secret_value().strip() if given else _new_secret()
        if given is None:
            path = backend.settings.data_dir / KEY_FILE
            path.unlink(missing_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secret)
        create(tenant, KeyRequest(name="first admin", scope="admin"), secret)


def revoke(tenant: Tenant, id: str) -> None:
    row = tenant.get(tables.Key, id)
    admins = tenant.session.scalars(tenant.select(tables.Key, scope="admin", revoked_at=None))
    if list(admins) == [row]:
        raise Refusal(409, "last_admin_key", "This is the last admin key. Make another first.")
    row.revoked_at = row.revoked_at or tables.now()


def authenticate(session: Session, secret: str) -> Key | None:
    row = session.scalar(sa.select(tables.Key).filter_by(digest=_digest(secret), revoked_at=None))
    return view(row) if row else None


def sign_in(session: Session, key: Key) -> str:
    token = _new_secret()
    expires = tables.now() + SIGN_IN_LIFETIME
    session.execute(sa.delete(tables.SignIn).where(tables.SignIn.expires_at < tables.now()))
    session.add(tables.SignIn(digest=_digest(token), key_id=key.id, expires_at=expires))
    return token


def signed_in(session: Session, token: str) -> Key | None:
    row = session.scalar(
        sa.select(tables.Key)
        .filter_by(revoked_at=None)
        .join(tables.SignIn)
        .where(tables.SignIn.digest == _digest(token), tables.SignIn.expires_at > tables.now())
    )
    return view(row) if row else None


def sign_out(session: Session, token: str) -> None:
    session.execute(sa.delete(tables.SignIn).filter_by(digest=_digest(token)))
