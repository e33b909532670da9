"""The syntax of a gate's `success` and `objective`. They are parsed, and never run as Python."""

import ast
import warnings
from difflib import get_close_matches

from reward_audit_client.errors import UsageError

MAX_LENGTH = 1000
MAX_DEPTH = 100
# The fewest and the most arguments of each.
FUNCTIONS = {
    **dict.fromkeys(("abs", "sqrt", "exp", "log", "tanh", "sin", "cos"), (1, 1)),
    **dict.fromkeys(("norm", "sum", "mean", "all", "any"), (1, 1)),
    "min": (1, 2),
    "max": (1, 2),
    "clip": (3, 3),
}
_OPERATORS = (
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.UAdd, ast.USub, ast.Not, ast.And, ast.Or),
    *(ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
)
_SPELLINGS = str.maketrans(
    {
        "^": "**",
        "×": "*",
        "−": "-",
        "\N{EN DASH}": "-",
        "²": "**2",
        "³": "**3",
        "≤": "<=",
        "≥": ">=",
    }
)


def parse(text: str) -> ast.expr:
    """Parse arithmetic, comparisons, `and`, `or`, `not`, columns and calls of `FUNCTIONS`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(" ".join(text.translate(_SPELLINGS).split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", "it is nested too deeply")
        raise UsageError(f"`{text}` is not an expression: {reason}.") from None
    _require_allowed(tree, text, 0)
    return tree


def info_key(node: ast.AST) -> str | None:
    """The key that `info.a`, `info["a"]` or, of a nested dict, `info.a.b` names."""
    match node:
        case ast.Attribute(inner, key) | ast.Subscript(inner, ast.Constant(str(key))):
            if isinstance(inner, ast.Name) and inner.id == "info":
                return key
            return (outer := info_key(inner)) and f"{outer}/{key}"
    return None


def columns_of(node: ast.expr) -> slice | None:
    """The columns that a subscript such as `2`, `-1` or `0:3` takes."""

    def whole(part: ast.expr | None) -> int | None:
        value = None if part is None else ast.literal_eval(part)
        if part is not None and type(value) is not int:
            raise ValueError
        return value

    try:
        if isinstance(node, ast.Slice):
            return slice(whole(node.lower), whole(node.upper)) if node.step is None else None
        index = whole(node) or 0
    except (ValueError, TypeError):
        return None
    return slice(index, index + 1 or None)


def _require_allowed(node: ast.AST, text: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UsageError(f"`{text}` is nested more than {MAX_DEPTH} deep.")
    parts: list[ast.expr]
    match node:
        case ast.Name() | ast.Constant(float()):
            parts = []
        case ast.Constant(int(value)) if abs(value) < 1e300:
            parts = []
        case ast.Attribute() | ast.Subscript() if info_key(node):
            parts = []
        case ast.Subscript(inner, index) if columns_of(index):
            parts = [inner]
        case ast.UnaryOp(op, operand) if isinstance(op, _OPERATORS):
            parts = [operand]
        case ast.BinOp(left, op, right) if isinstance(op, _OPERATORS):
            parts = [left, right]
        case ast.BoolOp(_, values):
            parts = values
        case ast.Compare(left, ops, others) if all(isinstance(op, _OPERATORS) for op in ops):
            parts = [left, *others]
        case ast.Call(ast.Name(name), arguments, []):
            _require_function(name, len(arguments), text)
            parts = arguments
        case _:
            raise UsageError(
                f"`{ast.unparse(node)}` cannot be used in `{text}`. An expression has numbers, "
                "`obs[0]`, `obs[0:3]`, `action`, `next_obs`, `done`, `info.KEY`, + - * / ^, "
                f"comparisons, `and`, `or`, `not`, and the functions {', '.join(FUNCTIONS)}."
            )
    for part in parts:
        _require_allowed(part, text, depth + 1)


def _require_function(name: str, arguments: int, text: str) -> None:
    if name not in FUNCTIONS:
        close = get_close_matches(name, FUNCTIONS, n=1)
        advice = f"Did you mean `{close[0]}`?" if close else f"Use one of {', '.join(FUNCTIONS)}."
        raise UsageError(f"`{text}` calls `{name}`, which is not a function here. {advice}")
    fewest, most = FUNCTIONS[name]
    if not fewest <= arguments <= most:
        wanted = " or ".join(map(str, dict.fromkeys((fewest, most))))
        raise UsageError(f"In `{text}`, `{name}` takes {wanted}, and has {arguments} arguments.")
