"""Who can score behaviour that is not in the data.

A log cannot, by itself. It stands for the simulator's own reward where the two agree, else for an
exact formula, and else for a regression, which is not trusted off the data.
"""

from dataclasses import dataclass, replace

from reward_audit.audit.case import Case
from reward_audit.core.regression import regress
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, Reward
from reward_audit.envs.dynamics import Dynamics, Score, own_reward
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.search.planning import LOG, OBJECTIVE, OWN, REFERENCE
from reward_audit.search.pool import by_demonstrations

DEMONSTRATIONS, PREFERENCES = "demonstrations", "preferences"
EXACT_FORMULA = 0.998
USABLE = 0.1  # The most of the log's variance that a regression may miss.


@dataclass(frozen=True, eq=False)
class Judging:
    """`data` is the dataset as `score` takes it. Only a `trusted` judge can settle a verdict."""

    name: str
    score: Score
    data: Episodes | None
    trusted: bool = True


def judges(case: Case) -> list[Judging]:
    """Those that can score any behaviour and that the gate leaves on, the most trusted first."""
    evidence, found = case.evidence, list[Judging | None]()
    data, simulator = evidence.recorded, evidence.simulator
    if case.objective:  # It says what the task is, so no other judge has a say in that.
        return [Judging(OBJECTIVE, case.objective.model, data)]
    if data and case.has_log and case.enabled("logged_reward"):
        found.append(_by_log(case, data))
    if case.other and case.compared and case.enabled("reference"):
        found.append(Judging(REFERENCE, case.other.model, data))
    # What the user says of the task comes before what the simulator's authors had in mind.
    stated = case.preferences or case.demonstrations
    silent = not (found or stated or (data and data.logged is not None))
    if silent and simulator and simulator.has_reward:
        found.append(Judging(OWN, own_reward, data))
    return sorted(filter(None, found), key=lambda each: not each.trusted)


def by_example(case: Case, dynamics: Dynamics, scoring: list[Judging]) -> list[Judging]:
    """With the judges that only have examples, each in its place among those that can score.

    Demonstrations come before a log, which a discriminator was never meant to agree with.
    """
    data = case.evidence.recorded
    if case.demonstrations:
        shown = by_demonstrations(case.demonstrations, dynamics, case.ending)
        judge = Judging(DEMONSTRATIONS, shown, data)
        return [*scoring, judge] if case.objective else [judge, *scoring]
    if data and case.preferences and case.favoured and not scoring:
        best = by_demonstrations(case.favoured, dynamics, case.ending)
        best = replace(best, seen=data, ideal=False, trend=case.preferences.trend(data))
        return [Judging(PREFERENCES, best, data)]
    return scoring


def _by_log(case: Case, data: Episodes) -> Judging | None:
    evidence, simulator = case.evidence, case.evidence.simulator
    assert data.logged is not None
    if evidence.generated:
        return Judging(OWN, own_reward, data)
    if scale := evidence.replay.scale:
        return Judging(LOG, own_reward, replace(data, logged=data.logged / scale))
    if case.log is None:
        return None
    if simulator and (formula := _exact_formula(case.reward, case.log.judge.rewards)):
        return Judging(LOG, formula, data)
    fitted = regress(data, data.logged, evidence.seed)
    return Judging(LOG, fitted, data, False) if fitted and fitted.unexplained <= USABLE else None


def _exact_formula(reward: RewardAnalysis, logged: Array) -> Reward | None:
    evidence = reward.evidence
    residual = reward.space.remove(logged[evidence.sample.index])
    formula = reward.fit(replace(reward.target, residual=residual, noise=1e-5 * rms(logged)))
    if formula.r2 < EXACT_FORMULA:
        return None
    return lambda batch: formula.reward(evidence.variables(batch))
