"""CSV as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv as arrow_csv

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.datasets.column_names import assign, listed, steps_of
from reward_audit.datasets.steps import Steps, empty, invalid, require_size
from reward_audit_client.info_arrays import key_of
from reward_audit_client.resources.uploads import ReadOptions

NAME = "a CSV table in UTF-8"
SUFFIXES = (".csv", ".tsv")
DELIMITERS = ",;\t|"
BOTH = {"observations", "actions"}
HEADER_WITHIN = 50
FLAGS = {"true": 1, "false": 0, "yes": 1, "no": 0, "t": 1, "f": 0, "y": 1, "n": 0}
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
GROUPED = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def recognise(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"\0" not in file.read(4096)


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    delimiter, line, header = _header(path, options)
    fields = assign(header, options)
    names = [name for members in fields.values() for name in members]
    used = [name for name in header if name in names or key_of(name)]
    if repeated := [name for name, count in Counter(used).items() if count > 1]:
        raise invalid(f"The header on line {line} has {listed(repeated)} more than once.")
    flags = {name for k in ("terminals", "timeouts", "dones") for name in fields.get(k, ())}
    numbers = _Numbers()
    parts: dict[str, list[Array]] = {name: [] for name in names}
    size = 0
    info = {name: _InfoColumn(name) for name in header if key_of(name) and name not in names}
    for lines, cells in _batches(path, delimiter, line, header, names, list(info)):
        for name, column in info.items():
            column.add(cells[name], lines)
        for name in names:
            if name in fields.get("episode", {}) | fields.get("env", {}):
                values = _labels(cells[name], name, lines)
            else:
                values = numbers.parse(cells[name], name, lines, name in flags)
            require_size(size := size + values.nbytes)
            parts[name].append(values)
    numbers.require_one_reading()
    if not any(parts.values()):
        raise empty()
    source: dict[str, Callable[[], Array]] = {
        name: partial(np.concatenate, parts.get(name, [])) for name in header
    }
    source |= {name: partial(column.values, numbers) for name, column in info.items()}
    return "CSV table", steps_of(source, options)


def _header(path: Path, options: ReadOptions) -> tuple[str, int, list[str]]:
    """The first line that names observations and actions, below any title."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(iter(partial(file.readline, 2**20), ""), HEADER_WITHIN))
    rows = [
        (delimiter, number, next(csv.reader([text], delimiter=delimiter), []))
        for number, text in enumerate(lines, 1)
        for delimiter in DELIMITERS
    ]
    for wanted, (delimiter, number, names) in product((BOTH, {"observations"}), rows):
        try:
            found = assign(names, options)
        except InputError:
            continue  # If this was the header, the widest row below raises it again.
        # A title, or a line that this delimiter does not split, may begin like a name.
        if wanted <= found.keys() and (wanted == BOTH or len(names) == _widest(rows)):
            return delimiter, number, names
    if not "".join(lines).strip():
        raise empty()
    widest = max(rows, key=lambda row: sum(bool(re.search(r"[^\W\deE]", n)) for n in row[2]))[2]
    assign(widest, options)
    raise invalid(
        f"No line near the top of the file names observation and action columns; the likeliest "
        f"header has {listed(widest)}. Name them like `obs_0` and `action_0`, or give a column map."
    )


def _widest(rows: list[tuple[str, int, list[str]]]) -> int:
    return max(len(names) for _, _, names in rows)


def _batches(
    path: Path, delimiter: str, line: int, header: list[str], names: list[str], raw: list[str]
) -> Iterator[tuple[Array, dict[str, Any]]]:
    """Line numbers and trimmed cells, without empty rows and repeats of the header.

    The columns in `raw` come as bytes, and have no say in which rows count.
    """
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f'{delimiter} \t"\x1a'):
            ragged.append(row)
        return "skip"

    keys = {name: str(header.index(name)) for name in names}
    others = {name: str(header.index(name)) for name in raw}
    types = dict.fromkeys(keys.values(), pa.string()) | dict.fromkeys(others.values(), pa.binary())
    reader = arrow_csv.open_csv(
        path,
        arrow_csv.ReadOptions(
            skip_rows=line - 1,
            column_names=list(map(str, range(len(header)))),
            block_size=2**23,
            use_threads=False,
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        arrow_csv.ConvertOptions(include_columns=list(types), column_types=types),
    )
    for batch in reader:
        if ragged:
            raise invalid(
                f"Line {ragged[0].number} has {ragged[0].actual_columns} cells and the header "
                f"{len(header)}: {ragged[0].text[:60]!r}. Remove or mend that line."
            )
        cells = {name: pc.utf8_trim_whitespace(batch[key]) for name, key in keys.items()}
        filled = np.any([pc.not_equal(column, "") for column in cells.values()], axis=0)
        keep = filled & np.asarray(pc.not_equal(cells[names[-1]], names[-1].strip()))
        cells |= {name: batch[key] for name, key in others.items()}
        if keep.any():
            yield line + np.flatnonzero(keep), {k: v.filter(keep) for k, v in cells.items()}
        line += batch.num_rows


def _labels(cells: Any, name: str, lines: Array) -> Array:
    if (blank := np.asarray(pc.equal(cells, ""))).any():
        raise invalid(f"Line {lines[blank.argmax()]} has no `{name.strip()}`. Fill it in.")
    return np.asarray(cells.to_numpy(zero_copy_only=False)).astype(str)


@dataclass
class _Numbers:
    """Parses cells, and remembers where it first saw each kind of separator."""

    seen: dict[str, str] = field(default_factory=dict)

    def parse(self, cells: Any, name: str, lines: Array, flag: bool) -> Array:
        name, shape = name.strip(), [len(cells)]
        if cells[0].as_py().startswith("["):
            # pandas writes an array that is in a cell as "[0.1 0.2]" or "[0.1, 0.2]".
            lists = pc.split_pattern_regex(pc.utf8_trim(cells, "[] \n"), r"[\s,]+")
            widths = lists.value_lengths().to_numpy()
            if (odd := widths != widths[0]).any():
                raise invalid(
                    f"The list in `{name}` on line {lines[odd.argmax()]} has another length."
                )
            cells, lines = lists.flatten(), np.repeat(lines, widths)
            shape.append(int(widths[0]))

        def place(which: Any) -> str:
            at = int(np.asarray(which).argmax())
            return f"{cells[at].as_py()[:40]!r} in `{name}` on line {lines[at]}"

        comma, point = (pc.match_substring(cells, mark) for mark in ",.")
        text = cells
        if pc.any(point).as_py():
            self.seen.setdefault("point", place(point))
        if pc.any(comma).as_py():
            self.seen.setdefault("comma", place(comma))
            if pc.any(pc.and_not(comma, pc.match_substring_regex(cells, GROUPED))).as_py():
                self.seen.setdefault("decimal comma", place(comma))
            text = pc.replace_substring(cells, ",", ".")
        if flag:
            text = pc.utf8_lower(text)
            word = pc.index_in(text, pa.array(FLAGS))
            text = pc.coalesce(pc.take(pa.array(map(str, FLAGS.values())), word), text)
        text = pc.utf8_ltrim(pc.replace_substring(text, "−", "-"), "+")
        try:
            values = np.asarray(pc.cast(text, pa.float64()))
        except pa.ArrowInvalid:
            wanted = "true, false, 1 or 0" if flag and not key_of(name) else "a plain number"
            wrong = pc.invert(pc.match_substring_regex(text, NUMBER))
            raise invalid(f"{place(wrong)} is not {wanted}. Mend that cell.") from None
        if not np.isfinite(values).all():
            raise invalid(f"{place(~np.isfinite(values))} is not finite. Mend that cell.")
        # By value, not by spelling: a spreadsheet saves 1.0 as 1.
        whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
        return (values.astype(np.int64) if whole else values).reshape(shape)

    def require_one_reading(self) -> None:
        if "comma" in self.seen and "point" in self.seen:
            raise invalid(
                f"The numbers use both separators: {self.seen['point']}, {self.seen['comma']}. "
                "Save the file with one decimal separator and no thousands separator."
            )
        if "comma" in self.seen and "decimal comma" not in self.seen:
            raise invalid(
                f"{self.seen['comma']} could have a decimal comma or a thousands separator. Save "
                "the file with decimal points."
            )


@dataclass
class _InfoColumn:
    """A column of `info`. It may hold text, so its fault is raised only when it is asked for."""

    name: str
    numbers: _Numbers = field(default_factory=_Numbers)
    parts: list[tuple[Array, Array]] = field(default_factory=list)
    fault: InputError | None = None

    def add(self, raw: Any, lines: Array) -> None:
        if self.fault:
            return
        try:
            cells = pc.utf8_trim_whitespace(raw.cast(pa.string()))
            filled = ~np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(["", "nan"])))
            parsed = np.zeros(0)
            if filled.any():
                parsed = self.numbers.parse(cells.filter(filled), self.name, lines[filled], True)
            self.parts.append((filled, parsed))
        except pa.ArrowInvalid:
            self.fault = invalid("It holds text.")
        except InputError as error:
            # Only among numbers is a cell at fault.
            numeric = pc.any(pc.match_substring_regex(cells, r"(?i)^\W*(\d|true|false)")).as_py()
            self.fault = error if numeric else invalid("It holds text.")

    def values(self, others: _Numbers) -> Array:
        """With NaN in its empty cells. `others` tell what a comma means in this file."""
        if self.fault:
            raise self.fault
        _Numbers(self.numbers.seen | others.seen).require_one_reading()
        parsed = [values for _, values in self.parts if len(values)]
        if len({values.shape[1:] for values in parsed}) != 1:
            raise invalid("It is empty, or its lists differ in length.")
        filled = np.concatenate([each for each, _ in self.parts])
        values = np.full((len(filled), *parsed[0].shape[1:]), np.nan)
        values[filled] = np.concatenate(parsed)
        return values
