"""Print docs/settings.md, from the methods' settings and their docstrings."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import fields
from itertools import pairwise

from reward_audit.config import Settings

INTRODUCTION = """\
# The methods' settings

`make settings` generates this page from `service/reward_audit/config.py`.

These are constants of a release, and every result records them as `method_settings`. You choose a
[budget](search.md#a-budget), a [gate](gates.md) and [how the service runs](configuration.md)."""


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(group: object) -> Iterator[str]:
    [definition] = ast.parse(inspect.getsource(type(group))).body
    meanings = {
        setting.target.id: one_line(below.value.value)
        for setting, below in pairwise(definition.body)
        if isinstance(setting, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
    yield from ("| Setting | Value | Meaning |", "|---|---|---|")
    for each in fields(group):
        value = getattr(group, each.name)
        shown = ", ".join(f"{n:,g}" for n in (value if isinstance(value, tuple) else [value]))
        yield f"| `{each.name}` | {shown} | {meanings[each.name]} |"


def page() -> str:
    parts = [INTRODUCTION]
    for name, group in vars(Settings()).items():
        parts += [f"## `{name}`", inspect.getdoc(group), "\n".join(table(group))]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
