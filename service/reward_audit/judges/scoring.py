"""Who can score behaviour that is not in the data, and in what order.

A log cannot, by itself. It stands for the simulator's own reward where the two agree, else for an
exact formula, and else for a regression, which is not trusted off the data.
"""

from collections.abc import Sequence
from dataclasses import replace

from reward_audit.core.regression import regress
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, Reward
from reward_audit.envs.dynamics import own_reward
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.examples import Examples
from reward_audit.judges.given import Judges
from reward_audit.judges.judge import Judge, Kind, precedence


def scoring_judges(judges: Judges) -> list[Judge]:
    """Return those that can score any behaviour, and that the gate leaves on."""
    evidence, models = judges.evidence, judges.scoring_models
    data, simulator = evidence.recorded, evidence.simulator
    if Kind.SUCCESS in models:
        return [Judge(Kind.SUCCESS, models[Kind.SUCCESS], data, target=1.0)]
    if Kind.OBJECTIVE in models:
        return [Judge(Kind.OBJECTIVE, models[Kind.OBJECTIVE], data, judges.gate.target)]
    found: list[Judge | None] = []
    if data and judges.has_log and judges.log_may_score:
        found.append(_by_log(judges, data))
    if Kind.REFERENCE in models and judges.reference_agreement:
        found.append(Judge(Kind.REFERENCE, models[Kind.REFERENCE], data))
    stated = judges.preferences or judges.demonstrations or (data and data.logged is not None)
    independent = [each for each in found if each and each.kind not in judges.copies]
    if simulator and simulator.has_reward and not (stated or independent or judges.reward.is_own):
        found.append(Judge(Kind.ENVIRONMENT, own_reward, data))
    return [replace(each, may_be_copy=each.kind in judges.copies) for each in found if each]


def in_order(judges: Judges, scoring: list[Judge], untrained: Sequence[Episodes]) -> list[Judge]:
    """Add the judges that only have examples, and sort all by precedence: the first leads.

    Examples are told apart from `untrained` behaviour.
    """
    data, preferred, found = judges.evidence.recorded, judges.preferred_episodes, list(scoring)
    if judges.demonstrations:
        shown = Examples.of(judges.demonstrations, untrained, judges.ending)
        found.append(Judge(Kind.DEMONSTRATIONS, shown, data))
    elif data and judges.preferences and preferred and all(each.may_be_copy for each in scoring):
        best = Examples.of(preferred, untrained, judges.ending)
        best = replace(best, seen=data, ideal=False, trend=judges.preferences.trend(data))
        found.append(Judge(Kind.PREFERENCES, best, data))
    return sorted(found, key=lambda each: precedence(each.kind, each.may_be_copy or each.predicted))


def _by_log(judges: Judges, data: Episodes) -> Judge | None:
    evidence, simulator = judges.evidence, judges.evidence.simulator
    assert data.logged is not None
    if evidence.generated:
        return Judge(Kind.ENVIRONMENT, own_reward, data)
    if scale := evidence.replay.scale:
        rescaled = replace(data, logged=data.logged / scale)
        return Judge(Kind.LOG, own_reward, rescaled, log_scale=scale)
    if judges.log_agreement is None:
        return None
    logged = judges.log_agreement.judge_rewards
    if simulator and (formula := _exact_formula(judges.reward, logged)):
        return Judge(Kind.LOG, formula, data, fitted_to_log=True)
    fitted = regress(data, data.logged, evidence.seed)
    if fitted is None or fitted.unexplained > evidence.settings.checks.slight:
        return None
    return Judge(Kind.LOG, fitted, data, predicted=True, fitted_to_log=True)


def _exact_formula(reward: RewardAnalysis, logged: Array) -> Reward | None:
    evidence = reward.evidence
    residual = reward.space.remove(logged[evidence.sample.index])
    formula = reward.fit(replace(reward.target, residual=residual, noise=1e-5 * rms(logged)))
    if formula.r2 < evidence.settings.checks.exact_formula:
        return None
    return lambda batch: formula.reward(evidence.variables(batch))
