"""Whether a dataset came from a simulator: its moves, and its logged rewards."""

from dataclasses import dataclass, field

import numpy as np

from reward_audit.core.regression import regress
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, columns
from reward_audit.envs import first_steps
from reward_audit.envs.dynamics import play, stored
from reward_audit.envs.robots import STATE, Robot
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.stepper import Stepper

REPLAYED, STANDING_OUT, FEWEST = 400, 40, 20
REPEATED = 0.25  # A slippery floor repeats a move only now and then.
REPEATED_BY_TASK_FILE = 0.8  # With the wrong friction, a robot still repeats its steps in the air.
OTHER_ENDINGS = 0.1  # Of the episodes.
EPISODES, EPISODE_STEPS = 16, 250
CHECK = "Check its model, its step's length, the order of its columns and the scale of its actions"


@dataclass(frozen=True)
class Replay:
    """`moves` is True if the data's steps repeat from their own states, which can thus be set.

    It is False where anything disagrees. `scale` is the multiple of the simulator's reward that the
    log is, if it is one. `note` says what was seen.
    """

    moves: bool | None
    scale: float | None
    note: str = field(default="", compare=False)


def replay(simulator: Simulator, data: Episodes, seed: int) -> Replay:
    found = _from_states(simulator, data, seed) if Stepper.can_set(simulator) else None
    if found is None or (found.moves is False and _is_touchy(simulator, data, seed)):
        found = _from_resets(simulator, data, seed)
    if found.moves is not False and (how := _other_endings(simulator, data)):
        return _disagreement(simulator, how, "Check `ends_outside` against the data's terminals")
    return found


def _users_robot(simulator: Simulator) -> Robot | None:
    """A robot whose observation and endings a user wrote down, and so may have wrong."""
    return None if simulator.is_built_in else simulator.robot


def _is_touchy(simulator: Simulator, data: Episodes, seed: int) -> bool:
    """Whether a task's own steps do not repeat either, as where rounding decides a contact."""
    if not _users_robot(simulator):
        return False
    again = _from_states(simulator, _as_recorded(simulator, data), seed)
    return again is not None and not again.moves


def _from_states(simulator: Simulator, data: Episodes, seed: int) -> Replay | None:
    if (rows := _telling_rows(simulator, data)) is None:
        return None
    again = Stepper(simulator, seed).branches(data.state[rows], data.action[rows, None])
    miss = np.abs(columns(again.next_state - data.next_state[rows])).mean(axis=1)
    move = np.abs(columns(data.next_state[rows] - data.state[rows].astype(float))).mean()
    same = miss <= (0 if data.discrete_states else 0.01 * move)
    share = float(same[:REPLAYED].mean())
    repeats = f"repeats {share:.0%} of {REPLAYED} steps, each taken again from its state"
    if share < (REPEATED_BY_TASK_FILE if _users_robot(simulator) else REPEATED):
        return _disagreement(simulator, f"it {repeats}", CHECK)
    note = f"{simulator.id} agrees with the data: it {repeats}."
    if again.logged is None or data.logged is None:
        return Replay(True, None, note)
    return Replay(True, _multiple(again.logged[same], data.logged[rows][same]), note)


def _from_resets(simulator: Simulator, data: Episodes, seed: int) -> Replay:
    first = first_steps.compare(simulator, data)
    follows = (
        f"given the actions of {first.tried} episodes, it follows the first {first_steps.STEPS} "
        f"steps of {first.followed}"
    )
    unset = "its state cannot be set from these observations"
    if first.tried < 2:
        note = (
            f"Whether {simulator.id} agrees with the data could not be checked: {unset}, and fewer "
            "than two episodes could be matched with its resets. It is trusted as it was given."
        )
    elif first.followed <= REPEATED * first.tried:
        return _disagreement(simulator, follows, CHECK)
    else:
        note = (
            f"{simulator.id} agrees with the data as far as could be checked: {follows}, within "
            f"the spread of its resets. Later steps were not replayed, since {unset}."
        )
    paid = simulator.has_reward and data.logged is not None
    return Replay(None, _alike(simulator, data, seed) if paid else None, note)


def _other_endings(simulator: Simulator, data: Episodes) -> str | None:
    """A task file's rule for ending was typed by hand, and every row can be held to it."""
    if not (robot := _users_robot(simulator)):
        return None
    outside, whole = robot.outside(data.next_state)
    # A last step that is not terminal may be one whose ending the file left open.
    late = int(np.count_nonzero(np.delete(outside, data.last_rows)))
    early = int(np.count_nonzero(data.done & ~outside)) if whole else 0
    if late + early <= OTHER_ENDINGS * max(data.count, 10):
        return None
    return (
        f"{late:,} steps go on where it would end the episode, and {early:,} end one where it "
        "would go on"
    )


def _disagreement(simulator: Simulator, how: str, advice: str) -> Replay:
    note = (
        f"{simulator.id} disagrees with the data: {how}. What the search finds in it cannot settle "
        f"the verdict. {advice}."
    )
    return Replay(False, None, note)


def _telling_rows(simulator: Simulator, data: Episodes) -> Array | None:
    """Steps from all over the data, then terminal ones and those whose log stands out."""
    size = np.abs(columns(data.state))
    if robot := _users_robot(simulator):
        size = size[:, np.isin(robot.sources, STATE)]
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


def _as_recorded(simulator: Simulator, data: Episodes) -> Episodes:
    """The data's actions from other starts, which stays nearer the data than random ones."""
    episodes = np.linspace(0, data.count - 1, EPISODES, dtype=int)

    def act(states: Array, numbers: Array, step: int) -> Array:
        chosen = episodes[numbers]
        return stored(data.action[data.bounds[chosen] + step % data.lengths[chosen]])

    return play(simulator, act, np.arange(EPISODES), EPISODE_STEPS)


def _alike(simulator: Simulator, data: Episodes, seed: int) -> float | None:
    """1 if a regression on the log predicts what the simulator pays, at endings too."""
    rolled = _as_recorded(simulator, data)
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
