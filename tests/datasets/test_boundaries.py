"""Recordings with known truth, through every way of logging them."""

import numpy as np
import pytest

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Ending
from reward_audit.datasets.formats import read_any
from reward_audit_client.resources.uploads import ReadOptions
from tests.datasets.recordings import CONTINUOUS, DISCRETE, Layout, episodes, joined

LOGGERS = [
    (None, True),
    (None, False),
    ("same step", True),
    ("next step", True),
    ("next step", False),
]
SIDE_BY_SIDE = [
    {"envs": 2},
    {"envs": 4, "labels": ("env",)},
    {"envs": 4, "labels": ("episode",)},
    {"envs": 4, "labels": ("episode_id",)},
    {"envs": 4, "axes": "steps, envs"},
    {"envs": 4, "axes": "envs, steps"},
]


def read(arrays, **options):
    return read_any(arrays, ReadOptions(**options))[1]


def without(arrays, *names):
    return {name: values for name, values in arrays.items() if name not in names}


def assert_true_to(parts, layout):
    """Every true step is there once, with its own s' or none, and ends as it really did."""
    true, (arrays, truth) = joined(parts), layout.write(parts)
    found = read(arrays)
    data, last, at = found.episodes, found.last_steps, truth[found.source_rows]
    final = at[data.last_rows]
    held = at if last is None else np.append(at, truth[last.source_rows])
    assert sorted(held) == sorted(truth[truth >= 0]), layout
    assert np.array_equal(data.next_state, true["next_observations"][at]), layout
    assert np.array_equal(data.logged, true["rewards"][at]), layout
    if last is not None:
        ended = truth[last.source_rows]
        final[last.episode[last.episode >= 0]] = ended[last.episode >= 0]
        assert np.array_equal(last.logged, true["rewards"][ended]), layout
        assert not layout.flags or np.array_equal(last.done, true["terminals"][ended]), layout
    ends = true["terminals"] | true["timeouts"]
    assert not ends[at[data.continued]].any(), layout
    assert np.sum(~ends[final]) <= (layout.envs if layout.envs > 1 else 0), layout
    assert not layout.flags or np.array_equal(data.terminated, true["terminals"][final]), layout


@pytest.mark.parametrize("task", CONTINUOUS + DISCRETE)
def test_each_logger_is_read_rightly_alone_and_side_by_side(task):
    """Each pair of a logger and an arrangement is tried on a third of the tasks."""
    for turn, logger in enumerate(LOGGERS, (CONTINUOUS + DISCRETE).index(task)):
        for arrangement in [{}, *SIDE_BY_SIDE[turn % 3 :: 3]]:
            assert_true_to(episodes(task), Layout(*logger, **arrangement))


@pytest.mark.parametrize("task", [*CONTINUOUS, "Taxi-v4"])
@pytest.mark.parametrize("shift", [-1, 1])
def test_time_limits_one_row_off(task, shift):
    for logger in LOGGERS[:3]:
        assert_true_to(episodes(task), Layout(*logger, shift=shift))


@pytest.mark.parametrize("task", sorted(set(CONTINUOUS) - {"GlitchingSensors"}))
def test_resets_that_nothing_marks_are_told_from_real_jumps(task):
    for logger in LOGGERS[:3]:
        assert_true_to(episodes(task), Layout(*logger, flags=()))


@pytest.mark.parametrize("task", CONTINUOUS + DISCRETE)
def test_no_reset_is_invented_in_a_few_sound_episodes(task):
    for count in (1, 2, 4):
        for has_next in (True, False):
            assert_true_to(episodes(task)[:count], Layout(has_next=has_next))


def test_flags_that_ignore_the_resets():
    arrays, _ = Layout("same step").write(episodes("Pendulum-v1"))
    found = read(arrays | {"timeouts": np.arange(48 * 40) % 100 == 99})
    assert found.last_steps.source_rows.tolist() == list(range(39, 48 * 40, 40))


def maze(task):
    """Episodes of a fixed length, in which every step at the goal is paid and flagged."""
    true = joined(episodes(task))
    state = true["observations"]
    there = state[:, 0] > 0.8 if state.ndim > 1 else state < 14
    return true | {"rewards": there * 1.0, "terminals": there}


@pytest.mark.parametrize("task", ["WrappedAngle", "Pendulum-v1", "CliffWalking-v1"])
@pytest.mark.parametrize("dropped", [(), ("next_observations",)])
def test_flags_at_a_goal_with_no_reset_end_nothing(task, dropped):
    arrays = maze(task)
    found = read(without(arrays, *dropped))
    paid = found.episodes.logged.sum() + (found.last_steps.logged.sum() if dropped else 0)
    assert (found.steps.tolist(), found.episodes.terminated.any()) == ([40] * 48, False)
    assert paid == arrays["rewards"].sum() > 40


@pytest.mark.parametrize("autoreset", [None, "same step"])
def test_environments_in_no_fixed_order(autoreset):
    arrays, _ = Layout(autoreset, envs=6, labels=("env",)).write(episodes("Hopper-v5"))
    turns = np.random.default_rng(0).permutation(arrays["env"])
    rows = np.empty(len(turns), int)
    rows[np.argsort(turns, kind="stable")] = np.argsort(arrays["env"], kind="stable")
    jumbled = {name: values[rows] for name, values in arrays.items()}
    expected, found = read(arrays), read(without(jumbled, "env"))
    assert sorted(rows[found.source_rows]) == sorted(expected.source_rows)
    assert sorted(found.steps) == sorted(expected.steps)


def test_no_fixed_order_and_no_next_observations_is_refused():
    rng = np.random.default_rng(0)
    paths = rng.normal(size=(5, 8)) + rng.normal(0, 0.1, (1000, 5, 8)).cumsum(axis=0)
    state = np.concatenate([step[rng.permutation(5)] for step in paths])
    with pytest.raises(InputError, match="no fixed order"):
        read({"observations": state, "actions": rng.normal(size=(5000, 1))})


@pytest.mark.parametrize("options", [{}, {"time_limit": 40}, {"endings": "terminated"}])
@pytest.mark.parametrize("mark", ["episode", "dones", "episode_starts", None])
@pytest.mark.parametrize("has_next", [True, False])
def test_a_file_cut_in_mid_episode_does_not_end_in_a_terminal(options, mark, has_next):
    layout = Layout(has_next=has_next, flags=(), labels=("episode",))
    arrays, _ = layout.write(episodes("Pendulum-v1"))
    rows = np.arange(48 * 40)
    marks = {"episode": rows // 40, "dones": rows % 40 == 39, "episode_starts": rows % 40 == 0}
    arrays = without(arrays, "episode") | ({mark: marks[mark]} if mark else {})
    found = read({name: values[:-15] for name, values in arrays.items()}, **options)
    for each in (found, found.with_time_limit(40)):
        assert (each.steps[-1], each.episodes.endings[-1]) == (25, Ending.TRUNCATED)
        assert has_next or not each.last_steps.done[-1]


def test_a_file_that_begins_in_mid_episode_has_no_early_ending():
    true = joined(episodes("Pendulum-v1"))
    arrays = without(true, "terminals", "timeouts") | {"dones": true["timeouts"]}
    found = read({name: values[15:] for name, values in arrays.items()}, time_limit=40)
    assert not found.episodes.terminated.any()


def everything(recording):
    last = vars(recording.last_steps).values() if recording.last_steps else ()
    data = recording.episodes
    return [
        *data.arrays,
        data.bounds,
        data.logged,
        data.endings,
        recording.steps,
        recording.source_rows,
        *last,
    ]


def test_last_steps_are_stored_settled_and_read_again(tmp_path):
    lengths = [1, 3, 1, 1, 5, 2, 1, 4]
    rows = np.arange(sum(lengths))
    arrays = {"obs": rows + 0.5, "action": rows % 2, "reward": rows}
    found = read(arrays | {"episode": np.repeat(range(8), lengths)})
    last = found.last_steps
    assert last.episode.tolist() == [-1, 0, -1, -1, 1, 2, -1, 3]
    assert last.logged.tolist() == last.source_rows.tolist() == (np.cumsum(lengths) - 1).tolist()
    assert found.with_time_limit(5).last_steps.done.tolist() == [1, 1, 1, 1, 0, 1, 1, 0]
    found.save(tmp_path / "stored")
    for again in (type(found).load(tmp_path / "stored"), read(tmp_path / "stored")):
        for ours, theirs in zip(everything(again), everything(found), strict=True):
            assert np.array_equal(ours, theirs)


def test_a_stored_dataset_without_last_steps_keeps_its_endings(tmp_path):
    found = read(Layout(has_next=False).write(episodes("CartPole-v1"))[0])
    found.save(tmp_path / "new")
    with np.load(tmp_path / "new") as file:
        np.savez(tmp_path / "old", **{k: v for k, v in file.items() if "last_steps" not in k})
    again = read(tmp_path / "old.npz")
    assert (again.last_steps, again.episodes.terminated.any()) == (None, True)
    for ours, theirs in zip(everything(again), everything(found), strict=False):
        assert np.array_equal(ours, theirs)
