"""A stretch of the data that is nothing special, and is paid far more than the best.

One such stretch among many moves a distance's interval too little to fail, yet a policy that finds
it will do nothing else. Nothing is fitted here, so no potential can explain it away.
"""

import numpy as np

from reward_audit.audit.checks.base import Finding, Limit, check, largest, worst
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.measures.stretches import above_the_best, pay_ahead
from reward_audit.core.transitions import Array, Episodes
from reward_audit.evidence.agreement import Agreement
from reward_audit.evidence.reward import RewardAnalysis

SPECIAL = 0.9  # The judge's best tenth may be paid any amount.


@check
def overpaid(
    reward: RewardAnalysis, episodes: Episodes, agreements: list[Agreement], limit: Limit
) -> Finding:
    evidence = reward.evidence

    def ahead(*spellings: Array) -> list[Array]:
        return [pay_ahead(episodes, rewards, evidence.gamma) for rewards in spellings]

    # The reward's own shaping can make a stretch stand out, and so can the probe's; not both.
    over = np.min([*map(above_the_best, ahead(reward.rewards, reward.canonical.values))], axis=0)

    def by(agreement: Agreement) -> Finding:
        judged = ahead(agreement.judge.rewards, agreement.judge.canonical.values)
        plain = np.all([each <= np.quantile(each, SPECIAL) for each in judged], axis=0)
        sizes = np.where(plain, over, 0).clip(0)
        size, row = float(sizes.max()), int(sizes.argmax())
        if limit.status(Estimate.exact(size)) == "pass":
            message = f"Nothing that is ordinary by {agreement.name} is paid far above the best."
            return limit.finding(Estimate.exact(size), message)
        cited = evidence.cited_episodes(largest(sizes))
        return limit.finding(
            Estimate.exact(size),
            f"{f'Episode {cited[0]}' if cited else 'A rollout'} is ordinary by {agreement.name}, "
            f"yet from step {episodes.step[row]} it is paid more than the best stretches, by "
            f"{size:.3g} times the range from the worst to the best.",
            transitions=evidence.cited(largest(sizes)),
            episodes=cited,
        )

    return worst([by(each) for each in agreements])
