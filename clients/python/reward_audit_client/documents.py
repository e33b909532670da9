"""Read YAML or JSON that a person wrote (a gate, a signature, a column map) into a typed value."""

import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec
import yaml
from msgspec import inspect

from reward_audit_client import expressions, packing, yaml_text
from reward_audit_client.errors import UsageError
from reward_audit_client.resources.checks import CHECKS
from reward_audit_client.resources.gates import GateSpec, Level, OutcomeLevels
from reward_audit_client.resources.signature import Signature

T = TypeVar("T")
GateLike: TypeAlias = GateSpec | Mapping[str, Any] | str | Path
SignatureLike: TypeAlias = Signature | Mapping[str, Any] | str | Path
MAX_BYTES = 256 * 1024


def read_gate(given: GateLike) -> GateSpec:
    """Read a gate from a file, or from a value, which is held to the same rules."""
    return _consistent(read(given, GateSpec, "gate"))


def read_signature(given: SignatureLike) -> Signature:
    return read(given, Signature, "signature")


def read(given: object, kind: type[T], what: str) -> T:
    if isinstance(given, str | Path):
        return parse(packing.existing(given, f"{what} file").read_bytes(), kind, what)
    # Written out, so that a value and a file cannot come to be read differently.
    return _typed(yaml.safe_dump(builtins(given, what), sort_keys=False).encode(), kind, what)


def builtins(value: object, what: str) -> Any:
    """Dicts, lists and scalars, also of numpy's and torch's numbers and arrays."""

    def plain(other: Any) -> Any:
        if isinstance(other, Mapping):
            return dict(other)
        if not hasattr(other, "tolist"):
            raise UsageError(f"The {what} cannot hold a {type(other).__name__}.")
        return other.tolist()

    return msgspec.to_builtins(value, enc_hook=plain)


def parse(content: bytes, kind: type[T], what: str) -> T:
    if len(content) > MAX_BYTES:
        raise UsageError(f"The {what} is larger than {MAX_BYTES:,} bytes. Is it the right file?")
    return _typed(content, kind, what)


def _typed(content: bytes, kind: type[T], what: str) -> T:
    document = yaml_text.load(content, what)
    if document in (None, ""):
        # A file that was cut short must not stand for the default gate.
        raise UsageError(f"The {what} is empty. If you mean the defaults, write {{}} in it.")
    try:
        tidy = _tidy(document, inspect.type_info(kind), "")
        return msgspec.convert(tidy, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"The {what} is not valid: {str(error).replace('$.', '')}.") from error


def parse_gate(content: bytes) -> GateSpec:
    return _consistent(parse(content, GateSpec, "gate"))


def _consistent(spec: GateSpec) -> GateSpec:
    for text in (spec.success, spec.objective):
        if isinstance(text, str):
            expressions.parse(text)
    if spec.success and spec.objective:
        raise UsageError("The gate has both `success` and `objective`. Keep one as the judge.")
    if spec.objective and isinstance(spec.objective, dict) and not any(spec.objective.values()):
        raise UsageError("Every weight of the gate's objective is 0. Say what the task pays for.")
    if spec.env_options and not spec.env:
        raise UsageError("The gate's `env_options` need an environment. Give `env` too.")
    if spec.target is not None and not spec.objective:
        raise UsageError("The gate's `target` is a sum of its objective. Give `objective` too.")
    if spec.outcome:
        _require_ordered(spec.outcome)
    for name, (low, high) in spec.ranges.items():
        if low >= high:
            raise UsageError(f"The gate's range for `{name}` must rise; it is [{low}, {high}].")
    for name, check in spec.checks.items():
        if check.relative and not CHECKS[name].relative:
            raise UsageError(f"The levels of `{name}` cannot be relative. Remove `relative`.")
        if CHECKS[name].levels is None and (check.warn, check.fail) != (None, None):
            raise UsageError(f"`{name}` has no levels to set. Use `enabled` or `required`.")
    limits = [spec.min_r2, spec.max_terms, *spec.max_cost.values()]
    for name, rule in spec.features.items():
        stated = [value for value in msgspec.structs.astuple(rule) if value is not None]
        if not stated:
            raise UsageError(f"The gate names the feature `{name}` but sets no limit on it.")
        limits += [value for value in stated if isinstance(value, Level)]
    if any(isinstance(v, Level) and v.warn is None and v.fail is None for v in limits):
        raise UsageError("A limit in the gate has neither `warn` nor `fail`. Give it one.")
    return spec


def _require_ordered(levels: OutcomeLevels) -> None:
    if levels.poor is None and levels.good is None:
        raise UsageError("The gate's `outcome` has neither `poor` nor `good`. Give it one.")
    if levels.poor and levels.good and levels.poor > levels.good:
        raise UsageError(
            f"In the gate's `outcome`, `poor` cannot be above `good`; they are {levels.poor:g} "
            f"and {levels.good:g}."
        )


def gate_schema() -> dict[str, Any]:
    """Return the JSON Schema of a gate file, for editors.

    A bare number under `checks` is short for `fail`, which the type cannot say.
    """
    schema: dict[str, Any] = msgspec.json.schema(GateSpec)
    checks = schema["$defs"]["GateSpec"]["properties"]["checks"]
    checks["additionalProperties"] = {"anyOf": [{"type": "number"}, checks["additionalProperties"]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def digest(value: object) -> str:
    """The SHA-256 of a value's JSON, with keys in order."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def gate_digest(spec: GateSpec) -> str:
    """Hash a gate's rules.

    Unset keys are left out, so that a release that adds a key keeps every gate's hash.
    """
    rules = msgspec.to_builtins(msgspec.structs.replace(spec, name=None))

    def stated(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {k: stated(v) for k, v in value.items() if v not in (None, {}, [])}

    return digest(stated(rules))


def _choose(word: str, known: Iterable[str], where: str, noun: str) -> str:
    choices = list(known)
    if yaml_text.plain(word) in choices:
        return yaml_text.plain(word)
    close = get_close_matches(yaml_text.plain(word), choices, n=1)
    advice = f"Did you mean `{close[0]}`?" if close else f"Use one of {', '.join(choices)}."
    place = f" in `{where.strip('.')}`" if where else ""
    raise UsageError(f"Unknown {noun} `{word}`{place}. {advice}")


def _option(text: str, where: str) -> bool | int | float:
    """A whole number has one form, so that `50` and `50.0` give a gate one hash."""
    if (word := text.lower()) in ("true", "yes", "on", "false", "no", "off"):
        return word in ("true", "yes", "on")
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(number) if number.is_integer() and abs(number) < 2**53 else number
    raise UsageError(f"`{where.strip('.')}` must be true, false or a number; it is `{text}`.")


def _tidy(value: Any, kind: inspect.Type, where: str) -> Any:
    """Forgive letter case and spelling of keys and words; name what is misspelt."""
    match kind, value:
        case inspect.Metadata(), _:
            return _tidy(value, kind.type, where)
        case inspect.UnionType(types=(inspect.BoolType(), *numbers)), str() if len(numbers) > 1:
            return _option(value, where)
        case inspect.UnionType(), _:
            if value in ("null", "~") and kind.includes_none:
                return None
            mappings = (inspect.StructType, inspect.DictType)
            types = [t.type if isinstance(t, inspect.Metadata) else t for t in kind.types]
            fitting = [t for t in types if isinstance(t, mappings) == isinstance(value, dict)]
            return _tidy(value, (fitting or types)[0], where)
        case inspect.StructType(), dict():
            fields = {field.name: field.type for field in kind.fields}
            named = {_choose(key, fields, where, "key"): item for key, item in value.items()}
            return {k: _tidy(item, fields[k], f"{where}.{k}") for k, item in named.items()}
        case inspect.StructType(), str() if value and issubclass(kind.cls, Level):
            return _tidy({"fail": value}, kind, where)
        case inspect.DictType(), dict():
            return {
                _tidy(key, kind.key_type, where): _tidy(item, kind.value_type, f"{where}.{key}")
                for key, item in value.items()
            }
        case inspect.ListType(), list() | str() if value:
            items = value if isinstance(value, list) else [value]
            return [_tidy(item, kind.item_type, where) for item in items]
        case inspect.TupleType(), list() if len(value) == len(kind.item_types):
            return [_tidy(v, t, where) for v, t in zip(value, kind.item_types, strict=True)]
        case inspect.LiteralType(), str():
            return _choose(value, map(str, kind.values), where, "name")
        case inspect.BoolType(), str():
            words = ("true", "yes", "on", "1", "false", "no", "off", "0")
            return words.index(_choose(value, words, where, "value")) < 4
        case inspect.FloatType(), str():
            try:
                return float(re.sub(r"(?i)\.inf$", "inf", value))
            except ValueError:
                raise UsageError(
                    f"`{where.strip('.')}` must be a number with a decimal point, such as 0.25; "
                    f"it is `{value}`."
                ) from None
    return value
