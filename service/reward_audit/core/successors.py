"""A guess at the state that follows a step, for last steps whose next state was not recorded."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.shaping.potentials import Standardiser
from reward_audit.core.transitions import Array, Batch, Reward, columns, is_discrete

MAX_COLUMNS = 512
MAX_ROWS = 50_000
UNSEEN = 500


def reads_successor(reward: Reward, steps: Batch, data: Batch, tolerance: float = 0.0) -> bool:
    """Whether what `steps` are paid changes with their next state, tried near `data` and far."""
    paid = reward(steps)
    try:
        changes = (reward(replace(steps, next_state=s)) - paid for s in _others(data, len(steps)))
        return any(not (np.abs(change) <= tolerance).all() for change in changes)
    except (InputError, LookupError):
        return True  # It looked up a state that does not exist.


def _others(data: Batch, count: int) -> Iterator[Array]:
    """States of the data, and ones that it never shows, as it may never show a terminal one."""
    rng, states = np.random.default_rng(0), data.next_state
    for reach in (0, 0, 3, 30, 3000):
        drawn = states[rng.integers(len(states), size=count)]
        noise = reach * rng.standard_normal(drawn.shape) if states.dtype.kind == "f" else 0
        yield (drawn + noise).astype(states.dtype)
    if data.discrete_states:
        unseen = np.setdiff1d(np.arange(min(states.max() + 2, MAX_ROWS)), states)
        yield from (np.full(count, state) for state in rng.permutation(unseen)[:UNSEEN])


def guess_successors(data: Batch, state: Array, action: Array) -> Array:
    """s + W (s, a, 1), with W fitted to `data` by least squares.

    Discrete states, and images, stay as they are.
    """
    if state.dtype.kind != "f" or state[0].size > MAX_COLUMNS:
        return state
    known = data.rows(slice(None, None, len(data) // MAX_ROWS + 1))
    classes = np.unique(known.action) if is_discrete(action) else None
    scale = Standardiser.of(known.state)

    def design(state: Array, action: Array) -> Array:
        taken = columns(action) if classes is None else columns(action) == classes
        return np.column_stack([scale(state), taken, np.ones(len(state))])

    change = columns(known.next_state).astype(np.float64) - columns(known.state)
    weights = np.linalg.lstsq(design(known.state, known.action), change)[0]
    moved = (design(state, action) @ weights).reshape(state.shape)
    return np.asarray(state + moved, state.dtype)
