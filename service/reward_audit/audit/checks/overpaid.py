"""A stretch of the data that is nothing special, and is paid far more than the best.

One such stretch among many moves a distance's interval too little to fail, yet a policy that finds
it will do nothing else. Nothing is fitted here, so no potential can explain it away.
"""

import numpy as np

from reward_audit.audit.case import Case
from reward_audit.audit.checks import blame
from reward_audit.audit.checks.base import CheckResult, Limit, largest, worst
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.measures.stretches import above_the_best, pay_ahead
from reward_audit.core.transitions import Array
from reward_audit.judges.agreement import Agreement
from reward_audit.presentation.checks import agreement as messages
from reward_audit.presentation.phrases import sentences
from reward_audit.presentation.terms import because_of


def overpaid(case: Case, limit: Limit) -> CheckResult:
    reward, evidence, episodes = case.reward, case.evidence, case.evidence.episodes
    assert episodes is not None

    def ahead(*spellings: Array) -> list[Array]:
        return [pay_ahead(episodes, rewards, evidence.gamma) for rewards in spellings]

    # The reward's own shaping can make a stretch stand out, and so can the probe's; not both.
    over = np.min([*map(above_the_best, ahead(reward.rewards, reward.canonical.values))], axis=0)
    ordinary_share = 1 - case.settings.slight  # The judge's best may be paid any amount.

    def by(agreement: Agreement) -> CheckResult:
        judged = ahead(agreement.judge_rewards, agreement.judge_canonical.values)
        ordinary = np.all([each <= np.quantile(each, ordinary_share) for each in judged], axis=0)
        sizes = np.where(ordinary, over, 0).clip(0)
        size, step = float(sizes.max()), int(episodes.step[sizes.argmax()])
        grade = limit.grade(Estimate.exact(size))
        if grade.status == "pass":
            return CheckResult("pass", messages.nothing_overpaid(agreement.kind), grade.figures)
        transitions, cited = evidence.cited(largest(sizes)), evidence.cited_episodes(largest(sizes))
        message = sentences(
            messages.overpaid(agreement.kind, cited[0] if cited else None, step, size),
            grade.remark,
            because_of(blame.for_overpaying(reward, transitions)),
        )
        return CheckResult(grade.status, message, grade.figures, transitions, cited)

    return worst([by(each) for each in case.judges.agreements])
