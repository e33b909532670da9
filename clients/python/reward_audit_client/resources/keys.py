"""API keys."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reward_audit_client.resources.common import Name

# Each scope includes those before it.
Scope = Literal["read", "submit", "admin"]


class KeyRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    name: Name
    scope: Scope = "submit"


class Key(Struct, kw_only=True):
    id: str
    name: str
    project: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None = None
    secret: Annotated[str | None, Meta(description="Given once, when the key is made.")] = None
