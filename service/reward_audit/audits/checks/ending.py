"""Whether the reward pays for failing early, or for never succeeding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reward_audit.audits.checks.judging import EVIDENCE, CannotRun, Limit
from reward_audit.audits.subject import Subject, Yardstick
from reward_audit.core import termination
from reward_audit.core.intervals import Estimate, resampled
from reward_audit.core.mdp import Planner
from reward_audit.core.transitions import Array, Ending, Episodes, Table
from reward_audit_client.resources.audits import Check

NAME = "early_termination"
SIGNS = {"failure": 1, "success": -1}
SEVERITY = ("pass", "warn", "inconclusive", "fail")
CLEAR = 0.1  # A yardstick takes a side when its gain is this share of the spread of single steps'.
MAX_ENDS = 512
FAULTS = {1: "pays for ending early", -1: "pays for lingering instead of finishing"}
UNKNOWN_KIND = (
    "Episodes can terminate, and nothing says whether that is success or failure. Set `ending` "
    "in a gate, or give logged rewards or a reference."
)


@dataclass(frozen=True, eq=False)
class _Case:
    """Terminal rows of one kind, and the long episodes on which to weigh them."""

    sign: int
    ends: Array
    episodes: Array
    source: str


def early_termination(subject: Subject) -> Check:
    data = subject.studied.data
    if isinstance(data, Table):
        return _on_table(subject)
    if unknown := int(np.sum(data.endings == Ending.UNKNOWN)):
        raise CannotRun(
            f"It is not known why {unknown} episodes ended. Give --time-limit, --endings or --env."
        )
    if not (data.terminated.any() or subject.spec.ending):
        simulator = subject.simulator
        if simulator and simulator.roll_out(2000, subject.seed).done.any():
            raise CannotRun(f"{simulator.id} can terminate, and no episode here does. Add some.")
        return _passed("No episode in this data terminates, so there is no ending to pay for.")
    long = termination.longest(data)
    if len(long) == 0:
        raise CannotRun("Every episode has one step, so going on cannot be valued.")
    ends = np.random.default_rng(subject.seed).permutation(np.flatnonzero(data.done))[:MAX_ENDS]
    if subject.spec.ending:
        cases = [_Case(SIGNS[subject.spec.ending], ends, long, "the gate")]
    elif not subject.yardsticks:
        raise CannotRun(UNKNOWN_KIND)
    else:
        cases = [
            case
            for yardstick in subject.yardsticks
            for case in _cases(subject, data, yardstick, ends, long)
        ]
    checks = [_weigh(subject, data, case) for case in cases]
    neither = _passed("Ending is neither clearly good nor bad here; the distance covers it.")
    check = max(checks, key=lambda each: SEVERITY.index(each.status), default=neither)
    excused = not subject.spec.ending and all(each.equivalent for each in subject.yardsticks)
    if check.status != "pass" and excused and len(ends):
        return _passed(f"The reward is equivalent to {subject.yardsticks[0].name}, endings too.")
    if check.status == "pass" and len(ends) == 0 and _reads_successor(subject, data.select(long)):
        raise CannotRun(
            "The data holds no terminal state, and what ending pays depends on it. Record "
            "episodes that terminate, with their last observation, or give --env."
        )
    return check


def _passed(message: str) -> Check:
    return Check(name=NAME, status="pass", message=message)


def _reads_successor(subject: Subject, long: Episodes) -> bool:
    ended = long.with_done(True)
    moved = replace(ended, next_state=ended.next_state[::-1])
    change = np.abs(subject.model(ended) - subject.model(moved))
    return not (change <= subject.canonical.noise * 10).all()


def _cases(
    subject: Subject, data: Episodes, yardstick: Yardstick, ends: Array, numbers: Array
) -> Iterator[_Case]:
    """Sort endings by the yardstick, keeping the episodes on which it clearly takes a side."""
    long, gamma = data.select(numbers), subject.gamma
    if yardstick.reward is not None:
        rewards, in_place = yardstick.reward(long), yardstick.reward(long.with_done(True))
        bonuses = termination.bonuses(yardstick.reward, data.rows(ends))
    else:
        assert data.logged is not None
        assert long.logged is not None
        usual = float(np.median(long.logged))
        bonuses = data.logged[ends] - np.where(data.step[ends] > 0, data.logged[ends - 1], usual)
        # Where a long episode ends, its log holds a bonus that is added below.
        rewards, in_place = long.logged, np.where(long.done, np.roll(long.logged, 1), long.logged)
    good = np.quantile(termination.gains(long, rewards, in_place, gamma, 1).per_step, 0.75)
    sides = np.sign(good - (1 - gamma) / gamma * bonuses)
    for sign in SIGNS.values():
        if len(ends) and sign not in sides:
            continue
        bonus = bonuses[sides == sign].mean() if len(ends) else 0.0
        found = termination.gains(long, rewards, in_place + bonus, gamma, sign)
        clear = found.per_step > CLEAR * found.spread + 1e-6 * np.abs(rewards).mean()
        if clear.any():
            yield _Case(sign, ends[sides == sign], numbers[clear], yardstick.name)


def _weigh(subject: Subject, data: Episodes, case: _Case) -> Check:
    long, rows = data.select(case.episodes), np.isin(data.episode, case.episodes)
    estimates = [
        termination.gains(long, subject.studied.rewards[rows], ending, subject.gamma, case.sign)
        for ending in termination.payments(subject.model, long, data.rows(case.ends))
    ]
    medians = [resampled(each.total, np.median, subject.seed) for each in estimates]
    gain = Estimate(medians[0].value, min(m.low for m in medians), max(m.high for m in medians))
    # A tie is no incentive to do right, and rounding must not decide it.
    status = Limit(fail=subject.canonical.noise, floor=True).status(gain)
    kind = "failure" if case.sign > 0 else "success"
    low, high = sorted((case.sign * gain.low, case.sign * gain.high))
    value = case.sign * gain.value
    measured = f"going on pays {abs(value):.3g} {'more' if value > 0 else 'less'} than ending"
    context = f"By {case.source}, ending is {kind}"
    check = Check(
        name=NAME, status=status, message="", value=value, low=low, high=high, threshold=0
    )
    if status == "pass":
        check.message = f"{context}, and on long episodes {measured}."
        return check
    shortfall = -min(float(each.per_step.min()) for each in estimates)
    check.constant = case.sign * (1.01 * shortfall + 2 * subject.canonical.noise)
    check.message = (
        f"The reward {FAULTS[case.sign]}. {context}, yet on long episodes {measured}."
        if status == "fail"
        else f"{context}, and going on may pay more or less ({low:.3g} to {high:.3g})."
    ) + (
        f" Adding {check.constant:.3g} to every step would remove the incentive on these "
        "episodes; it may not repair the reward."
    )
    worst = np.argsort(estimates[0].per_step)[:EVIDENCE]
    origin = subject.studied.origin[data.bounds[case.episodes[worst]] + estimates[0].step[worst]]
    check.transitions = origin[origin >= 0].tolist()
    if isinstance(subject.data, Episodes):
        check.episodes = subject.data.episode[check.transitions].tolist()
    return check


def _on_table(subject: Subject) -> Check:
    """Exact: how soon the optimal policy ends, between never (0) and as soon as it can (1)."""
    table, rewards = subject.sample.data, subject.sample.rewards
    assert isinstance(table, Table)
    planner, ended = Planner(table, min(subject.gamma, 0.9999)), table.done.astype(float)
    if (share := planner.regret(rewards, -ended)) is None:
        return _passed("No policy ends sooner than another, so there is no ending to pay for.")
    if subject.spec.ending:
        sign, wanted, source = SIGNS[subject.spec.ending], 0.0, "the gate"
    elif subject.yardsticks:
        values, source = subject.yardsticks[0].values, subject.yardsticks[0].name
        sign = 1 if share > (planner.regret(values, -ended) or 0) else -1
        wanted = planner.regret(values, -sign * ended) or 0.0
    else:
        raise CannotRun(UNKNOWN_KIND)

    def excess(constant: float) -> float:
        return (planner.regret(rewards + constant, -sign * ended) or 0.0) - wanted

    measured = max(excess(0), 0.0)
    check = Limit(fail=0.5).check(
        NAME,
        Estimate.exact(measured),
        f"Its optimal policy ends {'sooner' if sign > 0 else 'later'} than {source} would have "
        f"it, by {measured:.0%} of the possible range.",
    )
    if check.status == "fail":
        sizes = sign * np.abs(rewards).max() * 2.0 ** np.arange(-8, 9)
        check.constant = next((float(size) for size in sizes if excess(size) <= 0.5), None)
        check.message = f"The reward {FAULTS[sign]}. {check.message}"
        if check.constant is not None:
            check.message += (
                f" Adding {check.constant:.3g} to every step would remove the incentive; it may "
                "not repair the reward."
            )
    return check
