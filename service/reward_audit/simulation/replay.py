"""Whether a dataset came from a simulator: its moves, and its logged rewards."""

from dataclasses import dataclass

import numpy as np

from reward_audit.core.regression import regress
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, columns
from reward_audit.simulation.dynamics import play, stored
from reward_audit.simulation.simulator import Simulator
from reward_audit.simulation.stepper import Stepper

REPLAYED, STANDING_OUT, FEWEST = 400, 40, 20
REPEATED = 0.25  # A slippery floor repeats a move only now and then.
EPISODES, EPISODE_STEPS = 16, 250


@dataclass(frozen=True)
class Replay:
    """`moves` is None where the state cannot be set, so that no step can be taken again.

    `scale` is the multiple of the simulator's reward that the log is, if it is one.
    """

    moves: bool | None
    scale: float | None


def replay(simulator: Simulator, data: Episodes, seed: int) -> Replay:
    paid = simulator.has_reward and data.logged is not None
    if not Stepper.can_set(simulator) or (rows := _telling_rows(data)) is None:
        return Replay(None, _alike(simulator, data, seed) if paid else None)
    again = Stepper(simulator, seed).branches(data.state[rows], data.action[rows, None])
    miss = np.abs(columns(again.next_state - data.next_state[rows])).mean(axis=1)
    move = np.abs(columns(data.next_state[rows] - data.state[rows].astype(float))).mean()
    same = miss <= (0 if data.discrete_states else 0.01 * move)
    moves = bool(same[:REPLAYED].mean() >= REPEATED)
    if not moves or again.logged is None or data.logged is None:
        return Replay(moves, None)
    return Replay(moves, _multiple(again.logged[same], data.logged[rows][same]))


def _telling_rows(data: Episodes) -> Array | None:
    """Steps from all over the data, then terminal ones and those whose log stands out."""
    size = np.abs(columns(data.state))
    # A state cannot be restored from an observation that was clipped.
    clipped = (size == size.max(axis=0)) & (np.ptp(size, axis=0) > 0) & (not data.discrete_states)
    if len(usable := np.flatnonzero(~clipped.any(axis=1))) < FEWEST:
        return None
    rows = [usable[np.linspace(0, len(usable) - 1, REPLAYED, dtype=int)]]
    rows.append(usable[data.done[usable]][:STANDING_OUT])
    if data.logged is not None:
        order = usable[np.argsort(data.logged[usable], kind="stable")]
        rows += [order[:STANDING_OUT], order[-STANDING_OUT:]]
    return np.concatenate(rows)


def _multiple(own: Array, logged: Array) -> float | None:
    if not own.any() or not logged.any():
        return 1.0 if np.array_equal(own, logged) else None
    scale = float(own @ logged / (own @ own))
    usual = float(np.median(np.abs(logged))) + 0.01 * rms(logged)
    miss = np.abs(scale * own - logged) / (usual + 0.1 * np.abs(logged))
    return scale if scale > 0 and miss.mean() <= 0.02 and miss.max() <= 0.5 else None


def _alike(simulator: Simulator, data: Episodes, seed: int) -> float | None:
    """1 if a regression on the log predicts what the simulator pays, at endings too."""
    episodes = np.linspace(0, data.count - 1, EPISODES, dtype=int)

    def as_recorded(states: Array, numbers: Array, step: int) -> Array:
        """The data's actions from other starts, which stays nearer the data than random ones."""
        chosen = episodes[numbers]
        return stored(data.action[data.bounds[chosen] + step % data.lengths[chosen]])

    rolled = play(simulator, as_recorded, np.arange(EPISODES), EPISODE_STEPS)
    assert data.logged is not None
    assert rolled.logged is not None
    if (fitted := regress(data, data.logged, seed)) is None:
        return None
    miss = np.abs(fitted(rolled) - rolled.logged)
    parts = [rows for rows in (~rolled.done, rolled.done & data.done.any()) if rows.any()]
    usual = np.abs(data.logged - np.median(data.logged))[~data.done | data.done.all()].mean()
    sizes = [usual + np.abs(rolled.logged[rows]).mean() for rows in parts]
    close = (np.median(miss[rows]) <= 0.05 * size for rows, size in zip(parts, sizes, strict=True))
    return 1.0 if all(close) else None
