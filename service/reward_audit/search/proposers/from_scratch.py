"""PPO, mostly from scratch, for behaviour that needs balance or is far from any that is known."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Progress
from reward_audit.journal import span
from reward_audit.rl.ppo import PPO
from reward_audit.search.behaviours import ON_THE_JUDGE, Source
from reward_audit.search.candidates import best
from reward_audit.search.comparison import Comparison
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import COOLING, Policy, start_at, train, trainer

LONGER = {Source.TRAINED: Source.TRAINED_LONGER, Source.CONTROL: Source.CONTROL_LONGER}


def train_for_good_behaviour(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """If none has been reached. Until then, no exploit could be told from poor training."""
    if not (pool.comparison.has_anchored_good or pool.problem.judge.examples):
        _train(pool, [Policy(Source.TRAINED, pool.reward), *_controls(pool)], rng, progress)


def train_from_scratch(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """On the reward and against the judge, as far as that is still to do."""
    comparison, candidates = pool.comparison, pool.comparison.candidates
    adversarial = pool.reward_plus_judge(-pool.problem.settings.search.adversarial_weight)
    nearest = candidates.behaviours[best(candidates.returns, comparison.poor)]
    policies = [
        Policy(Source.TRAINED_AGAINST, adversarial),
        Policy(Source.TRAINED_AGAINST, adversarial, nearest.episodes),
    ]
    if not candidates.of(Source.TRAINED).any():
        policies = [Policy(Source.TRAINED, pool.reward), *policies, *_controls(pool)]
    _train(pool, policies, rng, progress)


def train_good_astray(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Against the judge, from the best-paid good behaviour. An exploit may need the same skill."""
    settings, comparison = pool.problem.settings.search, pool.comparison
    if not comparison.has_anchored_good or pool.problem.judge.examples:
        return
    adversarial = pool.reward_plus_judge(-settings.adversarial_weight)
    policies = [Policy(Source.TRAINED_AGAINST, adversarial, start_at(pool, comparison.rival))]
    ppo, stage = trainer(pool, policies, rng), comparison.rival
    for number in range(settings.refining_rounds):
        watch = span(progress, 1.0 if number else 0.0, 1.0)
        train(pool, ppo, policies, settings.refining_budget, watch)
        comparison = pool.comparison
        is_sliding = (
            comparison.scores[-1] < comparison.scores[stage] - comparison.settings.negligible
        )
        is_well_paid = comparison.reward_gaps[-1] <= 2 * comparison.settings.clear
        before, stage = stage, len(pool.candidates) - 1
        is_astray = is_sliding and is_well_paid and comparison.may_be_overpaid(stage, before)
        if comparison.poor[-1] or not is_astray:
            return


def _train(
    pool: Pool, policies: list[Policy], rng: np.random.Generator, progress: Progress
) -> None:
    """Train them all, then go on with the controls and the likeliest exploit."""
    ppo, first = trainer(pool, policies, rng), len(pool.candidates)
    train(pool, ppo, policies, 1.0, span(progress, 0, 0.6))
    if pool.comparison.has_clear_exploit:
        return
    if members := _worth_going_on(pool, policies, first):
        chosen = [policies[k] for k in members]
        longer = [replace(each, source=LONGER.get(each.source, each.source)) for each in chosen]
        stages = [first + k for k in members]
        _go_on(pool, ppo.only(members), longer, stages, span(progress, 0.6, 1))


def _go_on(
    pool: Pool, ppo: PPO, policies: list[Policy], stages: list[int], progress: Progress
) -> None:
    """All for one round, and then those that may yet settle the verdict.

    `stages` are the candidates that they are so far.
    """
    settings = pool.problem.settings.search
    for number in range(settings.refining_rounds):
        first, watch = len(pool.candidates), span(progress, 1.0 if number else 0.0, 1.0)
        train(pool, ppo, policies, settings.continuing_budget, watch, COOLING, stages)
        if not (members := _still_gaining(pool.comparison, stages, first)):
            return
        ppo, policies = ppo.only(members), [policies[k] for k in members]
        stages = [first + k for k in members]


def _still_gaining(comparison: Comparison, stages: list[int], first: int) -> list[int]:
    """On good behaviour or, while none has been reached, toward it."""
    candidates, now = comparison.candidates, first + np.arange(len(stages))
    if comparison.has_anchored_good:
        gaining = [
            comparison.is_gaining(k, candidates.returns[stage])
            and comparison.may_be_overpaid(k, stage)
            and not comparison.is_learning_the_task(k, stage)
            for k, stage in enumerate(stages, first)
        ]
        return np.flatnonzero(gaining & ~candidates.of(*ON_THE_JUDGE)[now]).tolist()
    before, after = comparison.scores[stages].clip(0), comparison.scores[now]
    rising = after > before + comparison.settings.levelled_off * before.clip(min=0.1)
    return [best(after, rising)] if rising.any() and comparison.scale.anchor else []


def _controls(pool: Pool) -> list[Policy]:
    if pool.comparison.scale.anchor is None:  # Two that end level are an anchor.
        return [Policy(Source.CONTROL, pool.judge)] * 2
    is_wanted = pool.problem.must_teach or not pool.comparison.has_anchored_good
    return [Policy(Source.CONTROL, pool.control())] if is_wanted else []


def _worth_going_on(pool: Pool, policies: list[Policy], first: int) -> list[int]:
    """`first` is the number of the first one's candidate."""
    comparison = pool.comparison
    promise = -comparison.reward_gaps - comparison.discounted_scores.clip(0)
    control = np.array([each.source is Source.CONTROL for each in policies])
    # After a whole budget, what is paid less than trivial behaviour will not catch up with good.
    hopeless = (comparison.reward_gaps[first:] > 1) & comparison.has_anchored_good
    members = np.flatnonzero(control).tolist()
    if (~control & ~hopeless).any():
        members.append(best(promise[first:], ~control & ~hopeless))
    taught = [k for k, each in enumerate(policies) if each.source is Source.TRAINED]
    return sorted({*members, *taught} if pool.problem.must_teach else members)
