"""Find the column or the feature that a gate names, however it is spelt."""

from difflib import get_close_matches

from reward_audit.evidence.data import Evidence


class UnknownName(LookupError):
    """A misspelt name must not pass as a column that is within its limits."""


def column_of(evidence: Evidence, name: str) -> int:
    """Return the number of the column that has this name or label."""
    return index_of(name, evidence.columns.names, evidence.column_labels.labels(evidence.columns))


def index_of(name: str, *spellings: list[str]) -> int:
    """Return the place of `name` in any of these lists, whatever its case and order of factors."""
    known = {_plain(each): (i, each) for names in spellings[::-1] for i, each in enumerate(names)}
    if _plain(name) in known:
        return known[_plain(name)][0]
    close = get_close_matches(_plain(name), known, n=1)
    advice = f" Did you mean `{known[close[0]][1]}`?" if close else ""
    raise UnknownName(f"The gate names `{name}`, which this data does not have.{advice}")


def _plain(text: str) -> str:
    factors = "".join(text.lower().replace("×", "*").replace("**", "^").split()).split("*")
    return "*".join(sorted(factors))
