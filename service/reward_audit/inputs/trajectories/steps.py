"""Steps as a file holds them, before episodes are made of them."""

from dataclasses import dataclass, field, replace

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit_client.resources.uploads import Note

MAX_BYTES = 4 * 2**30
MAX_TRANSITIONS = 20_000_000
ARRAYS = (
    "observations",
    "actions",
    "next_observations",
    "rewards",
    "terminals",
    "timeouts",
    "dones",
)


@dataclass(frozen=True, eq=False)
class Steps:
    """One row per step; only observations and actions are sure to be there.

    `dones` marks an environment's own episode ends, terminal or not. `episode` changes between
    episodes whatever ended them, and `step` counts within one. `endings` is the `Ending` of
    each row's episode, in the one format that states it.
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
    endings: Array | None = None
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
        present = {name: getattr(self, name) for name in (*ARRAYS, "episode", "step", "endings")}
        return {name: values for name, values in present.items() if values is not None}

    def with_arrays(self, arrays: dict[str, Array]) -> "Steps":
        return replace(self, **arrays)  # type: ignore[arg-type]


def invalid(message: str) -> InputError:
    return InputError("invalid_dataset", message)


def empty() -> InputError:
    return InputError(
        "empty_dataset", "The dataset has no transitions. Record at least one episode."
    )


def require_size(size: int) -> None:
    """Called with what a file says it holds, before any of it is read."""
    if size > MAX_BYTES:
        raise InputError(
            "limit_exceeded",
            f"The dataset unpacks to {size:,} bytes; the limit is {MAX_BYTES:,}. Send a part.",
        )


def concatenate(parts: list[Steps]) -> Steps:
    """Episodes, or files, one after another. No episode runs on from one into the next."""
    parts = [part for part in parts if len(part)]
    if not parts:
        raise empty()
    layouts = {
        str(
            {name: v.shape[1:] for name, v in part.arrays.items()}
            | {"names": part.observation_names}
        )
        for part in parts
    }
    if len(layouts) > 1:
        first_two = " and ".join(sorted(layouts)[:2])
        raise invalid(f"The episodes or files do not all hold the same arrays: {first_two}.")
    arrays = {name: np.concatenate([p.arrays[name] for p in parts]) for name in parts[0].arrays}
    numbers, first = [], 0
    for part in parts:
        own = np.zeros(len(part), int) if part.episode is None else number(part.episode)
        numbers.append(first + own)
        first += int(own.max()) + 1
    return parts[0].with_arrays(arrays | {"episode": np.concatenate(numbers)})


def number(labels: Array) -> Array:
    """0, 1, 2... for each label, in the order in which they first appear."""
    _, first, inverse = np.unique(labels.ravel(), return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse])
