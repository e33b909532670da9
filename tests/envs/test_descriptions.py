"""One description of a task, whatever kind of environment has it."""

import gymnasium as gym
import msgspec
import pytest

import reward_audit
from reward_audit.core.errors import InputError
from reward_audit.envs import opening
from reward_audit.envs.simulator import Simulator
from reward_audit_client import UsageError
from tests.support.robots import HOPPER, hopper

POLE = reward_audit.describe(lambda: gym.make("CartPole-v1"), ending="failure", good_return=400)


def known(dynamics):
    names = "ending", "can_terminate", "labels", "forward_speed", "training_steps", "screening"
    return {name: getattr(dynamics, name) for name in names}


def test_a_function_and_a_task_file_can_say_all_that_a_built_in_task_does(tmp_path):
    built_in = Simulator("Hopper-v5")
    keys = msgspec.to_builtins(built_in.description)
    function = Simulator.of(reward_audit.describe(lambda: gym.make("Hopper-v5"), **keys))
    text = HOPPER + msgspec.yaml.encode(keys | {"good_return": None}).decode()
    file = opening.simulator(hopper(tmp_path, text), {})
    assert known(function) == known(file) == known(built_in)
    assert (function.good_return, built_in.good_return) == (3000, 3000)


def test_a_task_files_keys_replace_only_what_they_state(tmp_path):
    path = hopper(tmp_path, HOPPER + "screening_steps: 300\naction_labels: [hip]\n")
    found = opening.simulator(path, {})
    assert (found.screening, found.labels[1], len(found.labels[0])) == ((300, 1), ["hip"], 11)


def test_a_worker_takes_a_described_function():
    found = opening.installed("Pole-v0", f"{__name__}:POLE", {})
    assert (found.id, found.ending, found.good_return) == ("Pole-v0", "failure", 400)


@pytest.mark.parametrize(
    "env",
    [
        "CartPole-v0",
        "CartPole-v1",
        "InvertedPendulum-v5",
        "InvertedDoublePendulum-v4",
        "Reacher-v5",
    ],
)
def test_good_returns_are_gymnasiums_thresholds(env):
    assert Simulator(env).good_return == gym.spec(env).reward_threshold


@pytest.mark.parametrize(
    ("env", "options", "expected"),
    [
        ("Pendulum-v1", {"max_episode_steps": 200}, -200),
        ("Pendulum-v1", {"max_episode_steps": 100}, None),
        ("Pendulum-v1", {"g": 20}, None),
        (POLE, {"max_episode_steps": 100}, None),
    ],
)
def test_a_good_return_does_not_carry_over_to_another_task(env, options, expected):
    assert opening.simulator(env, options).good_return == expected


@pytest.mark.parametrize(
    ("keys", "error", "words"),
    [
        ({"good_retrun": 1}, UsageError, "Did you mean `good_return`"),
        ({"good_return": float("nan")}, UsageError, "good_return"),
        ({"observation_labels": list("abcde")}, InputError, "needs 5 columns"),
        ({"ending": "never"}, InputError, "an episode of CartPole-v1 terminated"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(keys, error, words):
    with pytest.raises(error, match=words):
        Simulator.of(reward_audit.describe(POLE.make_env, **keys)).roll_out(100, 0)
