import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from reward_audit.config import PPOSettings
from reward_audit.core.errors import InputError
from reward_audit.envs import registry, robots
from reward_audit.envs.registry import END_UNHEALTHY, HIDE_POSITION, SHOW_CONTACTS
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.spaces import Actions
from reward_audit.rl.experience import Collector

SEEDS = np.array([5, 11, 5, 2])
CASES = [(env, {}) for env, task in registry.ENVIRONMENTS.items() if task.batched] + [
    ("Hopper-v5", {HIDE_POSITION: False, END_UNHEALTHY: False}),
    ("Walker2d-v4", {END_UNHEALTHY: False}),
    ("HalfCheetah-v5", {HIDE_POSITION: False}),
    ("Ant-v5", {SHOW_CONTACTS: False, HIDE_POSITION: False}),
    ("Ant-v4", {registry.USE_CONTACTS: True}),
    ("Pendulum-v1", {"g": 3.5}),
    ("CartPole-v1", {}),
    ("FrozenLake-v1", {}),
    ("Reacher-v5", {}),
]


def wild(simulator):
    """Random actions, but a car pushes the way that it goes, so as to reach its goal."""
    actions, rng = Actions(simulator.action_space), np.random.default_rng(0)

    def act(states, episodes, time):
        normalised = rng.uniform(-1.5, 1.5, (len(states), actions.width))
        if simulator.task.startswith("MountainCar"):
            normalised += 2 * np.sign(states[:, 1:]) * np.linspace(1, -1, actions.width)[::-1]
        return actions.of(normalised)

    return act


def assert_replays(env, played, seeds, observe=lambda seen: seen):
    for number, seed in enumerate(seeds):
        episode = played.select([number])
        first = observe(env.reset(seed=int(seed))[0])
        steps = [env.step(a if a.ndim else int(a)) for a in episode.action]
        seen, rewards, done, _, _ = zip(*steps, strict=True)
        path = np.array([first, *map(observe, seen)], played.state.dtype)
        np.testing.assert_array_equal(episode.path, path)
        np.testing.assert_array_equal(episode.done, done)
        np.testing.assert_allclose(episode.logged, rewards, atol=1e-6)


@pytest.mark.parametrize(("env", "options"), CASES)
def test_a_batch_gives_what_gymnasium_gives_step_for_step(env, options):
    simulator = Simulator(env, options)
    played = rollout(simulator, wild(simulator), SEEDS, 200)
    assert_replays(simulator.make(), played, SEEDS)
    assert played.done.any() == simulator.can_terminate


def test_an_environment_that_is_used_again_remembers_nothing(monkeypatch):
    monkeypatch.setattr(Simulator, "max_batch", 2)
    simulator = Simulator("Ant-v5")
    assert_replays(simulator.make(), rollout(simulator, wild(simulator), SEEDS, 30), SEEDS)


def test_the_number_of_threads_changes_nothing(monkeypatch):
    simulator = Simulator("Walker2d-v5")
    found = []
    for threads in (1, 3):
        monkeypatch.setattr(robots.runtime, "threads", lambda threads=threads: threads)
        found.append(rollout(simulator, wild(simulator), np.arange(12)).next_state)
    np.testing.assert_array_equal(*found)


def test_no_more_cores_are_used_than_were_allowed(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert robots.runtime.threads() == 1


def test_mujoco_writes_nothing_to_the_terminal_or_the_folder(tmp_path):
    program = "from reward_audit.envs.simulator import Simulator as S\n"
    program += "S('HalfCheetah-v5').roll_out(1, 0, lambda s: s[:, :6] * float('nan'))"
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (ran.returncode, ran.stdout, ran.stderr, list(tmp_path.iterdir())) == (0, b"", b"", [])


def cart_with_a_dict():
    box = gym.spaces.Box(-np.inf, np.inf, (2,))
    space = gym.spaces.Dict(pole=box, cart=box)
    env = gym.make("CartPole-v1", max_episode_steps=25)
    return gym.wrappers.TransformObservation(env, lambda o: {"pole": o[2:], "cart": o[:2]}, space)


OWN = {"single": cart_with_a_dict} | {
    mode.value: lambda mode=mode: SyncVectorEnv([cart_with_a_dict] * 3, autoreset_mode=mode)
    for mode in AutoresetMode
}


@pytest.mark.parametrize("make_env", OWN.values(), ids=OWN)
def test_a_users_environment_is_flattened_and_replays(make_env):
    simulator, env = Simulator.of(make_env), cart_with_a_dict()
    assert (simulator.time_limit, simulator.can_terminate, simulator.ending) == (25, None, None)
    seeds = np.arange(40)
    played = rollout(simulator, wild(simulator), seeds)
    assert_replays(env, played, seeds, lambda o: gym.spaces.flatten(env.observation_space, o))
    simulator.require_match(simulator.roll_out(50, 0), "rollouts")


@pytest.mark.parametrize("make_env", [*OWN.values(), lambda: gym.make_vec("CartPole-v1", 5)])
def test_experience_holds_no_row_that_spans_a_reset(make_env):
    simulator, rng = Simulator.of(make_env), np.random.default_rng(0)
    collector = Collector(simulator, [rng], PPOSettings())
    for _ in range(2):
        found = collector.collect(lambda s, _: (s, rng.integers(2, size=len(s)))).episodes(0)
        # Both positions move by their velocities, over the 0.02 s of a step.
        moved = (found.next_state - found.state)[:, ::2]
        np.testing.assert_allclose(moved, 0.02 * found.state[:, 1::2], atol=1e-6)
        assert found.done.sum() > 20


@pytest.mark.parametrize(
    ("make_env", "words"),
    [
        (lambda: "Hopper-v5", "returned a str"),
        (lambda env=gym.make("Pendulum-v1"): env, "the same one twice"),  # noqa: B008
        (
            lambda: gym.wrappers.TransformAction(cart_with_a_dict(), len, gym.spaces.Text(2)),
            "Actions must be",
        ),
    ],
)
def test_what_cannot_be_a_simulator_is_refused(make_env, words):
    with pytest.raises(InputError, match=words):
        Simulator.of(make_env).batch(2)
