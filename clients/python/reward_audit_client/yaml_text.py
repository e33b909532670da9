"""YAML as lists, dicts and text.

Scalars stay text for a schema to type, so `no`, `010` and `1e-3` hold no surprise. The value is
built from libyaml's events: PyYAML's own parser takes seconds over a file of the largest size.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from reward_audit_client.errors import UsageError

MAX_DEPTH = 16


def load(content: bytes, what: str) -> Any:
    """Parse YAML. Return None if there is no document."""
    try:
        return _document(iter(yaml.parse(content, yaml.CBaseLoader)))
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if re.search(rb"(?m)^ *\t", content) else ""
        if "\N{NO-BREAK SPACE}".encode() in content:
            hint += " It holds a no-break space; type a plain one."
        raise UsageError(f"The {what} is not valid YAML{line}: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"The {what} is not YAML text. Save it as UTF-8.") from error


def plain(word: str) -> str:
    """Normalise a key, so that case, spaces and hyphens do not tell two apart."""
    return re.sub(r"[\s-]+", "_", word.strip().lower())


def _document(events: Iterator[Any]) -> Any:
    found: list[Any] = []
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            if found:
                raise _fault(event, "a second document starts here; remove the `---`")
            found.append(_value(next(events), events, 0))
    return found[0] if found else None


def _value(first: Any, events: Iterator[Any], depth: int) -> Any:
    if isinstance(first, yaml.ScalarEvent):
        return first.value
    if isinstance(first, yaml.AliasEvent):
        raise _fault(first, "aliases are not supported; write the value out")
    if depth == MAX_DEPTH:
        raise _fault(first, f"it is nested more than {MAX_DEPTH} levels deep")
    if isinstance(first, yaml.SequenceStartEvent):
        return [_value(event, events, depth + 1) for event in _members(events)]
    mapping, seen = {}, set()
    for event in _members(events):
        if not isinstance(key := _value(event, events, depth + 1), str):
            raise _fault(event, "a key is a list or a mapping; put it in quotes")
        if plain(key) in seen:
            raise _fault(event, f"the key `{key}` appears twice")
        seen.add(plain(key))
        mapping[key] = _value(next(events), events, depth + 1)
    return mapping


def _members(events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
