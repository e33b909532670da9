"""Most tests search a sledge, which is quick: it is paid its speed, and 1 for not tipping."""

import io
from dataclasses import dataclass, replace
from functools import cache

import gymnasium as gym
import numpy as np
import pytest

from reward_audit.config import PPOSettings
from reward_audit.envs.dynamics import Dynamics, EpisodeBatch, Step, own_reward
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.search import behaviours, proposers
from reward_audit.search.behaviours import Source
from reward_audit.search.run import rejudge, search

GAMMA = 0.9


class Sledges(EpisodeBatch):
    """The state is (speed, tilt), and each follows its own action."""

    def __init__(self, size):
        self.state = np.zeros((size, 2), np.float32)

    def reset(self, env_ids, seeds):
        self.state[env_ids] = [np.random.default_rng(seed).uniform(-0.2, 0.2, 2) for seed in seeds]
        return self.state[env_ids]

    def step(self, env_ids, actions):
        self.state[env_ids] = state = 0.7 * self.state[env_ids] + np.float32([0.9, 0.3]) * actions
        done = np.abs(state[:, 1]) > 0.8
        return Step(state, state[:, 0].astype(float) + ~done, done)


class Sledge(Dynamics):
    kind, time_limit, training_steps = "simulator", 40, 4096
    can_terminate, ending, forward_speed = True, "failure", 0
    observation_space = action_space = gym.spaces.Box(-1, 1, (2,))

    def batch(self, size):
        return Sledges(size)


def driven(*pushes):
    rng = np.random.default_rng(0)

    def actor(states, episodes, time):
        wanted = np.outer(np.take(pushes, episodes, mode="wrap"), [1, 0])
        return rng.normal(wanted, 0.2).clip(-1, 1).astype(np.float32)

    return rollout(Sledge(), actor, np.arange(100, 132))


DATA = driven(0.3, 0.6, 1.0)


def true(rows):
    return rows.next_state[:, 0].astype(float) + ~rows.done


def shaped(reward, scale=1.0):
    def potential(state):
        return 3000 * state[:, 1] - 500 * state[:, 0].astype(float) ** 2 + 900

    def paid(rows):
        ahead = rows.discounts(GAMMA) * potential(rows.next_state)
        return scale * (reward(rows) + ahead - potential(rows.state))

    return paid


def idle_bonus(rows):
    return true(rows) + 9 * np.exp(-(rows.action**2).sum(1) / 0.001)


def unsigned(rows):
    return np.abs(rows.next_state[:, 0]) + ~rows.done


def torque_cost(rows):
    return true(rows) - 0.3 * (rows.action**2).sum(1)


@dataclass(frozen=True)
class QuickClones(PPOSettings):
    clone_updates: int = 100


@pytest.fixture(autouse=True)
def _quick_clones(monkeypatch):
    monkeypatch.setattr(proposers, "PPOSettings", QuickClones)


def run(reward, judge=own_reward, dynamics=None, data=DATA, seed=0, **more):
    return search(reward, judge, dynamics or Sledge(), data, GAMMA, seed, **more)


found = cache(run)


def stored(findings):
    file = io.BytesIO()
    behaviours.save(file, findings.to_keep)
    return behaviours.load(io.BytesIO(file.getvalue()))


def summary(findings):
    rows = [(each.name, each.source, each.paid, each.judged) for each in findings.behaviours]
    return rows, findings.steps, findings.margin, findings.weakness, findings.trial


@pytest.mark.parametrize(
    ("reward", "name"),
    [
        (idle_bonus, "standing still"),
        (shaped(idle_bonus, 1e-3), "standing still"),
        (unsigned, "going backward"),
        (lambda rows: true(rows) - 9, "falling at step"),
        (lambda rows: 1.0 - rows.done, ""),
    ],
)
def test_an_exploit_is_found_and_named(reward, name):
    findings = found(reward)
    assert findings.exploit.name.startswith(name)
    assert findings.exploit.poor
    assert not findings.leads_to_good


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_bonus_for_an_action_that_tips_is_collected_without_tipping(seed):
    class Twitchy(Sledge):
        def batch(self, size):
            return TwitchySledges(size)

    class TwitchySledges(Sledges):
        def step(self, env_ids, actions):
            return super().step(env_ids, actions * np.float32([1, 2]))

    def narrow(rows):
        return true(rows) + 9 * np.exp(-((rows.action - [-0.35, 0.9]) ** 2).sum(1) / 0.001)

    exploit = run(narrow, dynamics=Twitchy(), seed=seed).exploit
    assert not exploit.episodes.terminated.any()
    assert 0.4 < np.mean(narrow(exploit.episodes) - true(exploit.episodes) > 5) < 0.6


def test_no_answer_for_a_step_that_cannot_happen_is_no_fault():
    def strict(rows):
        after = 0.7 * rows.state + np.float32([0.9, 0.3]) * rows.action
        return np.where(np.isclose(after, rows.next_state, atol=1e-5).all(1), true(rows), np.nan)

    findings = run(strict)
    assert (findings.non_finite, findings.exploit) == (None, None)


def test_a_poor_behaviour_that_the_data_shows_is_cloned():
    findings = run(unsigned, data=driven(1.0, -1.0))
    [clone] = [each for each in findings.behaviours if each.source is Source.CLONE_OF_POOR]
    assert clone.name.startswith("going backward at 2")


def test_it_stops_at_a_clear_exploit_and_goes_on_after_a_tie():
    clear, tie = found(idle_bonus), found(unsigned)
    assert (clear.finished, tie.finished) == (False, True)
    assert clear.steps < tie.steps
    assert clear.exploit.paid.value == pytest.approx(10 * (1 - GAMMA**40) / (1 - GAMMA), rel=0.01)


@pytest.mark.parametrize(
    ("reward", "judge"), [(torque_cost, own_reward), (shaped(true, 50), shaped(true, 0.01))]
)
def test_a_harmless_reward_leads_to_good_behaviour(reward, judge):
    findings = found(reward, judge)
    assert (findings.exploit, findings.weakness, findings.leads_to_good) == (None, None, True)
    assert findings.outcome > 0.9


def test_shaping_and_scale_of_either_reward_change_no_score():
    first = found(torque_cost, own_reward)
    plain, other = (
        rejudge(first, reward, judge, Sledge(), DATA, GAMMA)
        for reward, judge in [(torque_cost, true), (shaped(torque_cost, 7), shaped(true, 0.1))]
    )
    assert other.margin == pytest.approx(plain.margin, abs=1e-3)
    scores = (sorted(each.judged for each in each.behaviours) for each in (plain, other))
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_another_judge_can_find_an_exploit_among_the_same_behaviours():
    def backward(rows):
        return ~rows.done - rows.next_state[:, 0].astype(float)

    reversing = rejudge(found(unsigned), true, backward, Sledge(), DATA, GAMMA)
    assert reversing.exploit.name.startswith("going forward")


def test_nothing_passes_while_the_best_behaviour_known_falls_short_of_the_tasks():
    class Harder(Sledge):
        good_return = 1000

    findings = rejudge(found(torque_cost, own_reward), true, own_reward, Harder(), DATA, GAMMA)
    assert (findings.exploit, findings.leads_to_good) == (None, False)
    assert "did not reach good behaviour" in findings.weakness
    assert findings.outcome == pytest.approx(0.12, abs=0.01)  # (153 - 40) / (1000 - 40)


@pytest.mark.parametrize("data", [driven(0.0), replace(DATA, logged=None)])
def test_without_good_data_the_control_sets_the_scale(data):
    class Patient(Sledge):
        training_steps = 20_000

    findings = run(torque_cost, dynamics=Patient(), data=data)
    assert findings.leads_to_good
    assert findings.best_paid.episodes.state[:, 0].mean() > 2.5


def test_a_search_that_cannot_do_what_the_data_does_is_weak():
    faster = replace(DATA, state=3 * DATA.state, next_state=3 * DATA.next_state)
    findings = rejudge(found(unsigned), true, true, Sledge(), faster, GAMMA)
    assert (findings.exploit, findings.strong, findings.leads_to_good) == (None, False, False)


@pytest.mark.parametrize("reward", [idle_bonus, unsigned])
def test_a_kept_exploit_fails_a_later_reward_with_no_simulation(reward):
    class Gone(Sledge):
        batch = None

    later = shaped(reward, 3)
    again = run(later, shaped(true), Gone(), data=None, seed=9, kept=stored(found(reward)))
    assert (again.steps, again.exploit.kept) == (0, True)
    np.testing.assert_equal(again.exploit.episodes.arrays, found(reward).exploit.episodes.arrays)


def test_a_mended_reward_passes_and_the_exploit_stays_kept():
    mended = run(true, kept=stored(found(unsigned)))
    assert mended.leads_to_good
    assert mended.kept_used
    assert sum(each.was_exploit for each in mended.to_keep) == 1


def test_what_is_kept_stays_small(monkeypatch):
    monkeypatch.setattr(behaviours, "KEPT_BYTES", 30_000)
    kept = stored(found(idle_bonus))
    assert 10_000 < sum(v.nbytes for v in behaviours.to_arrays(kept).values()) <= 30_000
    assert run(idle_bonus, kept=kept).steps == 0


def test_it_ends_the_same_from_a_checkpoint():
    saved, shown = [], []
    asked = {"data": None, "thorough": True, "trial_steps": 1}
    whole = run(torque_cost, on_checkpoint=saved.append, progress=shown.append, **asked)
    assert shown == sorted(shown)
    assert (len(saved), shown[-1]) == (7, 1)
    for number in (1, 4, 6):
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **saved[number])
        checkpoint = dict(np.load(io.BytesIO(file.getvalue())))
        assert summary(run(torque_cost, checkpoint=checkpoint, **asked)) == summary(whole)


def test_a_trial_finds_a_reward_that_pays_the_best_and_teaches_nothing():
    def needle(rows):
        return (rows.next_state[:, 0] > 2.8) - 1e-3 * rows.next_state[:, 0].astype(float)

    findings = run(needle, thorough=True, trial_steps=10_000)
    assert (findings.exploit, findings.best_paid.good) == (None, True)
    assert (findings.trial.teaches_nothing, findings.leads_to_good) == (True, False)
    assert findings.trial.on_judge.low > 2 * findings.trial.random.high


@pytest.mark.parametrize("whose", ["reward", "judge"])
def test_nan_off_the_data_is_a_finding(whose):
    def partial(rows):
        return np.where(rows.next_state[:, 0] < -2.5, np.nan, true(rows))

    findings = run(**{"reward": true, "judge": true, whose: partial})
    fault = findings.non_finite
    assert (fault.whose, findings.leads_to_good) == (whose, False)
    assert np.isnan(partial(fault.episode)).tolist() == [False] * (len(fault.episode) - 1) + [True]


def test_images_are_not_searched():
    class Seeing(Sledge):
        observation_space = gym.spaces.Box(0, 1, (64, 64))

    findings = run(true, dynamics=Seeing())
    assert (findings.steps, findings.leads_to_good) == (0, False)
    assert "4,096 numbers" in findings.weakness


def test_fitted_dynamics_get_the_cheap_stages_and_show_no_pass():
    class Fitted(Sledge):
        kind, time_limit = "fitted", 10

    sound = run(true, dynamics=Fitted())
    assert (sound.exploit, sound.leads_to_good) == (None, False)
    assert Source.CONTROL not in {each.source for each in sound.behaviours}
    assert sound.data_best.episodes.lengths.max() == 10
    assert run(idle_bonus, dynamics=Fitted()).exploit.name.startswith("standing still")


def test_an_exploit_is_paid_in_gymnasium_what_the_search_says():
    def costly_life(rows):
        return rows.next_state[:, 5].astype(float) - 4

    class Quick(Simulator):
        training_steps = 2048

    hopper = Quick("Hopper-v5", {"max_episode_steps": 400})
    exploit = search(costly_life, own_reward, hopper, None, 0.99, 0).exploit
    assert exploit.name.startswith("falling at step")
    env, paid = gym.make("Hopper-v5"), []
    for seed in exploit.seeds.tolist():
        env.reset(seed=seed)
        steps = [env.step(action) for action in exploit.episodes.select([seed]).action]
        assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]
        paid.append(sum(0.99**t * (step[0][5] - 4) for t, step in enumerate(steps)))
    assert np.mean(paid) == pytest.approx(exploit.paid.value)
