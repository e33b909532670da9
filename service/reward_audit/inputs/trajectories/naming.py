"""Make `Steps` of named arrays or columns, by the usual names or by the user's column map."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np

from reward_audit.core.transitions import Array, columns
from reward_audit.inputs.trajectories.steps import Steps, empty, invalid
from reward_audit_client.resources.uploads import Field, Note, ReadOptions

# Read on demand, so that what is not needed, such as a pickled `infos`, is never touched.
Source: TypeAlias = Mapping[str, Callable[[], Array]]

_STATE = "observations?|states?|obs|s"
VECTORS: dict[Field, str] = {
    "next_observations": rf"(?:next|new)[_.\s-]?(?:{_STATE})|(?:{_STATE})[_.\s-]?next|ns",
    "observations": _STATE,
    "actions": "actions?|acts?|a",
}
SCALARS: dict[Field, str] = {
    "rewards": r"(next\.)?(rewards?|rews?|r)",
    "terminals": r"(is_)?(terminals?|terminated|terminations?)",
    "timeouts": r"(is_)?(timeouts?|truncated|truncations?)",
    "dones": "dones?",
    "episode": r"(episodes?|ep|eps|traj|trajectory)(_?(id|index|idx|number))?",
    "step": r"t|(time_?)?steps?|(frame|step)_(index|id)",
}


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _parse(name: str) -> tuple[Field, str, str] | None:
    """`obs_3` is ("observations", "obs", "3"); `obs/pos` is ("observations", "obs", "pos")."""
    for field, known in SCALARS.items():
        if re.fullmatch(known, _plain(name)):
            return field, _plain(name), ""
    for field, known in VECTORS.items():
        pattern = rf"({known})(?:\[(\d+)\]|(\d+)|[_./:\s-]+(.+))?"
        if match := re.fullmatch(pattern, name.strip(), re.IGNORECASE):
            suffix = match[2] or match[3] or match[4] or ""
            if len(match[1]) > 2 or suffix.isdecimal() or not suffix:
                return field, _plain(match[1]), suffix
    return None


def assign(names: Iterable[str], options: ReadOptions) -> dict[Field, dict[str, str]]:
    """For each field, the names that hold it, in order, each with its label."""
    names = list(names)
    mapped: dict[Field, dict[str, str]] = {}
    for field, patterns in (options.columns or {}).items():
        mapped[field] = {}
        for pattern in patterns:
            glob = _plain(pattern).replace("[", "[[]")
            found = [name for name in names if fnmatchcase(_plain(name), glob)]
            if not found:
                raise invalid(
                    f"The column map names `{pattern}` for {field}, and the file has no such "
                    f"column. It has {listed(names)}."
                )
            mapped[field] |= {name: name.strip() for name in found}
    taken = {name for chosen in mapped.values() for name in chosen}
    families: dict[Field, dict[str, dict[str, str]]] = {}
    for name in names:
        if name not in taken and (parsed := _parse(name)) and parsed[0] not in mapped:
            field, family, suffix = parsed
            families.setdefault(field, {}).setdefault(family, {})[name] = suffix
    for field, found_families in families.items():
        if len(found_families) == 1:
            mapped[field] = _members(*found_families.values())
        elif field != "step":
            raise invalid(
                f"Both {' and '.join(f'`{f}`' for f in found_families)} could be the {field}. Say "
                f"which with a column map, such as --column {field}={min(found_families)}*."
            )
    return mapped


def _members(family: dict[str, str]) -> dict[str, str]:
    """`action` or `action_0`, `action_1`... leave out a neighbour such as `action_log_prob`."""
    numbered = sorted((int(s), name) for name, s in family.items() if s.isdecimal())
    if not numbered:
        return {name: "" for name, suffix in family.items() if not suffix} or family
    numbers = [number for number, _ in numbered]
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))) or numbers[0] > 1:
        raise invalid(
            f"The columns {listed(name for _, name in numbered)} skip or repeat a number. If that "
            "is meant, list them in a column map."
        )
    return {name: "" for _, name in numbered}


def listed(names: Iterable[str]) -> str:
    shown = [f"`{name[:60]}`" for name in names]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "") or "none"


def steps_of(source: Source, options: ReadOptions, report_unused: bool = True) -> Steps:
    fields = assign(source, options)
    for required in ("observations", "actions"):
        if required not in fields:
            raise invalid(
                f"The dataset has no {required}: it holds {listed(source)}. Name them "
                f"`{required}`, or give a column map, such as --column {required}=NAME."
            )
    if "next_observations" in fields:
        fields["next_observations"] = _aligned(fields["next_observations"], fields["observations"])
    found: dict[str, Any] = {}
    for field, members in fields.items():
        arrays = [_checked(source[name](), name, field) for name in members]
        if len({len(values) for values in arrays}) > 1:
            raise invalid(f"The arrays {listed(members)} differ in length.")
        if field in ("observations", "actions") and len(arrays[0]) == 0:
            raise empty()
        found[field] = np.hstack([*map(columns, arrays)]) if len(arrays) > 1 else arrays[0]
        if field in ("observations", "actions"):
            found[f"{field[:-1]}_names"] = _labels(list(members.values()), arrays)
    if "next_observations" not in found and len(found["observations"]) == len(found["actions"]) + 1:
        path = found["observations"]
        found |= {"observations": path[:-1], "next_observations": path[1:]}
    used = {name for members in fields.values() for name in members}
    unused = [name for name in source if name not in used and name.strip()]
    note = Note("dropped", len(unused), f"Not used: {listed(unused)}.")
    return Steps(**found, notes=[note] if unused and report_unused else [])


def _aligned(following: dict[str, str], current: dict[str, str]) -> dict[str, str]:
    """Named next-observation columns in the order of the observation's."""
    by_label = {label.lower(): name for name, label in following.items()}
    labels = [label.lower() for label in current.values()]
    if len(by_label) == len(following) and sorted(by_label) == sorted(labels):
        return {by_label[label]: label for label in labels}
    return following


def _checked(values: Array, name: str, field: Field) -> Array:
    if values.ndim == 0 or (field != "episode" and values.dtype.kind not in "biuf"):
        raise invalid(
            f"`{name}` must hold numbers, a row per transition; it has type {values.dtype} and "
            f"shape {values.shape}."
        )
    return values


def _labels(labels: list[str], arrays: list[Array]) -> list[str] | None:
    widths = [values[0].size for values in arrays]
    if not all(labels) or (len(labels) == 1 and widths[0] > 1) or sum(widths) > 10_000:
        return None
    return [
        label if width == 1 else f"{label}[{i}]"
        for label, width in zip(labels, widths, strict=True)
        for i in range(width)
    ]
