"""A learned reward is said to have no exploit only if the verdict's rule finds its outcome good."""

import numpy as np
import pytest

from reward_audit.core.transitions import ignore_progress
from reward_audit.envs.simulator import Simulator
from reward_audit.irl.finalists import search_finalist
from reward_audit.judges.judge import Judge, Kind
from reward_audit.presentation.irl_messages import conclusion
from reward_audit.search.problem import SearchProblem
from reward_audit_client.resources.selections import Finalist
from tests.support.worlds import Cart

SHOWN = Simulator.of(Cart).roll_out(600, 0, lambda s: np.ones((len(s), 2)), 0.1)


def speed(steps):
    return steps.next_state[:, 0].astype(float)


def nan_in_reverse(steps):
    return np.where(speed(steps) > -1.5, speed(steps), np.nan)


@pytest.mark.parametrize(
    ("reward", "judge", "said"),
    [
        (speed, speed, "and a search found no exploit"),
        (lambda steps: np.maximum(speed(steps), -2 * speed(steps)), speed, "Do not rely on it"),
        (lambda steps: np.maximum(speed(steps), -0.8 * speed(steps)), speed, "nearly as well"),
        (nan_in_reverse, speed, "the reward is not finite. Do not rely on it"),
        (speed, nan_in_reverse, "not ruled out. There was no search"),
    ],
    ids=["sound", "exploit", "near miss", "NaN", "no search"],
)
def test_the_message_says_what_the_search_showed(reward, judge, said):
    problem = SearchProblem(
        reward=reward,
        judge=Judge(Kind.DEMONSTRATIONS, judge, SHOWN),
        dynamics=Simulator.of(Cart),
        gamma=0.99,
        training_steps=2048,
        ending="never",
    )
    found, _ = search_finalist(problem, ignore_progress)
    finalist = Finalist(round=1, emphasis="even", stake=0, exploit=found.exploit, doubt=found.doubt)
    message = conclusion(finalist, near=True, steps=1)
    assert said in message
    assert ("no exploit" in message) == (reward is judge)
