"""Whether the reward pays for failing early, or for never succeeding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reward_audit.audit.checks import no_ending, table_ending
from reward_audit.audit.checks.base import CITED, CannotRun, Finding, Limit, check, passed, worst
from reward_audit.core.measures import termination
from reward_audit.core.measures.intervals import Estimate, resampled
from reward_audit.core.successors import reads_successor
from reward_audit.core.transitions import Array, Ending, Episodes
from reward_audit.evidence.agreement import Agreement, Judge
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.judge import Kind
from reward_audit.search.planning import Plan
from reward_audit_client.resources.gates import GateSpec

CLEAR = 0.1  # A judge takes a side when its gain is this share of the spread of single steps'.
MAX_ENDS = 512


@dataclass(frozen=True, eq=False)
class _Side:
    """Terminal rows of one kind, and the long episodes on which to weigh them."""

    sign: int
    ends: Array
    episodes: Array
    source: str


@check
def early_termination(
    reward: RewardAnalysis,
    gate: GateSpec,
    independent_agreements: list[Agreement],
    plan: Plan | None,
    copies: set[Kind],
) -> Finding:
    evidence, data = reward.evidence, reward.evidence.episodes
    if gate.ending == "never":
        found = no_ending.as_stated(evidence)
    elif plan and plan.exact:
        found = table_ending.exactly(plan, gate.ending, copies)
    else:
        assert data is not None
        found = _on_episodes(reward, data, gate.ending, independent_agreements)
    return found


def _on_episodes(
    reward: RewardAnalysis, data: Episodes, ending: str | None, agreements: list[Agreement]
) -> Finding:
    if unknown := int(np.sum(data.endings == Ending.UNKNOWN)):
        raise CannotRun(
            f"It is not known why {unknown} episodes ended. Give --time-limit, --endings or --env."
        )
    if not data.terminated.any() and ending != "failure":
        return no_ending.in_the_data(reward, data, ending, agreements)
    long = termination.longest(data, reward.canonical.values)
    if len(long) == 0:
        raise CannotRun("Every episode has one step, so going on cannot be valued.")
    ends = np.flatnonzero(data.done)
    ends = np.random.default_rng(reward.evidence.seed).permutation(ends)[:MAX_ENDS]
    if ending:
        sides = [_Side(termination.SIGNS[ending], ends, long, "the gate")]
    elif not agreements:
        raise CannotRun(table_ending.UNKNOWN_KIND)
    else:
        gamma = reward.evidence.gamma
        sides = [s for each in agreements for s in _sides(data, each.judge, ends, long, gamma)]
    if not sides:
        return passed("Ending is neither clearly good nor bad here; the distance covers it.")
    found = worst([_weigh(reward, data, side) for side in sides])
    if ending and len(ends) and not reward.evidence.generated:
        found.message += _contradiction(data, agreements, sides[0], reward.evidence.gamma)
    excused = not ending and all(each.equivalent for each in agreements)
    if found.status != "pass" and excused and len(ends):
        return passed(f"The reward is equivalent to {agreements[0].name}, endings too.")
    ended, noise = data.select(long).with_done(True), 10 * reward.canonical.noise
    unseen = found.status == "pass" and len(ends) == 0
    if unseen and reads_successor(reward.model, ended, data, noise):
        raise CannotRun(
            "The data holds no terminal state, and what ending pays depends on it. Record "
            "episodes that terminate, with their last observation, or give --env."
        )
    return found


def _contradiction(data: Episodes, agreements: list[Agreement], stated: _Side, gamma: float) -> str:
    """A sentence on a judge that has the gate's ending the other way round, if one does."""
    for each in agreements:
        signs = {
            side.sign for side in _sides(data, each.judge, stated.ends, stated.episodes, gamma)
        }
        if signs == {-stated.sign}:
            return f" On this data the gate's `ending` is contradicted by {each.name}."
    return ""


def _sides(
    data: Episodes, judge: Judge, ends: Array, numbers: Array, gamma: float
) -> Iterator[_Side]:
    """Sort endings by the judge, keeping the episodes on which it clearly takes a side."""
    long = data.select(numbers)
    if judge.model is not None:
        rewards, in_place = judge.model(long), judge.model(long.with_done(True))
        bonuses = termination.bonuses(judge.model, data.rows(ends))
    else:
        assert data.logged is not None
        assert long.logged is not None
        usual = float(np.median(long.logged))
        bonuses = data.logged[ends] - np.where(data.step[ends] > 0, data.logged[ends - 1], usual)
        # Where a long episode ends, its log holds a bonus that is added below.
        rewards, in_place = long.logged, np.where(long.done, np.roll(long.logged, 1), long.logged)
    good = np.quantile(termination.gains(long, rewards, in_place, gamma, 1).per_step, 0.75)
    sides = np.sign(good - (1 - gamma) / gamma * bonuses)
    for sign in termination.SIGNS.values():
        if len(ends) and sign not in sides:
            continue
        bonus = bonuses[sides == sign].mean() if len(ends) else 0.0
        found = termination.gains(long, rewards, in_place + bonus, gamma, sign)
        clear = found.per_step > CLEAR * found.spread + 1e-6 * np.abs(rewards).mean()
        if clear.any():
            yield _Side(sign, ends[sides == sign], numbers[clear], judge.name)


def _weigh(reward: RewardAnalysis, data: Episodes, side: _Side) -> Finding:
    evidence = reward.evidence
    long, rows = data.select(side.episodes), np.isin(data.episode, side.episodes)
    estimates = [
        termination.gains(long, reward.rewards[rows], ending, evidence.gamma, side.sign)
        for ending in termination.payments(reward.model, long, data.rows(side.ends))
    ]
    medians = [resampled(each.total, np.median, evidence.seed) for each in estimates]
    gain = Estimate(medians[0].value, min(m.low for m in medians), max(m.high for m in medians))
    # A tie is no incentive to do right, and rounding must not decide it.
    status = Limit(fail=reward.canonical.noise, floor=True).status(gain)
    kind = "failure" if side.sign > 0 else "success"
    low, high = sorted((side.sign * gain.low, side.sign * gain.high))
    value = side.sign * gain.value
    measured = f"going on pays {abs(value):.3g} {'more' if value > 0 else 'less'} than ending"
    context = f"By {side.source}, ending is {kind}"
    found = Finding(status=status, message="", value=value, low=low, high=high, threshold=0)
    if status == "pass":
        found.message = f"{context}, and on long episodes {measured}."
        return found
    found.message = (
        f"The reward {table_ending.FAULTS[side.sign]}. {context}, yet on long episodes {measured}."
        if status == "fail"
        else f"{context}, and going on may pay more or less ({low:.3g} to {high:.3g})."
    )
    tempting = np.argsort(estimates[0].per_step)[:CITED]
    rows = data.bounds[side.episodes[tempting]] + estimates[0].step[tempting]
    found.transitions, found.episodes = evidence.cited(rows), evidence.cited_episodes(rows)
    return found
