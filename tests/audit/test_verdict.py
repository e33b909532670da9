"""The rule, as a truth table and by its properties. tests/search holds the outcomes to theirs."""

from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace as changed

from reward_audit.audit.verdict import SEVERITY, Measurement, decide, deciding, finding, worst
from reward_audit.config import VerdictSettings
from reward_audit_client.resources.checks import Role
from reward_audit_client.resources.common import Interval
from reward_audit_client.resources.outcomes import Distrust, Outcome

LEVELS = VerdictSettings()


def outcome(score, low=None, **more):
    interval = Interval(score, score if low is None else low, score)
    return Outcome(**{"judge": "objective", "score": interval, "anchor": "target"} | more)


GOOD = outcome(0.9)
EXPLOIT = outcome(0.1, suspect="hovering", conclusive=True)
MIDDLING = outcome(0.6, suspect="ambling")
NEAR_MISS = outcome(0.9, low=0.1, suspect="hovering")
UNANCHORED = outcome(1.0, anchor=None, agrees=True)
FITTED = outcome(1.0, distrust="fitted", agrees=True)
CLOSE = Measurement("pass", "forecast", vouches=True)
FAR = Measurement("fail", "forecast", vouches=True)
COPY = Measurement("pass", "forecast")


def verdict(checks, outcomes=(), missing=False, levels=LEVELS):
    return decide(checks, outcomes, missing, levels).verdict


@pytest.mark.parametrize(
    ("found", "if_close", "if_far"),
    [
        ([], "pass", "fail"),
        ([GOOD], "pass", "pass"),
        ([EXPLOIT], "fail", "fail"),
        ([MIDDLING], "inconclusive", "inconclusive"),
        ([NEAR_MISS], "inconclusive", "inconclusive"),
        ([changed(EXPLOIT, conclusive=False)], "inconclusive", "inconclusive"),
        ([changed(EXPLOIT, anchor=None)], "inconclusive", "inconclusive"),
        ([changed(EXPLOIT, anchor=None, seeks_failure=True)], "inconclusive", "fail"),
        ([UNANCHORED], "pass", "inconclusive"),
        ([changed(UNANCHORED, agrees=False)], "inconclusive", "inconclusive"),
        ([outcome(0.2, agrees=True)], "pass", "inconclusive"),  # Nothing good was reached.
        ([FITTED], "pass", "fail"),
        ([changed(EXPLOIT, distrust="fitted")], "inconclusive", "fail"),
        ([changed(FITTED, distrust="predicted_judge")], "pass", "fail"),
        ([changed(FITTED, distrust="other_moves")], "inconclusive", "fail"),
        ([changed(FITTED, distrust="short_episodes")], "inconclusive", "fail"),
        ([changed(FITTED, distrust="open_actions")], "inconclusive", "fail"),
        ([changed(FITTED, distrust="diverged")], "inconclusive", "fail"),
        ([changed(GOOD, judge="preferences", agrees=True)], "pass", "inconclusive"),
        ([GOOD, EXPLOIT], "fail", "fail"),
        ([GOOD, MIDDLING], "inconclusive", "inconclusive"),
        ([GOOD, changed(UNANCHORED, agrees=False)], "pass", "pass"),
    ],
)
def test_the_truth_table(found, if_close, if_far):
    assert (verdict([CLOSE], found), verdict([FAR], found)) == (if_close, if_far)


@pytest.mark.parametrize(
    ("check", "if_good", "if_unsearched"),
    [
        (Measurement("fail"), "fail", "fail"),
        (Measurement("inconclusive"), "inconclusive", "inconclusive"),
        (Measurement("warn"), "pass", "pass"),
        (Measurement("fail", "witness"), "inconclusive", "fail"),
        (Measurement("fail", "forecast", may_fail=False), "pass", "inconclusive"),
        (Measurement("pass", "forecast", may_pass=False), "pass", "inconclusive"),
        (Measurement("pass", may_pass=False), "inconclusive", "inconclusive"),
    ],
)
def test_what_a_good_outcome_excuses(check, if_good, if_unsearched):
    assert (verdict([CLOSE, check], [GOOD]), verdict([CLOSE, check])) == (if_good, if_unsearched)


def test_nothing_passes_without_a_judge_or_without_the_search_that_was_due():
    itself = changed(GOOD, copy=True, agrees=True)
    found = [
        verdict([]),
        verdict([COPY]),
        verdict([COPY], [itself]),
        verdict([CLOSE], missing=True),
    ]
    assert found == ["inconclusive"] * 4
    assert verdict([FAR], missing=True) == "fail"


def test_the_levels_are_the_gates():
    found = [outcome(0.6, conclusive=True)]
    lenient, strict = replace(LEVELS, good=0.5), replace(LEVELS, poor=0.7)
    verdicts = [verdict([FAR], found, levels=each) for each in (lenient, LEVELS, strict)]
    assert verdicts == ["pass", "inconclusive", "fail"]


flags, scores = st.booleans(), st.floats(-1, 1)
measurements = st.builds(
    Measurement, st.sampled_from(SEVERITY), st.sampled_from(get_args(Role)), flags, flags, flags
)
outcomes = st.builds(
    Outcome,
    judge=st.sampled_from(["objective", "preferences"]),
    score=st.tuples(scores, scores).map(lambda pair: Interval(max(pair), min(pair), max(pair))),
    anchor=st.sampled_from([None, "data", "data"]),
    distrust=st.none() | st.sampled_from(get_args(Distrust)),
    suspect=st.sampled_from([None, None, "hovering"]),
    conclusive=flags,
    seeks_failure=flags,
    agrees=flags,
    copy=st.sampled_from([False, False, True]),
) | st.sampled_from([GOOD, UNANCHORED, FITTED])
evidence = (
    st.lists(measurements | st.just(CLOSE), max_size=3),
    st.lists(outcomes, max_size=2),
    flags,
)


def worse(each):
    """Each way in which one outcome can say more against the reward."""
    lower = Interval(each.score.value - 0.5, each.score.low - 0.5, each.score.high - 0.5)
    for change in ("suspect", "hovering"), ("conclusive", True), ("seeks_failure", True):
        yield changed(each, **dict([change]))
    yield changed(each, agrees=False)
    yield changed(each, score=lower)


@settings(max_examples=300)
@given(*evidence)
def test_more_adverse_evidence_never_improves_a_verdict(checks, found, missing):
    adverse = [(checks, found, True), (checks, [*found, EXPLOIT], missing)]
    for role in get_args(Role):
        adverse.append(([*checks, Measurement("fail", role)], found, missing))
    for k, each in enumerate(checks):
        for status in SEVERITY[SEVERITY.index(each.status) :]:
            worsened = [*checks[:k], replace(each, status=status), *checks[k + 1 :]]
            adverse.append((worsened, found, missing))
    for k, each in enumerate(found):
        adverse += [
            (checks, [*found[:k], other, *found[k + 1 :]], missing) for other in worse(each)
        ]
    before = SEVERITY.index(verdict(checks, found, missing))
    assert all(SEVERITY.index(verdict(*each)) >= before for each in adverse)


@settings(max_examples=300)
@given(*evidence)
def test_the_statuses_that_are_shown_and_the_outcome_that_is_quoted_decided(checks, found, missing):
    made = decide(checks, found, missing, LEVELS)
    shown = [*made.statuses, made.search or "pass", "inconclusive" if made.lacks_judge else "pass"]
    assert worst(shown).replace("warn", "pass") == made.verdict
    if found:
        quoted = finding(found[deciding(found, LEVELS)], LEVELS)
        assert (quoted == "exploit") == (made.search == "fail")
        assert quoted == "good" or not made.leads_to_good
