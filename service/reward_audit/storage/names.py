"""What a name, a version, an id or a hash refers to."""

import re
from typing import TypeVar

import sqlalchemy as sa

from reward_audit.storage import tables
from reward_audit.storage.backend import Tenant
from reward_audit.storage.errors import not_found

NamedRow = TypeVar("NamedRow", tables.Model, tables.Task, tables.Dataset, tables.Gate)
Versioned = TypeVar("Versioned", tables.Model, tables.Task, tables.Gate)
ID_OR_HASH = re.compile("[0-9a-f]{25}|[0-9a-f]{64}")
PIN = re.compile("(?P<name>.+)@(?:latest|(?P<version>[0-9]{1,9}))")


def find(tenant: Tenant, table: type[NamedRow], reference: str) -> NamedRow:
    if (row := lookup(tenant, table, reference)) is None:
        raise not_found(table.noun, reference)
    return row


def lookup(tenant: Tenant, table: type[NamedRow], reference: str) -> NamedRow | None:
    """Find a row by id, SHA-256, `name@version` or name, which is its latest.

    No upload can take over one of the first three by being named so. It opens as `name@latest`.
    """
    if "\0" in reference:
        return None
    if ID_OR_HASH.fullmatch(reference):
        return (
            tenant.first(table, id=reference)
            or tenant.first(table, sha256=reference)
            or tenant.first(table, name=reference, recency=0)
        )
    if (pin := PIN.fullmatch(reference)) and _was_used(tenant, table, pin["name"]):
        if pin["version"] is None:
            return latest(tenant, table, pin["name"])
        if table is not tables.Dataset:
            return tenant.first(table, name=pin["name"], version=int(pin["version"]))
    return latest(tenant, table, reference)


def latest(tenant: Tenant, table: type[NamedRow], name: str) -> NamedRow | None:
    named = tenant.select(table, name=name).where(table.recency != tables.NEVER_LATEST)
    newest = named.order_by(None).order_by(table.recency.desc(), table.id.desc())
    return tenant.session.scalar(newest.limit(1))


def is_latest(table: type[NamedRow]) -> sa.ColumnElement[bool]:
    other = sa.orm.aliased(table)
    later = sa.tuple_(other.recency, other.id) > sa.tuple_(table.recency, table.id)
    return ~sa.exists().where(other.project == table.project, other.name == table.name, later)


def make_latest(tenant: Tenant, row: NamedRow) -> NamedRow:
    """Make the row the one that its name means, and store it if it is new."""
    last = latest(tenant, type(row), row.name)
    row.recency = (last.recency if last else 0) + 1
    return tenant.add(row)


def next_version(tenant: Tenant, table: type[Versioned], name: str) -> int:
    stored = sa.select(sa.func.max(table.version)).filter_by(project=tenant.project, name=name)
    return max(tenant.session.scalar(stored) or 0, _last_deleted(tenant, table.noun, name)) + 1


def retire(tenant: Tenant, row: tables.Model | tables.Task | tables.Gate) -> None:
    """Record a deleted version, so that a pin to it never comes to mean other bytes."""
    tenant.session.add(
        tables.DeletedVersion(
            project=tenant.project, noun=row.noun, name=row.name, version=row.version
        )
    )


def _last_deleted(tenant: Tenant, noun: str, name: str) -> int:
    highest = sa.select(sa.func.max(tables.DeletedVersion.version))
    return (
        tenant.session.scalar(highest.filter_by(project=tenant.project, noun=noun, name=name)) or 0
    )


def _was_used(tenant: Tenant, table: type[NamedRow], name: str) -> bool:
    return tenant.first(table, name=name) is not None or _last_deleted(tenant, table.noun, name) > 0
