"""Parquet tables, and LeRobot's, which are parquet tables with set column names."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from reward_audit.datasets import arrow
from reward_audit.datasets.column_names import steps_of
from reward_audit.datasets.steps import Steps, concatenate, invalid, reading, require_size
from reward_audit_client.resources.uploads import ReadOptions

NAME = "a parquet table or a LeRobot folder"
SUFFIXES = (".parquet",)


def recognise(path: Path) -> bool:
    if not path.is_file():
        return (path / "meta" / "info.json").is_file()
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    if path.is_file():
        return _table(path, options)
    parts, size = {}, 0
    for file in sorted(path.glob("data/**/*.parquet")):
        with reading(name := file.relative_to(path).as_posix()):
            require_size(size := size + _size(file))
            parts[name] = replace(_table(file, options)[1], whole=True)
    _require_stated_lengths(path, parts)
    with reading("meta/info.json"):
        features = json.loads((path / "meta" / "info.json").read_bytes()).get("features", {})
    return "LeRobot parquet", _named(concatenate(parts), features)


def _table(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    table = read_parquet(path)
    names = table.column_names
    pictures = [name for name in names if name.startswith("observation.image")]
    steps = steps_of(arrow.source_of(table.drop_columns(pictures)), options)
    # LeRobot's `next.done` is true however an episode ended, so it only shows that one did.
    if "next.done" in names and arrow.to_numpy(table["next.done"], "next.done")[-1].all():
        steps = replace(steps, whole=steps.episode is not None)
    lerobot = "episode_index" in names and "frame_index" in names
    return "LeRobot parquet" if lerobot else "parquet table", steps


def _require_stated_lengths(folder: Path, parts: dict[str, Steps]) -> None:
    lengths = _stated_lengths(folder)
    for name, part in parts.items():
        labels = [] if part.episode is None else part.episode.ravel().tolist()
        for episode, count in Counter(labels).items():
            if lengths.get(episode, count) != count:
                raise invalid(
                    f"`{name}`: episode {episode} has {count:,} frames, and the folder's `meta` "
                    f"says {lengths[episode]:,}. Mend or remove it."
                )


def _stated_lengths(folder: Path) -> dict[int, int]:
    """Version 2 lists its episodes as lines of JSON, and version 3 in tables."""
    lengths: dict[int, int] = {}
    for file in (*folder.glob("meta/episodes.jsonl"), *folder.glob("meta/episodes/*/*.parquet")):
        with reading(file.relative_to(folder).as_posix()):
            if file.suffix == ".jsonl":
                rows = [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
            else:
                rows = read_parquet(file).select(["episode_index", "length"]).to_pylist()
            lengths |= {row["episode_index"]: row["length"] for row in rows}
    return lengths


def read_parquet(path: Path) -> pa.Table:
    require_size(_size(path))
    with parquet.ParquetFile(path) as file:
        return file.read()


def _size(path: Path) -> int:
    """Run-length coding hides in the stated bytes, so values are counted too."""
    metadata = parquet.read_metadata(path)
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    return sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)


def _named(steps: Steps, features: dict[str, dict[str, object]]) -> Steps:
    """`names` is a list, or a list under one key such as "motors"."""

    def names(feature: str, width: int) -> list[str] | None:
        given = features.get(feature, {}).get("names")
        given = next(iter(given.values()), None) if isinstance(given, dict) else given
        return list(map(str, given)) if isinstance(given, list) and len(given) == width else None

    return replace(
        steps,
        observation_names=names("observation.state", steps.observations[0].size)
        or steps.observation_names,
        action_names=names("action", steps.actions[0].size) or steps.action_names,
    )
