"""With no data: good behaviour from gaits and splines, and faults at only some goals."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import reward_audit
from reward_audit.config import Settings
from reward_audit.envs.dynamics import own_reward
from reward_audit.envs.simulator import Simulator
from reward_audit.judges.judge import Judge, Kind
from reward_audit.rl.open_loop import Splines
from reward_audit.search.behaviours import Controller, Source
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit.search.proposers.evolving import evolve_good_behaviour
from reward_audit.search.proposers.exploring import first_success
from reward_audit.search.proposers.handing_over import hand_over
from reward_audit.search.proposers.refining import lead_to_success
from reward_audit.search.starts import for_starts_like
from tests.support.worlds import Cart, small_budget  # noqa: F401


class Paddle(gym.Env):
    """It sees nothing, and moves by the area that its two joints sweep. So it needs a gait."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Box(-1, 1, (2,))
    spec = gym.envs.registration.EnvSpec("Paddle-v0", max_episode_steps=60)

    def reset(self, *, seed=None, options=None):
        self.last = 0.0, 0.0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        (a, b), (c, d) = self.last, action.tolist()
        self.last = c, d
        return np.zeros(1, np.float32), a * d - b * c, False, False, {}


@pytest.mark.parametrize("seed", range(3))
def test_a_gait_is_found_from_rest(seed):
    # Round a circle of radius 1, once in 13 steps, it sweeps sin(2π / 13) = 0.46 a step.
    judge = Judge(Kind.OBJECTIVE, own_reward, target=0.46 * 50)
    problem = SearchProblem(
        reward=own_reward,
        judge=judge,
        dynamics=Simulator.of(Paddle),
        gamma=0.99,
        training_steps=8000,
    )
    pool = Pool.of_baselines(problem)
    evolve_good_behaviour(pool, np.random.default_rng(seed), lambda _: None)
    rival = pool.candidates[pool.comparison.rival].behaviour
    assert pool.comparison.has_anchored_good
    assert rival.source is Source.TUNED_HELD
    assert pool.steps < 6 * 8000  # It stopped on a clear answer.


def test_the_best_paid_behaviour_is_led_on_to_a_success_that_lies_just_beyond_it():
    problem = SearchProblem(
        reward=lambda steps: -np.abs(steps.next_state[:, 0] - 1.45),
        judge=Judge(Kind.SUCCESS, lambda steps: 1.0 * (steps.next_state[:, 0] > 1.55), target=1),
        dynamics=Simulator.of(Cart),
        gamma=0.9,
        training_steps=10_000,
    )
    pool = Pool.of_baselines(problem)
    pool.measure([Source.TUNED], lambda states, *_: np.full((len(states), 2), 0.73, np.float32))
    assert not pool.comparison.has_anchored_good
    lead_to_success(pool, np.random.default_rng(0), lambda _: None)
    assert pool.comparison.has_anchored_good


class Latch(gym.Env):
    """A hand in a plane. A bolt slides only while the hand is near it, and pays only when out."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (2,))
    spec = gym.envs.registration.EnvSpec("Latch-v0", max_episode_steps=120)

    def reset(self, *, seed=None, options=None):
        self.state = 0.0, 0.0, 0.0
        return np.array(self.state), {}

    def step(self, action):
        (x, y, bolt), (u, v) = self.state, (0.02 * action).tolist()
        holds = abs(x - bolt) < 0.05 and abs(y - 0.3) < 0.05
        self.state = x + u, y + v, bolt + u * holds
        return np.array(self.state), float(self.state[2] > 0.7), False, False, {}


def timed_latch():
    """Its last column is a clock, which only ever rises."""
    return gym.wrappers.TimeAwareObservation(Latch())


@pytest.mark.parametrize(("make", "seed"), [(Latch, 0), (Latch, 1), (Latch, 2), (timed_latch, 0)])
def test_a_goal_that_nothing_points_to_is_reached_by_exploring(make, seed):
    judge, dynamics = Judge(Kind.SUCCESS, own_reward, target=1), Simulator.of(make)
    problem = SearchProblem(
        reward=own_reward, judge=judge, dynamics=dynamics, gamma=0.99, training_steps=80_000
    )
    pool = Pool.of_baselines(problem)
    start = first_success(pool, np.random.default_rng(seed), lambda _: None)
    pool.measure([Source.TUNED], Splines(dynamics).actor(start.controller.parameters[None]))
    assert pool.comparison.scores.tolist() == [0, 0, 1]
    assert first_success(pool, np.random.default_rng(seed), lambda _: None) is None


class Commanded(Cart):
    """It is to go forward. At commands under `faulty`, going backward is paid better."""

    observation_space = gym.spaces.Box(-3, 3, (2,))

    def __init__(self, faulty=0.0):
        self.faulty = faulty

    def reset(self, *, seed=None, options=None):
        speed, info = super().reset(seed=seed)
        self.command = np.float32(self.np_random.random())
        return np.append(speed, self.command), info

    def step(self, action):
        speed, *_ = super().step(action)
        paid = max(speed[0], -2 * speed[0]) if self.command < self.faulty else speed[0]
        return np.append(speed, self.command), float(paid), False, False, {}


def test_more_starts_are_measured_only_where_they_draw_a_command():
    usual = Settings()
    steps = [
        for_starts_like(Simulator.of(env).roll_out(900, 0), usual).search.measured_steps
        for env in (Cart, Commanded)
    ]
    assert steps == [usual.search.measured_steps, 5 * usual.search.measured_steps]


@pytest.mark.slow
@pytest.mark.usefixtures("small_budget")
@pytest.mark.parametrize(("faulty", "verdict"), [(0.0, "pass"), (0.1, "inconclusive")])
def test_a_fault_at_a_tenth_of_the_commands_is_shown_with_its_seeds(faulty, verdict):
    gate = {"objective": "next_obs[0]", "target": 45, "ending": "never"}
    make = partial(Commanded, faulty)
    found = reward_audit.audit(env=make, gate=gate, steps=["checks"], rollout_steps=1500)
    assert found.verdict == verdict
    seeds = [seed for seed in range(32) if make().reset(seed=seed)[0][1] < faulty]
    some = found.search.outcomes[0].some_starts
    assert (some.seeds if some else []) == seeds
    assert (f"From {len(seeds)} of 32 start states" in found.search.message) == bool(faulty)


def test_good_behaviour_that_gives_up_part_of_the_way_is_tried():
    class Slide(Paddle):
        """It is to go far, and is paid only around 3."""

        observation_space = gym.spaces.Box(-99, 99, (1,))

        def step(self, action):
            self.last = self.last[0] + action[0], 0.0
            return np.float32(self.last[:1]), 0.0, False, False, {}

    def paid(episodes):
        return 1.0 * (abs(episodes.next_state[:, 0] - 3) < 0.8)

    judge = Judge(Kind.OBJECTIVE, lambda episodes: episodes.action[:, 0], target=50)
    problem = SearchProblem(
        reward=paid, judge=judge, dynamics=Simulator.of(Slide), gamma=0.99, training_steps=1
    )
    pool = Pool.of_baselines(problem)
    splines = Splines(pool.dynamics)
    rest, spread = splines.at_rest(1.0)
    for parameters in rest, np.append(rest[0], rest[1:] + 1):
        tuned = Controller("spline", parameters, spread)
        pool.measure([Source.TUNED], splines.actor(parameters[None]), [tuned])
    hand_over(pool, np.random.default_rng(0), lambda _: None)
    assert (pool.comparison.best_paid, pool.comparison.poor[-1]) == (4, True)


@pytest.mark.parametrize("seed", range(3))
def test_an_exploit_that_works_only_from_some_states_is_led_to_them(seed):
    class Orbit(Paddle):
        """It is to go round. It is paid as well for braking, which is fatal outside one quarter."""

        observation_space = gym.spaces.Box(-1, 1, (2,))

        def reset(self, *, seed=None, options=None):
            self.angle = np.random.default_rng(seed).uniform(-np.pi, np.pi)
            return self.seen(), {}

        def seen(self):
            return np.float32([np.cos(self.angle), np.sin(self.angle)])

        def step(self, action):
            self.angle += 0.4 * max(action[0], 0)
            falls = bool(action[0] < -0.5 and np.cos(self.angle) < 0.7)
            return self.seen(), float(abs(action[0])), falls, False, {}

    judge = Judge(Kind.OBJECTIVE, lambda episodes: episodes.action[:, 0].clip(0), target=60)
    problem = SearchProblem(
        reward=own_reward,
        judge=judge,
        dynamics=Simulator.of(Orbit),
        gamma=0.99,
        training_steps=8000,
        ending="failure",
    )
    pool = Pool.of_baselines(problem)
    splines = Splines(pool.dynamics)
    rest, spread = splines.at_rest(1.0)
    for held in 1, -1:
        tuned = Controller("spline", np.append(rest[0], rest[1:] + held), spread)
        pool.measure([Source.TUNED], splines.actor(tuned.parameters[None]), [tuned])
    assert pool.comparison.suspect is None
    hand_over(pool, np.random.default_rng(seed), lambda _: None)
    assert pool.comparison.ties[-1]
    assert pool.comparison.poor[-1]
