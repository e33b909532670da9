"""Parquet tables, and LeRobot's, which are parquet tables with set column names."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from reward_audit.inputs.trajectories import arrow
from reward_audit.inputs.trajectories.naming import steps_of
from reward_audit.inputs.trajectories.steps import Steps, empty, require_size
from reward_audit_client.resources.uploads import ReadOptions


def recognise(path: Path) -> bool:
    if not path.is_file():
        return (path / "meta" / "info.json").is_file()
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    files = [path] if path.is_file() else sorted(path.glob("data/**/*.parquet"))
    if not files:
        raise empty()
    require_size(sum(map(_size, files)))
    table = pa.concat_tables([read_parquet(file) for file in files])
    # LeRobot's `next.done` is true however an episode ended, so `episode_index` says as much.
    lerobot = "episode_index" in table.column_names and "frame_index" in table.column_names
    pictures = [name for name in table.column_names if name.startswith("observation.image")]
    steps = steps_of(arrow.source_of(table.drop_columns(pictures)), options)
    if path.is_dir():
        steps = _named(steps, json.loads((path / "meta" / "info.json").read_bytes())["features"])
    return "LeRobot parquet" if lerobot else "parquet table", steps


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
