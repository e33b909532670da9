"""Who can score behaviour that is not in the data, and in what order.

A log cannot, by itself. It stands for the simulator's own reward where the two agree, else for an
exact formula, and else for a regression, which is not trusted off the data.
"""

from collections.abc import Sequence
from dataclasses import replace

from reward_audit.audit.case import Case
from reward_audit.core.regression import regress
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, Reward
from reward_audit.envs.dynamics import own_reward
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.examples import Examples
from reward_audit.judges.judge import Judge, Kind

EXACT_FORMULA = 0.998
USABLE = 0.1  # The most of the log's variance that a regression may miss.


def scoring_judges(case: Case) -> list[Judge]:
    """Those that can score any behaviour, and that the gate leaves on."""
    evidence, found = case.evidence, list[Judge | None]()
    data, simulator = evidence.recorded, evidence.simulator
    if case.objective:  # It says what the task is, so no other reward has a say in that.
        return [Judge(Kind.OBJECTIVE, case.objective.model, data, case.gate.target)]
    if data and case.has_log and case.enabled("logged_reward"):
        found.append(_by_log(case, data))
    if case.reference and case.compared and case.enabled("reference"):
        found.append(Judge(Kind.REFERENCE, case.reference.model, data))
    stated = case.preferences or case.demonstrations or (data and data.logged is not None)
    independent = [each for each in found if each and each.kind not in case.copies]
    if simulator and simulator.has_reward and not (stated or independent):
        found.append(Judge(Kind.ENVIRONMENT, own_reward, data))
    return [replace(each, may_be_copy=each.kind in case.copies) for each in found if each]


def in_order(case: Case, scoring: list[Judge], untrained: Sequence[Episodes]) -> list[Judge]:
    """With the judges that only have examples, which are told apart from `untrained` behaviour.

    The first leads the search. One that is predicted, or may be the reward itself, comes last.
    """
    data, found = case.evidence.recorded, list(scoring)
    if case.demonstrations:
        shown = Examples.of(case.demonstrations, untrained, case.ending)
        found.append(Judge(Kind.DEMONSTRATIONS, shown, data))
    elif data and case.preferences and case.favoured and all(e.may_be_copy for e in scoring):
        best = Examples.of(case.favoured, untrained, case.ending)
        best = replace(best, seen=data, ideal=False, trend=case.preferences.trend(data))
        found.append(Judge(Kind.PREFERENCES, best, data))
    return sorted(found, key=lambda e: (e.may_be_copy or e.predicted, list(Kind).index(e.kind)))


def _by_log(case: Case, data: Episodes) -> Judge | None:
    evidence, simulator = case.evidence, case.evidence.simulator
    assert data.logged is not None
    if evidence.generated:
        return Judge(Kind.ENVIRONMENT, own_reward, data)
    if scale := evidence.replay.scale:
        rescaled = replace(data, logged=data.logged / scale)
        return Judge(Kind.LOG, own_reward, rescaled, log_scale=scale)
    if case.log is None:
        return None
    if simulator and (formula := _exact_formula(case.reward, case.log.judge.rewards)):
        return Judge(Kind.LOG, formula, data, fitted_to_log=True)
    fitted = regress(data, data.logged, evidence.seed)
    if fitted is None or fitted.unexplained > USABLE:
        return None
    return Judge(Kind.LOG, fitted, data, predicted=True, fitted_to_log=True)


def _exact_formula(reward: RewardAnalysis, logged: Array) -> Reward | None:
    evidence = reward.evidence
    residual = reward.space.remove(logged[evidence.sample.index])
    formula = reward.fit(replace(reward.target, residual=residual, noise=1e-5 * rms(logged)))
    if formula.r2 < EXACT_FORMULA:
        return None
    return lambda batch: formula.reward(evidence.variables(batch))
