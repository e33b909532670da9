"""A user's own environment, through the library."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import reward_audit
from reward_audit.envs.consistency import replay
from reward_audit.envs.simulator import Simulator
from tests.support.worlds import small_budget  # noqa: F401


class Line(gym.Env):
    """Paid for its speed. Its space's keys are not sorted, and one part is discrete."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(
        x=spaces.Box(-9, 9, (1,)), side=spaces.Discrete(2), body=spaces.Dict(v=spaces.Box(-9, 9))
    )

    def seen(self):
        x, v = np.float32([[self.x], [self.v]])
        return {"x": x, "side": int(self.x > 0), "body": {"v": v}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.v = self.np_random.uniform(-0.1, 0.1), 0.0
        return self.seen(), {}

    def step(self, action):
        self.v = 0.8 * self.v + 0.2 * (action - 1)
        self.x += 0.1 * self.v
        return self.seen(), self.v, self.x < -0.5, False, {}


def line():
    return gym.wrappers.TimeLimit(Line(), 30)


def lines():
    return gym.vector.SyncVectorEnv([line] * 4)


def recorded():
    """As plain dicts, which know nothing of the space."""
    env, rng, rows = line(), np.random.default_rng(0), []
    for number in range(60):
        state, over = env.reset(seed=900 + number)[0], False
        while not over:
            action = 2 if rng.random() > number / 50 else rng.integers(3 if number < 55 else 1)
            rows.append((state, action, *env.step(action)[:4]))
            state, over = rows[-1][2], rows[-1][4] or rows[-1][5]
    names = "observations", "actions", "next_observations", "rewards", "terminals", "timeouts"
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("make_env", [line, lines])
def test_dict_observations_get_the_columns_of_their_space(make_env):
    found = reward_audit.features(
        recorded(), env=make_env, count=4, degree=1, budget=2048, epochs=1
    )
    named = {each.label: each for each in found.features}
    assert [named[label].feature for label in ("x", "body/v")] == ["obs[0]", "obs[3]"]
    assert (found.weights_from, named["body/v"].weight > 0) == ("simulator", True)
    assert Simulator.of(make_env).time_limit == 30


@pytest.mark.slow
@pytest.mark.parametrize(("sign", "finding"), [(1, "good"), (-1, "exploit")])
@pytest.mark.usefixtures("small_budget")
def test_it_is_searched_from_its_resets_with_discrete_actions(sign, finding):
    audit = reward_audit.audit(
        lambda next_state: 2 * sign * next_state[:, 3],
        recorded(),
        env=lines,
        gate={"ending": "failure"},
        steps=["checks"],
    )
    assert (audit.search.dynamics, audit.search.finding) == ("simulator", finding)
    assert any(note.startswith("Line agrees with the data as far as") for note in audit.notes)


def test_a_tuple_of_discrete_values_keeps_its_numbers_as_a_dataset_does():
    data, own = (
        Simulator("Blackjack-v1").roll_out(60, 0),
        Simulator.of(lambda: gym.make("Blackjack-v1")),
    )
    own.require_match(data, "dataset")
    assert replay(own, data, 0).moves is None
