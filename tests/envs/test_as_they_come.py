"""Environments whose spaces, seeds and types are not the usual ones."""

from copy import deepcopy

import gymnasium as gym
import numpy as np
import onnx
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv

import reward_audit
from reward_audit.config import PPOSettings
from reward_audit.core.errors import InputError
from reward_audit.envs.dynamics import own_reward
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.spaces import Actions
from reward_audit.rl.controllers import Controllers
from reward_audit.rl.onnx_policy import OnnxPolicy
from reward_audit.rl.ppo import PPO

LINE = spaces.Box(-1, 1, (2,))
LARGEST = np.finfo(float).max


class Dice(gym.Env):
    """It observes samples of its space, takes only valid actions, and pays for each right part."""

    def __init__(self, seen=LINE, taken=LINE, right=0):
        self.observation_space, self.action_space, self.right = deepcopy(seen), taken, right

    def reset(self, *, seed=None, options=None):
        self.age = 0
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.age += 1
        paid = float(np.sum(action == self.right))
        return self.observation_space.sample(), paid, False, self.age == 10, {}


def at_random(simulator, reach=1):
    actions, rng = Actions(simulator.action_space), np.random.default_rng(0)
    return lambda states, *_: actions.of(rng.uniform(-reach, reach, (len(states), actions.width)))


@pytest.mark.parametrize(
    ("taken", "right"),
    [
        (spaces.MultiDiscrete([3, 4], start=[-1, 2]), [1, 3]),
        (spaces.MultiDiscrete([[2], [3]]), [[1], [1]]),
        (spaces.MultiBinary(3), [1, 0, 1]),
    ],
)
def test_several_choices_are_sampled_held_controlled_and_learned(taken, right):
    simulator, seeds = Simulator.of(lambda: Dice(taken=taken, right=right)), np.arange(4)
    data, actions = simulator.roll_out(300, 0), Actions(taken)
    simulator.require_match(data, "dataset")
    held = np.unique(actions.of(actions.held(99)), axis=0)
    np.testing.assert_array_equal(held, np.unique(data.action, axis=0))
    controllers = Controllers(simulator, data.state)
    stock = controllers.actor(controllers.stock(4, np.random.default_rng(0)))
    assert len(np.unique(rollout(simulator, stock, seeds).action, axis=0)) > 1
    learner = PPO(simulator, PPOSettings(num_steps=32), gamma=0)
    learner.train([own_reward], 4096)
    assert (learner.rollout(seeds)[0].action == right).all()


def test_a_policy_gives_its_choices_or_a_score_for_each():
    simulator = Simulator.of(lambda: Dice(taken=spaces.MultiDiscrete([2, 3])))

    def policy(*answer):
        model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 17]>
            policy (float[n, 2] state) => (float[n, {len(answer)}] action)
            <float[2, {len(answer)}] w = {{{", ".join(map(str, answer * 2))}}}>
            {{ action = MatMul(state, w) }}""")
        return OnnxPolicy(model, simulator)(np.float32([[1, 0]])).tolist()

    assert policy(1.0, 2.0) == policy(0.1, 0.2, -3.0, 0.0, 0.5) == [[1, 2]]
    with pytest.raises(InputError, match="which is no action"):
        policy(2.0, 2.0)


@pytest.mark.parametrize(
    "taken",
    [
        spaces.Box(-0.1, 0.3, (2,), np.float64),
        spaces.Box(-LARGEST, LARGEST, (2,), np.float64),
        spaces.Box(np.finfo("f4").min, np.finfo("f4").max, (2,)),
    ],
)
def test_actions_stay_finite_and_within_their_bounds(taken):
    simulator = Simulator.of(lambda: Dice(taken=taken))
    for found in (
        rollout(simulator, at_random(simulator, 9), np.arange(2)),
        simulator.roll_out(20, 0),
        simulator.roll_out(20, 0, lambda states: 9 * states, noise=1),
    ):
        assert np.abs(found.action).max() < 20
        assert all(taken.contains(action) for action in found.action.astype(taken.dtype))


@pytest.mark.parametrize(
    "seen",
    [
        spaces.MultiDiscrete([3, 5]),
        spaces.MultiBinary(4),
        spaces.Discrete(4, start=2),
        spaces.Box(0, 9, (2, 3), np.int32),
        spaces.Box(0, 255, (8, 8, 3), np.uint8),
    ],
)
def test_observations_of_integers_match_their_own_recorded_data(seen):
    env, rows = Dice(seen), []
    for seed in range(8):
        state = env.reset(seed=seed)[0]
        for _ in range(10):
            rows.append((state, action := LINE.sample(), *env.step(action)[:4]))
            state = rows[-1][2]
    names = "observations", "actions", "next_observations", "rewards", "terminals", "timeouts"
    data = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    simulator = Simulator.of(lambda: Dice(seen))
    rolled = rollout(simulator, at_random(simulator), np.arange(8))
    np.testing.assert_array_equal(rolled.state.ravel(), data["observations"].ravel())
    audit = reward_audit.audit(
        lambda action: action[:, 0], data, env=lambda: Dice(seen), steps=["checks"], search=False
    )
    assert any("Dice" in note and "disagrees" not in note for note in audit.notes)


def test_a_part_that_cannot_be_numbers_is_dropped_with_a_note():
    seen = spaces.Dict(direction=spaces.Discrete(3), mission=spaces.Text(9), place=LINE)
    simulator = Simulator.of(lambda: Dice(seen))
    assert simulator.labels[0] == [*(f"direction[{k}]" for k in range(3)), "place[0]", "place[1]"]
    assert simulator.roll_out(10, 0).state.shape == (10, 5)
    assert ["`mission`" in note for note in simulator.notes] == [True]
    with pytest.raises(InputError, match="must hold arrays of numbers; these are a Text"):
        Simulator.of(lambda: Dice(spaces.Text(9)))


class Forgetful(Dice):
    def reset(self, *, seed=None, options=None):
        return super().reset()


@pytest.mark.parametrize(
    ("make_env", "obeys"),
    [
        (Dice, True),
        (lambda: SyncVectorEnv([Dice] * 2), True),
        (Forgetful, False),
        (lambda: gym.make_vec("CartPole-v1", 2), False),  # One seed serves all its lanes.
    ],
)
def test_an_ignored_seed_is_noticed(make_env, obeys):
    assert Simulator.of(make_env).obeys_seed is obeys


class NoSeed(Dice):
    def reset(self):
        return LINE.sample()


class NoInfo(Dice):
    def reset(self, **_):
        return LINE.sample()


class FourValues(Dice):
    def step(self, action):
        return LINE.sample(), 0.0, False, {}


@pytest.mark.parametrize(
    "make_env", [NoSeed, NoInfo, FourValues, type("Env", (), {"__module__": "gym.core"})]
)
def test_the_old_gym_api_is_refused(make_env):
    with pytest.raises(InputError, match="The old Gym API cannot be audited"):
        Simulator.of(make_env).roll_out(5, 0)


class TwoObjectives(gym.vector.VectorRewardWrapper):
    def rewards(self, rewards):
        return np.column_stack([rewards, -rewards])


@pytest.mark.parametrize(
    "make_env",
    [
        lambda: gym.wrappers.TransformReward(Dice(), lambda paid: np.array([paid, -paid])),
        lambda: TwoObjectives(SyncVectorEnv([Dice] * 3)),
    ],
)
def test_a_reward_of_several_objectives_is_refused(make_env):
    with pytest.raises(InputError, match="Its reward is 2 numbers a step"):
        Simulator.of(make_env).roll_out(5, 0)


def test_a_place_in_a_tuple_is_no_label_by_itself():
    seen = spaces.Tuple([spaces.Dict(goal=LINE), spaces.Box(0, 1, (1,))])
    assert Simulator.of(lambda: Dice(seen)).labels[0] == ["0/goal[0]", "0/goal[1]", "obs[2]"]


class Torchy(gym.vector.VectorWrapper):
    """It gives and takes tensors, as environments on a GPU do."""

    def reset(self, **how):
        return torch.tensor(self.env.reset(**how)[0]), {}

    def step(self, actions):
        seen, reward, *flags, _ = self.env.step(actions.numpy())
        paid = torch.tensor(reward, dtype=torch.bfloat16, requires_grad=True)
        return torch.tensor(seen), paid, *map(torch.tensor, flags), {"paid": paid}


def test_tensors_are_taken_as_they_come():
    def lanes():
        return gym.make_vec("CartPole-v1", 3)

    plain, torchy = Simulator.of(lanes), Simulator.of(lambda: Torchy(lanes()))
    found = torchy.recording_info(["paid"]).roll_out(90, 0)
    np.testing.assert_array_equal(found.path, plain.roll_out(90, 0).path)
    assert (found.info["paid"] == 1).all()


@pytest.mark.parametrize(("lanes", "expected"), [(0, 32), (8, 1), (64, 1)])
def test_an_environment_is_made_once_and_all_its_lanes_are_used(lanes, expected):
    made = []

    def make():
        made.append(gym.make_vec("CartPole-v1", lanes) if lanes else gym.make("CartPole-v1"))
        return made[-1]

    simulator, used = Simulator.of(make), []
    learner = PPO(simulator, PPOSettings(num_steps=32, update_epochs=1), seeds=[0, 1])
    for _ in range(2):
        simulator.roll_out(50, 0)
        learner.train([own_reward] * 2, 512)
        rollout(
            simulator, lambda s, *_: used.append(len(s)) or np.zeros(len(s), int), np.arange(70)
        )
    assert (len(made), max(used)) == (expected, lanes or 32)
    assert 2 * learner._settings.num_envs == (lanes or 32)
