"""When two signatures surely feed a model alike."""

from typing import Any

from msgspec.structs import replace

from reward_audit.storage import catalogue, tables
from reward_audit_client.resources.signature import Signature, role_of
from reward_audit_client.resources.uploads import Model


def same(one: Signature, other: Signature, model: tables.Model) -> bool:
    ports = catalogue.model_view(model)
    in_order = list(one.terms or {}) == list(other.terms or {})
    return in_order and _essential(one, ports) == _essential(other, ports)


def to_hash(stored: dict[str, Any] | None) -> dict[str, Any] | None:
    """Make a list of a signature's `terms`: their order matters, and a hash sorts keys."""
    return (
        stored | {"terms": [*stored["terms"].items()]} if stored and "terms" in stored else stored
    )


def _essential(signature: Signature, model: Model) -> Signature:
    """Without what it only spells out, and would hold on any data if it were left unsaid."""
    by_name = {port.name: [role_of(port.name)] for port in model.inputs}
    only = model.outputs[0] if len(model.outputs) == 1 else None
    idle = {
        "inputs": signature.inputs == by_name,
        "output": only is not None and signature.output == only.name,
        "reduce": only is not None and only.shape != [] and set(only.shape[1:]) <= {1},
        "observation_mean": set(signature.observation_mean or []) == {0},
        "observation_std": set(signature.observation_std or []) == {1},
    }
    return replace(signature, **{field: None for field, is_idle in idle.items() if is_idle})
