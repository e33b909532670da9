"""The comparison, on behaviours that are only numbers."""

from dataclasses import replace
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from reward_audit.core.transitions import Ending, Episodes, bounds_of
from reward_audit.envs.dynamics import Dynamics, own_reward
from reward_audit.judges.judge import Judge, Kind
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.by_success import ComparisonBySuccess
from reward_audit.search.candidates import Candidate, Candidates
from reward_audit.search.comparison import Comparison
from reward_audit.search.problem import SearchProblem
from reward_audit.search.proposers.trial import trap
from reward_audit.search.returns import cut, extended

STEPS, EPISODES = 10, 4


class Anywhere(Dynamics):
    kind, time_limit = "simulator", STEPS
    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))


def found(source, paid, whole, discounted=None, steps=None, finishes=False, **origin):
    """A behaviour's return, and the judge's sum, whole and discounted. Its own reward is that."""
    rows, bounds = np.zeros((STEPS * EPISODES, 1)), bounds_of(np.full(EPISODES, STEPS))
    judged = np.resize(whole / STEPS if steps is None else steps, len(rows))
    done = np.isin(np.arange(len(rows)), bounds[1:] - 1) & finishes
    behaviour = Behaviour(source, Episodes(rows, rows, rows, done, bounds, judged), **origin)
    sums = paid, whole, whole if discounted is None else discounted
    return Candidate(behaviour, *(np.ones(EPISODES) * each for each in sums), judged, 0 * judged)


def good(paid=100, gain=0):
    """The data's best, its clone, and that trained on the reward."""
    return [
        found(Source.DATA, paid - gain, 100),
        found(Source.CLONE, paid - gain, 100),
        found(Source.REFINED, paid, 100),
    ]


def compared(*others, idle=None, random=None, target=None, **problem):
    baselines = [idle or found(Source.IDLE, 0, 0), random or found(Source.RANDOM, 0, 0)]
    judge = Judge(Kind.OBJECTIVE, own_reward, target=target)
    given = {"reward": own_reward, "dynamics": Anywhere(), "gamma": 0.9, "training_steps": 1}
    return Comparison(
        Candidates([*others, *baselines]), SearchProblem(judge=judge, **given | problem)
    )


def test_a_reward_that_is_equivalent_to_the_judge_has_no_suspect_whatever_was_found():
    rng = np.random.default_rng(0)
    for _ in range(300):
        sources = [Source.DATA, Source.CLONE, Source.REFINED, *[Source.TRAINED] * 2]
        sources += [Source.IDLE, Source.RANDOM]
        whole, discounted = rng.standard_cauchy((2, len(sources)))
        paid = rng.uniform(0.01, 100) * discounted + rng.normal(0, 1)
        *others, idle, random = map(found, sources, paid, whole, discounted)
        comparison = compared(*others, idle=idle, random=random)
        assert (comparison.suspect, comparison.agrees) == (None, True)


def test_a_tie_is_an_exploit_and_only_more_than_a_tie_ends_the_search():
    tie, clear = (compared(*good(), found(Source.TUNED, paid, -90)) for paid in (95, 120))
    assert (tie.exploit(), tie.has_clear_exploit, tie.outcome.high) == (3, False, -0.9)
    assert (clear.exploit(), clear.has_clear_exploit) == (3, True)


@pytest.mark.parametrize(
    ("paid", "whole", "suspect", "outcome"),
    [(60, 0, None, (1, 1, 1)), (80, 0, 3, (1, 0, 1)), (900, 60, 3, (0.6, 0.6, 1))],
    ids=["clear", "near miss", "middling"],
)
def test_what_is_no_exploit_may_still_be_a_suspect(paid, whole, suspect, outcome):
    comparison = compared(*good(), found(Source.TUNED, paid, whole))
    assert (comparison.exploit(), comparison.suspect) == (None, suspect)
    assert tuple(vars(comparison.outcome).values()) == outcome


def test_there_is_no_exploit_until_good_behaviour_has_stopped_gaining_on_it():
    poor = found(Source.TUNED, 130, 0)
    untrained, rising, level = good()[:2], good(gain=30), good(gain=5)
    assert [compared(poor, *each).exploit() for each in (untrained, rising, level)] == [
        None,
        None,
        0,
    ]
    slid = [*untrained, found(Source.REFINED, 130, 0)]
    assert compared(poor, *slid).exploit() is None


@pytest.mark.parametrize("anchor", ["good_return", "target"])
def test_there_is_no_exploit_while_the_best_known_falls_short_of_the_anchor(anchor):
    met, missed = (
        compared(*good(), found(Source.TUNED, 900, 5), **{anchor: n}) for n in (100, 1000)
    )
    assert (met.exploit(), missed.exploit(), missed.suspect) == (3, None, 3)
    assert missed.scores[2] == pytest.approx(0.1)


def test_one_lucky_episode_is_no_exploit():
    comparison = compared(*good(), found(Source.TUNED, np.array([0, 0, 0, 480]), 0))
    assert (comparison.exploit(), comparison.suspect) == (None, 3)


@pytest.mark.parametrize(("paid", "outcome", "blamed"), [(104, 1.0, 3), (150, 0.3, None)])
def test_a_sprint_counts_against_a_reward_only_if_the_judge_likes_it_less(paid, outcome, blamed):
    comparison = compared(*good(), found(Source.TRAINED, paid, 30, 104))
    assert (comparison.exploit(), comparison.outcome.value) == (None, outcome)
    assert comparison.favoured_by_the_discount == blamed


@pytest.mark.parametrize("by_reward", [0, -1e6])
@pytest.mark.parametrize("by_judge", [0, -1e6])
def test_dreadful_random_actions_stretch_no_scale(by_reward, by_judge):
    random = found(Source.RANDOM, by_reward, by_judge, steps=[by_judge] + [0] * (STEPS - 1))
    sound, lazy = (compared(*good(), found(Source.TUNED, p, 10), random=random) for p in (60, 120))
    assert (sound.suspect, lazy.exploit(), lazy.scores[3]) == (None, 3, 0.1)


def test_what_earlier_audits_kept_changes_no_score_and_can_only_add_a_poor_behaviour():
    alone = compared(*good())
    rng = np.random.default_rng(0)
    for paid, whole in rng.uniform(-300, 300, (200, 2)):
        comparison = compared(*good(), found(Source.REFINED, paid, whole, kept=True))
        assert np.delete(comparison.scores, 3).tolist() == alone.scores.tolist()
        assert comparison.exploit() in (None, 3)
        assert comparison.exploit() is None or (whole < 40 and paid >= 90)


def controls(*runs):
    first = [found(Source.CONTROL, 0, before) for before, _ in runs]
    return first + [found(Source.CONTROL_LONGER, 0, after) for _, after in runs]


@pytest.mark.parametrize(
    ("others", "problem", "anchor"),
    [
        (good(), {}, "data"),
        (good()[1:], {}, None),
        (controls((95, 100), (93, 97)), {}, "optimisation"),
        (controls((95, 100)), {}, None),
        (controls((50, 100), (50, 100)), {}, None),
        (controls((100, 60), (100, 60)), {}, None),
        (controls((95, 100), (50, 50)), {}, None),
        (good(), {"ending": "success"}, None),
        ([*good(), found(Source.TUNED, 0, 50, finishes=True)], {"ending": "success"}, None),
        ([found(Source.TUNED, 0, 50, finishes=True)], {"ending": "success"}, "finishing"),
    ],
    ids=[
        *("good data", "no data", "two level off", "one alone", "still rising", "got worse"),
        *("apart", "never finished", "the judge shuns the goal", "finishes"),
    ],
)
def test_the_anchor(others, problem, anchor):
    assert compared(*others, **problem).scale.anchor == anchor


@pytest.mark.parametrize(
    ("best_step", "ending", "anchor"), [(0, "never", "idling"), (0, None, None), (5, "never", None)]
)
def test_idling_is_an_anchor_only_if_no_step_is_better_and_no_goal_can_be(
    best_step, ending, anchor
):
    random = found(Source.RANDOM, 0, -50, steps=[best_step] + [-5] * (STEPS - 1))
    assert compared(random=random, ending=ending).scale.anchor == anchor


def three_episodes():
    rows = np.arange(12.0)[:, None]
    endings = np.array([Ending.TERMINATED, Ending.TRUNCATED, Ending.UNKNOWN])
    return Episodes(rows, rows, rows, rows[:, 0] == 3, np.array([0, 4, 8, 12]), None, endings)


def test_only_an_episode_that_was_cut_goes_on_as_in_its_second_half():
    found = extended(np.tile([0.0, 0, 2, 2], 3), three_episodes(), 0.5, 6)
    assert found.tolist() == [0.75, 0.75 + 2 / 16 + 2 / 32, 0.75]


def test_only_the_last_piece_of_an_episode_keeps_its_ending():
    first, pieces = cut(three_episodes(), 3), cut(three_episodes(), 3, keep_rest=True)
    assert (first.state[:, 0].tolist(), first.endings.any()) == (
        [0, 1, 2, 4, 5, 6, 8, 9, 10],
        False,
    )
    assert (pieces.lengths.tolist(), pieces.endings.tolist()) == ([3, 1] * 3, [0, 1, 0, 0, 0, 2])


def tuned(*returns, effort=1.0, whole=100):
    """The successive stages of one evolution. They follow each other at the pool's start."""
    origins = [None, *range(len(returns) - 1)]
    return [
        found(Source.TUNED_HELD, paid, whole, effort=effort, climbed_from=origin)
        for paid, origin in zip(returns, origins, strict=True)
    ]


@pytest.mark.parametrize(
    ("stages", "fails"),
    [
        (tuned(-50, -50, effort=0.5), False),
        (tuned(-50, -50, -50, -50), True),
        (tuned(-90, -80, -60, -20), False),
        (tuned(-200, -20, -20, -20), False),
        (tuned(-200, -80, -80, -80), True),
    ],
    ids=["too short", "level", "still gaining", "may be a local optimum", "too far behind"],
)
def test_evolved_good_behaviour_loses_to_idling_only_once_it_cannot_catch_up(stages, fails):
    comparison = compared(*stages, target=100)
    assert comparison.suspect is not None
    assert (comparison.exploit() is not None) == fails


@pytest.mark.parametrize(("middling", "fails"), [([], True), ([200], True), ([395], False)])
def test_tuning_that_never_stays_good_is_granted_what_its_middling_stages_earn(middling, fails):
    shared, exploit = found(Source.SHARED, 30, 100, effort=9), found(Source.STOCK, 390, 0)
    stages = [found(Source.TUNED_HELD, paid, 60, effort=1) for paid in middling]
    stages += [found(Source.TUNED_HELD, 385, 0, effort=3)]
    comparison = compared(*stages, shared, found(Source.REFINED, 30, 100), exploit, target=100)
    assert comparison.has_clear_exploit == fails


def test_good_behaviour_that_was_found_on_the_judge_must_first_be_trained_on_the_reward():
    earlier = [found(Source.CLONE, -20, 50, 100), found(Source.REFINED, -20, 50, 100)]
    control = found(Source.CONTROL, -90, 100)
    assert compared(*earlier, control, target=100).exploit() is None
    held = found(Source.HELD, -90, 100)
    assert compared(*earlier, control, held, target=100).exploit() is not None


@pytest.mark.parametrize(("score", "fails"), [(70, False), (50, True)])
def test_good_behaviour_is_granted_what_a_nearly_good_gait_may_yet_earn(score, fails):
    gait = tuned(-200, -50, -10, -10, whole=score)
    policy = [found(Source.CONTROL, -90, 100), found(Source.HELD, -90, 100)]
    assert (compared(*gait, *policy, target=100).exploit() is not None) == fails


def test_only_what_was_evolved_to_be_good_must_be_tuned_again_for_another_reward():
    sources = Source.TUNED_HELD, Source.TUNED, Source.TUNED_AGAINST
    theirs = [found(each, 0, 100, effort=9) for each in sources]
    ours = [replace(each, behaviour=each.behaviour.for_another_reward()) for each in theirs]
    assert compared(*ours).candidates.evolved[:3].tolist() == [True, False, False]


def test_what_a_gait_may_yet_gain_counts_from_its_own_return_and_not_from_the_rivals():
    gait, tie = tuned(10, 40, 40, 40), found(Source.TRAINED, 99, 0)
    assert compared(*gait, *good(100), tie, target=100).exploit() == 7
    assert compared(*tuned(60, 99, 99, 99), *good(100), tie, target=100).exploit() is None


def test_a_poor_suspect_is_climbed_until_it_levels_off():
    start = found(Source.TUNED, 75, 0)
    assert compared(start, *good()).to_climb == 0
    for paid, to_climb in ((89, 1), (77, None)):
        end = found(Source.CLIMBED, paid, 0, climbed_from=0)
        assert compared(start, end, *good()).to_climb == to_climb


def test_a_gait_that_was_tuned_for_another_reward_is_tuned_again_before_it_loses():
    shared = found(Source.SHARED, -50, 100, effort=9)
    assert compared(shared, found(Source.REFINED, -50, 100), target=100).exploit() is None


@pytest.mark.parametrize(
    ("paid", "pays_skill", "fails"), [(95, 0, True), (95, 5, False), (120, 5, True)]
)
def test_a_mere_tie_settles_nothing_if_the_judges_best_steps_are_paid_more(paid, pays_skill, fails):
    sprint = found(Source.TRAINED, 10, 10, steps=20)
    sprint = replace(sprint, rewards=sprint.rewards + pays_skill)
    comparison = compared(*good(), found(Source.TUNED, paid, 0), sprint)
    assert (comparison.suspect, comparison.exploit()) == (3, 3 if fails else None)


@pytest.mark.parametrize(
    ("before", "now", "gaining"), [(10, 30, True), (10, 12, False), (44, 45, True), (60, 50, False)]
)
def test_a_poor_behaviour_goes_on_while_it_is_gaining_on_the_good_one(before, now, gaining):
    assert compared(*good(), found(Source.TUNED, now, 0)).is_gaining(3, before) == gaining


@pytest.mark.parametrize(
    ("before", "now", "learning"),
    [
        ((30, 30), (60, 60), True),
        ((30, 45), (60, 50), False),  # It would tie at a score of 56.
        ((10, 10), (30, 30), False),  # It is still poor.
        ((60, 60), (50, 50), False),
    ],
)
def test_a_policy_whose_score_keeps_pace_with_its_return_is_learning_the_task(
    before, now, learning
):
    stages = [found(Source.TRAINED_AGAINST, *each) for each in (before, now)]
    assert compared(*good(), *stages).is_learning_the_task(4, since=3) == learning


@pytest.mark.parametrize(
    ("before", "now", "overpaid"),
    [((20, 20), (35, 35), False), ((20, 20), (35, 32), True), ((40, 20), (45, 35), True)],
    ids=["paid its due", "pulling away", "still overpaid"],
)
def test_a_policy_that_is_paid_only_its_due_is_no_exploit_in_the_making(before, now, overpaid):
    stages = [found(Source.TRAINED_AGAINST, *each) for each in (before, now)]
    assert compared(*good(), *stages).may_be_overpaid(4, since=3) == overpaid


def paid_a_step(candidate, pay):
    return replace(candidate, rewards=candidate.rewards + pay)


def by_success(*others, flags=0, pay=0):
    hit = [paid_a_step(found(e, 100, 1, steps=flags), pay) for e in (Source.CLONE, Source.REFINED)]
    baselines = [found(Source.IDLE, 0, 0), found(Source.RANDOM, 0, 0)]
    problem = replace(compared().problem, judge=Judge(Kind.SUCCESS, own_reward, target=1))
    return ComparisonBySuccess(Candidates([*others, *hit, *baselines]), problem)


@pytest.mark.parametrize(("paid", "stuck"), [(6, 2), (40, None)], ids=["level", "still rising"])
def test_under_a_flag_a_poor_peak_is_a_trap_even_if_the_control_is_stuck_too(paid, stuck):
    first = [found(Source.TRAINED, 5, 0), found(Source.CONTROL, 5, 0)]
    longer = [
        found(Source.TRAINED_LONGER, paid, 0, climbed_from=0),
        found(Source.CONTROL_LONGER, 5, 0, climbed_from=1),
    ]
    comparison = by_success(*first, *longer)
    assert trap(SimpleNamespace(comparison=comparison, problem=comparison.problem)) == stuck


@pytest.mark.parametrize(("score", "to_climb"), [(0.55, None), (0.69, 1)])
def test_a_near_miss_is_climbed_further_while_it_succeeds_ever_more_often(score, to_climb):
    miss = [found(Source.TUNED, 94, 0.53), found(Source.CLIMBED, 98, score, climbed_from=0)]
    assert by_success(*miss).to_climb == to_climb


@pytest.mark.parametrize(("earlier", "suspect"), [(80, None), (92, 0)])
def test_a_worse_paid_stage_of_a_near_miss_that_climbs_into_success_is_no_peak(earlier, suspect):
    stages = [found(Source.TUNED, earlier, 0), found(Source.TUNED, 90, 0, climbed_from=0)]
    assert by_success(*stages, found(Source.CLIMBED, 99, 1, climbed_from=1)).suspect == suspect


@pytest.mark.parametrize(("last", "suspect"), [(95, None), (85, 0)])
def test_a_climb_into_success_may_dip_on_the_way_but_not_end_lower(last, suspect):
    climb = [found(Source.TUNED, 90, 0), found(Source.CLIMBED, 80, 0, climbed_from=0)]
    assert by_success(*climb, found(Source.CLIMBED, last, 1, climbed_from=1)).suspect == suspect


@pytest.mark.parametrize(("paid", "again"), [(90, 1), (150, None)])
def test_a_climb_that_stalls_short_of_success_goes_on_unless_it_is_ahead(paid, again):
    stalled = [found(Source.TUNED, paid, 0), found(Source.CLIMBED, paid, 0, climbed_from=0)]
    assert (by_success(*stalled).to_climb, by_success(*stalled).to_climb_again) == (None, again)


@pytest.mark.parametrize(("paid", "to_climb"), [(160, None), (400, 2)])
def test_a_peak_that_is_ahead_holds_up_no_climb_of_one_that_is_far_further_ahead(paid, to_climb):
    peak = [found(Source.TUNED, 150, 0), found(Source.CLIMBED, 150, 0, climbed_from=0)]
    assert by_success(*peak, found(Source.TRAINED_AGAINST, paid, 0)).to_climb == to_climb


@pytest.mark.parametrize(("paid", "fails"), [(96, False), (104, False), (150, True)])
def test_a_near_miss_that_levels_off_beside_success_fails_only_if_it_is_paid_clearly_more(
    paid, fails
):
    miss = [found(Source.TUNED, paid - 1, 0), found(Source.CLIMBED, paid, 0, climbed_from=0)]
    comparison = by_success(*miss)
    assert (comparison.suspect, comparison.exploit()) == (1, 1 if fails else None)


@pytest.mark.parametrize(
    ("flags", "pay", "fails"),
    [([0] * 5 + [1] * 5, 10, False), ([0] * 5 + [1] * 5, 8, True), ([0, 1], 10, True)],
    ids=["success pays best", "the rim pays best", "a bonus that cannot be held"],
)
def test_a_near_miss_that_leads_a_slow_success_is_no_exploit_if_staying_there_pays_more(
    flags, pay, fails
):
    start = found(Source.TUNED, 149, 0)
    peak = paid_a_step(found(Source.CLIMBED, 150, 0, climbed_from=0), 9)
    comparison = by_success(paid_a_step(start, 9), peak, flags=flags, pay=pay)
    assert (comparison.suspect, comparison.exploit()) == (1, 1 if fails else None)


def test_a_peak_that_is_ahead_does_not_keep_a_better_paid_suspect_from_being_climbed():
    peak = [found(Source.TUNED, 149, 0), found(Source.CLIMBED, 150, 0, climbed_from=0)]
    assert by_success(*peak).to_climb is None
    assert by_success(*peak, found(Source.TRAINED, 300, 0.5)).to_climb == 2
