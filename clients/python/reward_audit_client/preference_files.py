"""Read a file of preferences: YAML, or a CSV table with a row for each."""

import csv
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

from reward_audit_client import documents, packing
from reward_audit_client.errors import UsageError
from reward_audit_client.resources.preferences import MOST, Pair, Shown

MAX_BYTES = 16 * 2**20
DELIMITERS, HEADER_WITHIN = ",;\t|", 50
SIDES, PARTS = ("better", "worse"), ("episode", "start", "stop")
SYNONYMS = {"winner": "better", "chosen": "better", "loser": "worse", "rejected": "worse"}
SYNONYMS |= {"end": "stop"}
HEADER = (
    "Give it the columns better_episode and worse_episode and, for clips, better_start, "
    "better_stop, worse_start and worse_stop."
)
# As NumPy and spreadsheets write one; but not `1.000`, which may be a thousand.
NUMBER = re.compile(r"\+?([0-9]{1,9}([.,]00?)?|[0-9]([.,][0-9]{1,20})?[eE]\+?0?[0-8])")
Places = dict[tuple[str, str], int]


def read(path: str | Path) -> list[Pair]:
    file = packing.existing(Path(path), "preferences file")
    if file.suffix.lower() in (".csv", ".tsv"):
        pairs = list(_of_table(_text(file)))
    else:
        pairs = documents.read(file, list[Pair], "preferences file") if file.stat().st_size else []
    if not 0 < len(pairs) <= MOST:
        raise UsageError(f"The preferences file holds {len(pairs):,} pairs. Give 1 to {MOST:,}.")
    return pairs


def _text(file: Path) -> str:
    if file.stat().st_size > MAX_BYTES:
        raise UsageError(f"The preferences are over {MAX_BYTES:,} bytes. Is it the right file?")
    return file.read_bytes().decode("utf-8-sig", errors="replace")


def _of_table(text: str) -> Iterator[Pair]:
    lines = io.StringIO(text, newline=None).readlines()
    first, delimiter, header = _header(lines)
    places = _places(header)
    rows = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            line, cells = first + rows.line_num, [cell.strip(" \t\xa0\x1a") for cell in row]
            if not any(cells) or cells == header:
                continue
            if len(cells) <= max(places.values()) or any(cells[len(header) :]):
                raise UsageError(
                    f"Line {line} of the preferences has {len(cells)} cells and the header "
                    f"{len(header)}. Remove or mend that line."
                )
            yield _side(cells, places, "better", line), _side(cells, places, "worse", line)
    except csv.Error as error:
        line = first + rows.line_num
        raise UsageError(f"The preferences are not valid CSV on line {line}: {error}.") from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names both sides, below any title: its number, delimiter and cells."""
    for number, line in enumerate(lines[:HEADER_WITHIN], 1):
        for delimiter in DELIMITERS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            if {(side, "episode") for side in SIDES} <= set(map(_meaning, cells)):
                return number, delimiter, [cell.strip() for cell in cells]
    raise UsageError(f"The preferences have no header, or are not saved as UTF-8. {HEADER}")


def _meaning(name: str) -> tuple[str, str] | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = {SYNONYMS.get(word, word) for word in re.findall(r"[^\W_]+", spaced)}
    known = ((side, part) for side in SIDES for part in PARTS)
    return next((k for k in known if words == {*k} or words | {"episode"} == {*k}), None)


def _places(header: list[str]) -> Places:
    places: Places = {}
    for place, name in enumerate(header):
        if (meaning := _meaning(name)) and places.setdefault(meaning, place) != place:
            raise UsageError(f"The preferences have two columns for {'_'.join(meaning)}. Keep one.")
    # A clip whose bounds went unread would be taken for its whole episode.
    bounded = [name for name in header if re.search("start|stop|begin", name.lower())]
    if (bounded or len(places) > 2) and len(places) < 6:
        missing = next((s, p) for s in SIDES for p in PARTS if (s, p) not in places)
        raise UsageError(f"The preferences have no column {'_'.join(missing)}. {HEADER}")
    return places


def _side(cells: list[str], places: Places, side: str, line: int) -> Shown:
    def whole(part: str) -> int:
        cell = cells[places[side, part]]
        number = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan
        if not number.is_integer():
            raise UsageError(
                f"{cell[:40]!r} in `{side}_{part}` on line {line} of the preferences is not a "
                "plain whole number from 0 up. Mend that cell."
            )
        return int(number)

    if not any(cells[places[side, part]] for part in PARTS[1:] if (side, part) in places):
        return whole("episode")
    return whole("episode"), whole("start"), whole("stop")
