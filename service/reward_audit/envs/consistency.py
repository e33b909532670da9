"""Whether a dataset came from a simulator: its moves, and its logged rewards."""

from dataclasses import dataclass, field

import numpy as np

from reward_audit.config import DynamicsSettings
from reward_audit.core.regression import regress
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, columns
from reward_audit.envs import first_steps
from reward_audit.envs.dynamics import stored
from reward_audit.envs.robots import STATE, Robot
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.stepper import Stepper

REPLAYED, STANDING_OUT, FEWEST = 400, 40, 20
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


def replay(
    simulator: Simulator, data: Episodes, seed: int, settings: DynamicsSettings | None = None
) -> Replay:
    """Take some of the data's steps again in the simulator, and say whether they repeat."""
    settings = settings or DynamicsSettings()
    found = _from_states(simulator, data, seed, settings) if Stepper.can_set(simulator) else None
    if found is None or (found.moves is False and _never_repeats(simulator, data, seed, settings)):
        found = _from_resets(simulator, data, seed, settings)
    if found.moves is False:
        return found
    if how := _other_endings(simulator, data, settings):
        return _disagreement(simulator, how, "Check `ends_outside` against the data's terminals")
    return found


def _users_robot(simulator: Simulator) -> Robot | None:
    """A robot whose observation and endings a user wrote down, and so may have wrong."""
    return None if simulator.is_built_in else simulator.robot


def _never_repeats(
    simulator: Simulator, data: Episodes, seed: int, settings: DynamicsSettings
) -> bool:
    """Whether a task's own steps do not repeat either, as where rounding decides a contact."""
    if not _users_robot(simulator):
        return False
    again = _from_states(simulator, _as_recorded(simulator, data), seed, settings)
    return again is not None and not again.moves


def _from_states(
    simulator: Simulator, data: Episodes, seed: int, settings: DynamicsSettings
) -> Replay | None:
    if (rows := _rows_to_replay(simulator, data)) is None:
        return None
    again = Stepper(simulator, seed).branches(data.state[rows], data.action[rows, None])
    miss = np.abs(columns(again.next_state - data.next_state[rows])).mean(axis=1)
    move = np.abs(columns(data.next_state[rows] - data.state[rows].astype(float))).mean()
    same = miss <= (0 if data.discrete_states else settings.rounding * move)
    share = float(same[:REPLAYED].mean())
    repeats = f"repeats {share:.0%} of {REPLAYED} steps, each taken again from its state"
    needed = (
        settings.min_repeated_by_task_file if _users_robot(simulator) else settings.min_repeated
    )
    if share < needed:
        return _disagreement(simulator, f"it {repeats}", CHECK)
    note = f"{simulator.id} agrees with the data: it {repeats}."
    if again.logged is None or data.logged is None:
        return Replay(True, None, note)
    return Replay(True, _multiple(again.logged[same], data.logged[rows][same], settings), note)


def _from_resets(
    simulator: Simulator, data: Episodes, seed: int, settings: DynamicsSettings
) -> Replay:
    first = first_steps.compare(simulator, data, settings)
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
    elif first.followed <= settings.min_repeated * first.tried:
        return _disagreement(simulator, follows, CHECK)
    else:
        note = (
            f"{simulator.id} agrees with the data as far as could be checked: {follows}, within "
            f"the spread of its resets. Later steps were not replayed, since {unset}."
        )
    has_rewards = simulator.has_reward and data.logged is not None
    return Replay(
        None, _regressed_scale(simulator, data, seed, settings) if has_rewards else None, note
    )


def _other_endings(simulator: Simulator, data: Episodes, settings: DynamicsSettings) -> str | None:
    """A task file's rule for ending was typed by hand, and every row can be held to it."""
    if not (robot := _users_robot(simulator)):
        return None
    outside, whole = robot.outside(data.next_state)
    # A last step that is not terminal may be one whose ending the file left open.
    late = int(np.count_nonzero(np.delete(outside, data.last_rows)))
    early = int(np.count_nonzero(data.done & ~outside)) if whole else 0
    if late + early <= settings.max_other_endings * max(data.count, 10):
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


def _rows_to_replay(simulator: Simulator, data: Episodes) -> Array | None:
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


def _multiple(own: Array, logged: Array, settings: DynamicsSettings) -> float | None:
    """The positive factor from the simulator's rewards to the logged ones, if there is one."""
    if not own.any() or not logged.any():
        return 1.0 if np.array_equal(own, logged) else None
    scale = float(own @ logged / (own @ own))
    usual = float(np.median(np.abs(logged))) + settings.rounding * rms(logged)
    # A large reward, such as a bonus at the goal, may be off by more than a usual one.
    miss = np.abs(scale * own - logged) / (usual + 0.1 * np.abs(logged))
    close = miss.mean() <= settings.mean_reward_error and miss.max() <= settings.worst_reward_error
    return scale if scale > 0 and close else None


def _as_recorded(simulator: Simulator, data: Episodes) -> Episodes:
    """The data's actions from other starts, which stays nearer the data than random ones."""
    episodes = np.linspace(0, data.count - 1, EPISODES, dtype=int)

    def act(states: Array, numbers: Array, step: int) -> Array:
        chosen = episodes[numbers]
        return stored(data.action[data.bounds[chosen] + step % data.lengths[chosen]])

    return rollout(simulator, act, np.arange(EPISODES), EPISODE_STEPS)


def _regressed_scale(
    simulator: Simulator, data: Episodes, seed: int, settings: DynamicsSettings
) -> float | None:
    """1 if a regression on the log predicts the simulator's reward, at endings too."""
    rolled = _as_recorded(simulator, data)
    assert data.logged is not None
    assert rolled.logged is not None
    if (fitted := regress(data, data.logged, seed)) is None:
        return None
    miss = np.abs(fitted(rolled) - rolled.logged)
    parts = [rows for rows in (~rolled.done, rolled.done & data.done.any()) if rows.any()]
    usual = np.abs(data.logged - np.median(data.logged))[~data.done | data.done.all()].mean()
    for rows in parts:
        allowed = settings.regressed_reward_error * (usual + np.abs(rolled.logged[rows]).mean())
        if not np.median(miss[rows]) <= allowed:
            return None
    return 1.0
