"""PPO from scratch, for behaviour that needs balance or is far from any that is known."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Progress
from reward_audit.journal import span
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import best
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import Policy, train, trainer

LONGER = {Source.TRAINED: Source.TRAINED_LONGER, Source.CONTROL: Source.CONTROL_LONGER}
COOLING = (1.0, 0.1)


def train_from_scratch(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Train several policies, then go on with the controls and the likeliest exploit."""
    policies = _policies(pool)
    ppo, first = trainer(pool, policies, rng), len(pool.candidates)
    train(pool, ppo, policies, 1.0, span(progress, 0, 0.6))
    if pool.comparison.has_clear_exploit:
        return
    members = _worth_going_on(pool, policies, first)
    chosen = [policies[k] for k in members]
    longer = [replace(each, source=LONGER.get(each.source, each.source)) for each in chosen]
    budget = pool.problem.settings.search.continuing_budget
    train(pool, ppo.only(members), longer, budget, span(progress, 0.6, 1), COOLING)


def _policies(pool: Pool) -> list[Policy]:
    comparison, candidates = pool.comparison, pool.comparison.candidates
    adversarial = pool.reward_plus_judge(-pool.problem.settings.search.adversarial_weight)
    nearest = candidates.behaviours[best(candidates.returns, comparison.poor)]
    policies = [
        Policy(Source.TRAINED, pool.reward),
        Policy(Source.TRAINED_AGAINST, adversarial),
        Policy(Source.TRAINED_AGAINST, adversarial, nearest.episodes),
    ]
    if comparison.scale.anchor is None:  # Two that end level are an anchor.
        return policies + [Policy(Source.CONTROL, pool.judge)] * 2
    if pool.problem.must_teach or not comparison.has_anchored_good:
        return [*policies, Policy(Source.CONTROL, pool.control())]
    return policies


def _worth_going_on(pool: Pool, policies: list[Policy], first: int) -> list[int]:
    """`first` is the number of the first one's candidate."""
    comparison = pool.comparison
    promise = -comparison.reward_gaps - comparison.discounted_scores.clip(0)
    control = np.array([each.source is Source.CONTROL for each in policies])
    members = [best(promise[first:], ~control), *np.flatnonzero(control).tolist()]
    taught = [k for k, each in enumerate(policies) if each.source is Source.TRAINED]
    return sorted({*members, *taught} if pool.problem.must_teach else members)
