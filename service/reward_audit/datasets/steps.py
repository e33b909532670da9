"""Steps as a file holds them, before episodes are made of them."""

import errno
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, columns
from reward_audit_client.resources.signature import INFO
from reward_audit_client.resources.uploads import Note

MAX_BYTES = 4 * 2**30
MAX_TRANSITIONS = 20_000_000
FLAGS = ("terminals", "timeouts", "dones")
LABELS = ("env", "episode", "step")
ARRAYS = ("observations", "actions", "next_observations", "rewards", *FLAGS, *LABELS, "stated")
# What a stored dataset says of each row and its episode, which flags cannot.
STATED = np.dtype([("ending", "i1"), ("steps", "i8"), ("lacks_next", "?"), ("source_row", "i8")])


@dataclass(frozen=True, eq=False)
class Steps:
    """One row per step; only observations and actions, perhaps of no columns, are always there.

    `dones` marks an environment's own episode ends, terminal or not. `episode` changes between
    episodes whatever ended them, and `step` counts within one. `env` tells apart environments,
    or files, that were recorded separately.

    `whole` is true of formats that hold only whole episodes. `stacked` is the length of the second
    axis, where the arrays had one axis for steps and one for environments.
    """

    observations: Array
    actions: Array
    next_observations: Array | None = None
    rewards: Array | None = None
    terminals: Array | None = None
    timeouts: Array | None = None
    dones: Array | None = None
    episode: Array | None = None
    step: Array | None = None
    env: Array | None = None
    stated: Array | None = None
    info: dict[str, Array] = field(default_factory=dict)
    whole: bool = False
    stacked: int | None = None
    observation_names: list[str] | None = None
    action_names: list[str] | None = None
    time_limit: int | None = None
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        count = len(self.actions)
        for name, values in self.arrays.items():
            if len(values) != count:
                raise invalid(
                    f"There are {count:,} rows of actions but {len(values):,} of {name}. Each "
                    "array needs one row per transition."
                )
        if count > MAX_TRANSITIONS:
            raise InputError(
                "limit_exceeded",
                f"The dataset has {count:,} steps; the limit is {MAX_TRANSITIONS:,}. Send a part.",
            )

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def arrays(self) -> dict[str, Array]:
        """All that has a row for each step. The keys of `info` are named `info.KEY`."""
        present = {name: getattr(self, name) for name in ARRAYS}
        present |= {INFO + key: values for key, values in self.info.items()}
        return {name: values for name, values in present.items() if values is not None}

    @cached_property
    def flagged(self) -> Array:
        flags = [self.arrays[name].ravel() for name in FLAGS if name in self.arrays]
        return np.asarray(np.any([np.zeros(len(self), bool), *flags], axis=0))

    @cached_property
    def successors(self) -> Array:
        """The next observations, or else each next row's observation."""
        following = self.next_observations
        return np.roll(self.observations, -1, axis=0) if following is None else following

    def with_arrays(self, arrays: dict[str, Array]) -> "Steps":
        own = {name: values for name, values in arrays.items() if name in ARRAYS}
        return replace(self, **own, info=self.info | under(INFO, arrays))  # type: ignore[arg-type]


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays whose names begin with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def invalid(message: str) -> InputError:
    return InputError("invalid_dataset", message)


def empty() -> InputError:
    return InputError(
        "empty_dataset", "The dataset has no transitions. Record at least one episode."
    )


def require_size(size: int) -> None:
    """Refuse a file that says it holds too many bytes, before any of it is read."""
    if size > MAX_BYTES:
        raise InputError(
            "limit_exceeded",
            f"The dataset unpacks to {size:,} bytes; the limit is {MAX_BYTES:,}. Send a part.",
        )


@contextmanager
def reading(part: str | None = None) -> Iterator[None]:
    """Turn any failure into a refusal, which names the file or episode that was being read."""
    where = "" if part is None else f"`{part[:200]}`: "
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{where}{error}") from error
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        # Each format's library has its own errors for a damaged file, with the worker's paths.
        reason = " ".join(re.sub(r"(?<!\w)/[^\s'\"]*/", "", str(error)).split())[:200]
        raise invalid(
            f"{where}The file is damaged or cut short ({type(error).__name__}: {reason}). Save it "
            "again."
        ) from error


def checked(steps: Steps) -> Steps:
    """Refuse values that no recording holds."""
    for name, values in steps.arrays.items():
        if name in ARRAYS and name not in (*LABELS, "stated") and len(values):
            _check(name, columns(values))
    state, following = steps.observations, steps.next_observations
    if following is not None and following.squeeze().shape != state.squeeze().shape:
        raise invalid(
            f"The observations have shape {state.shape} and the next observations "
            f"{following.shape}. They must be alike."
        )
    return steps


def _check(name: str, flat: Array) -> None:
    if flat.shape[1] == 0 and name != "actions":
        raise invalid(f"The {name} have no columns.")
    if flat.dtype.kind == "f" and len(bad := np.flatnonzero(~np.isfinite(flat).all(axis=1))):
        raise invalid(
            f"The {name} are NaN or infinite in {len(bad):,} rows, first in row {bad[0]} "
            "(counting from 0). Remove or mend those episodes."
        )
    if name in (*FLAGS, "rewards") and flat.shape[1] != 1:
        raise invalid(
            f"The {name} have {flat.shape[1]} columns and need one. For a vector environment, give "
            "every array the shape (steps, environments, ...)."
        )
    if name in FLAGS and len(odd := np.flatnonzero((flat != 0) & (flat != 1))):
        raise invalid(f"The {name} must be 0 or 1; row {odd[0]} has {flat[odd[0], 0]}.")


def concatenate(named: Mapping[str, Steps]) -> Steps:
    """Join episodes, or files, one after another. No episode runs on from one into the next."""
    named = {name: part for name, part in named.items() if len(part)}
    if not named:
        raise empty()
    named = _with_shared_info(named)
    _require_alike(named)
    parts = list(named.values())
    arrays = {name: np.concatenate([p.arrays[name] for p in parts]) for name in parts[0].arrays}
    own = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    arrays["episode"] = paired(own, arrays.get("episode", own))
    if not all(part.whole for part in parts):
        arrays["env"] = paired(own, arrays.get("env", own))
    return replace(parts[0].with_arrays(arrays), whole=all(part.whole for part in parts))


def _with_shared_info(named: Mapping[str, Steps]) -> dict[str, Steps]:
    """A part that lacks a key did not record it, and zeros there would say that it had."""
    held = Counter((key, v.shape[1:]) for part in named.values() for key, v in part.info.items())
    odd = sorted({key for (key, _), count in held.items() if count < len(named)})
    what = f"Left out of the info, since not every episode or file has them alike: {odd[:30]}."
    return {
        name: replace(
            part,
            info={key: values for key, values in part.info.items() if key not in odd},
            notes=[*part.notes, Note("dropped", len(odd), what)] if odd else part.notes,
        )
        for name, part in named.items()
    }


def _require_alike(named: Mapping[str, Steps]) -> None:
    def layout(part: Steps) -> frozenset[str]:
        held = {f"{name} of shape {v.shape[1:]}" for name, v in part.arrays.items()}
        names = (part.observation_names or []) + (part.action_names or [])
        held |= {f"the columns {names}"[:300]} if names else set()
        return frozenset(held | ({f"{part.stacked} environments"} if part.stacked else set()))

    layouts = {name: layout(part) for name, part in named.items()}
    usual = Counter(layouts.values()).most_common(1)[0][0]
    for name, own in layouts.items():
        if own != usual:
            has, lacks = (", ".join(sorted(each)) for each in (own - usual, usual - own))
            differences = {"has": has, "lacks": lacks}
            seen = " and ".join(f"{verb} {what}" for verb, what in differences.items() if what)
            short = not has and lacks.startswith("next_observations")
            hint = "It may be one observation short. " if short else ""
            raise invalid(
                f"`{name}` is unlike the other episodes or files: it {seen}. "
                f"{hint}Mend or remove it."
            )


def paired(first: Array, second: Array) -> Array:
    """A number for each pair of labels."""
    second = number(second)
    return number(number(first) * (second.max() + 1) + second)


def number(labels: Array) -> Array:
    """0, 1, 2... for each label, in the order in which they first appear."""
    _, first, inverse = np.unique(labels.ravel(), return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse])
