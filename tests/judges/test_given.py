from dataclasses import replace

import pytest

from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.given import Judges
from reward_audit.judges.judge import Kind
from reward_audit.judges.scoring import in_order, scoring_judges
from reward_audit_client.resources.gates import GateSpec, Rule
from tests.support.files import rollouts


def paying(cost):
    return lambda batch: batch.state[:, 0] - cost * batch.action[:, 0] ** 2


def judges(log, reference, objective=None, checks=None):
    """Of the reward `paying(1)`."""
    data = rollouts("Pendulum-v1", 1000)
    evidence = Evidence(replace(data, logged=log(data)), 0.99)
    return Judges(
        RewardAnalysis(paying(1), evidence),
        GateSpec(checks=checks or {}),
        objective=objective and RewardAnalysis(objective, evidence),
        reference=RewardAnalysis(reference, evidence),
    )


def kinds(found):
    return [each.kind for each in found]


def test_an_objective_comes_first_and_alone_scores_behaviour():
    given = judges(paying(2), paying(3), objective=paying(0))
    assert kinds(given.agreements) == [Kind.OBJECTIVE, Kind.LOG, Kind.REFERENCE]
    assert kinds(scoring_judges(given)) == list(given.scoring_models) == [Kind.OBJECTIVE]
    assert not given.log_may_score


def test_a_copy_of_the_reward_comes_last():
    given = judges(paying(1), paying(3))
    searched = in_order(given, scoring_judges(given), [])
    assert kinds(given.agreements) == kinds(searched) == [Kind.REFERENCE, Kind.LOG]
    assert kinds(given.independent_agreements) == [Kind.REFERENCE]


@pytest.mark.parametrize(
    ("check", "left"), [("logged_reward", Kind.REFERENCE), ("reference", Kind.LOG)]
)
def test_a_judge_whose_check_is_off_has_no_say(check, left):
    given = judges(paying(2), paying(3), checks={check: Rule(enabled=False)})
    assert kinds(given.agreements) == kinds(scoring_judges(given)) == [left]
