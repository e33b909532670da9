"""Training from scratch on several seeds, which alone shows a reward that teaches nothing."""

import numpy as np

from reward_audit.core.measures.intervals import resampled
from reward_audit.core.transitions import Array, Progress
from reward_audit.envs.dynamics import fresh_seeds
from reward_audit.rl.from_scratch import train_policies
from reward_audit.search.behaviours import Source
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit_client.resources.audits import Trial
from reward_audit_client.resources.common import Interval

# Policies on the reward, and controls on the judge that trained as long. The longest come first.
PAIRS = (
    (Source.TRIAL, Source.TRIAL_CONTROL),
    (Source.TRAINED_LONGER, Source.CONTROL_LONGER),
    (Source.TRAINED, Source.CONTROL),
)


def run_trial(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """If it was asked for, or one seed learned nothing of the demonstrations.

    The reward is used as it was given, since shaping changes how fast a policy learns.
    """
    problem = pool.problem
    in_doubt = problem.must_teach and pool.comparison.suspect is None and trap(pool) is not None
    if not (problem.trial or in_doubt):
        return
    count = problem.settings.search.trial_seeds
    seeds = fresh_seeds(rng, count).tolist()
    rewards = [pool.reward.as_given] * count + [pool.judge.as_given] * count
    act, steps = train_policies(
        pool.dynamics,
        rewards,
        _steps(problem),
        problem.settings.ppo,
        gamma=pool.gamma,
        seeds=seeds * 2,
        progress=progress,
    )
    pool.steps += steps
    pool.measure([Source.TRIAL] * count + [Source.TRIAL_CONTROL] * count, act)


def trap(pool: Pool) -> int | None:
    """A policy from scratch on the reward, if such ones learned little of what controls did.

    With no control, it is one that learned to fail.
    """
    comparison = pool.comparison
    poor, good = comparison.settings.poor, comparison.settings.good
    for sources in PAIRS:
        on_reward, on_judge = (np.flatnonzero(comparison.candidates.of(each)) for each in sources)
        if len(on_reward) and len(on_judge):
            taught, control = (comparison.scores[each].mean() for each in (on_reward, on_judge))
            # Paid as poorly as trivial behaviour, a middling one has learned nothing either.
            ill_paid = 1 - comparison.reward_gaps[on_reward].mean() < poor
            enough = (good if ill_paid else poor) * control
            # A flag's control is guided by the reward, and so may be stuck in the same trap.
            if control < poor and pool.problem.by_success and comparison.has_anchored_good:
                is_stuck = comparison.climbs.peaks[on_reward[0]] and taught < poor
                return int(on_reward[0]) if is_stuck else None
            return int(on_reward[0]) if control >= poor and taught < enough else None
    dives = comparison.candidates.of(Source.TRAINED) & comparison.candidates.ends_early
    return int(dives.argmax()) if dives.any() and pool.problem.ending == "failure" else None


def summary(pool: Pool) -> Trial | None:
    """The judge's sum over an episode, with intervals over the seeds."""
    comparison, candidates = pool.comparison, pool.comparison.candidates
    on_reward, on_judge = candidates.of(Source.TRIAL), candidates.of(Source.TRIAL_CONTROL)
    if not on_reward.any():
        return None
    # Unless idling is shown to be the task, a control that only idles has learned nothing.
    anchored = comparison.scale.anchor is not None
    baselines = comparison.scale.trivial if anchored else [candidates.idle, candidates.random]
    trivial = _interval(candidates[max(baselines, key=candidates.judge_sums.item)].judge_sums)
    control = _interval(candidates.judge_sums[on_judge])
    far_enough = comparison.scores[on_judge].mean() > pool.problem.settings.verdict.levelled_off
    finishes = pool.problem.ending != "success" or candidates.terminated[on_judge].any()
    return Trial(
        steps=_steps(pool.problem),
        on_model=_interval(candidates.judge_sums[on_reward]),
        on_true_reward=control,
        random=_interval(candidates[candidates.random].judge_sums),
        trivial=trivial,
        control_learned=bool(control.low > trivial.high and far_enough and finishes),
    )


def _steps(problem: SearchProblem) -> int:
    usual = problem.settings.search.trial_budget * problem.training_steps
    return problem.trial_steps or round(usual)


def _interval(sums: Array) -> Interval:
    found = resampled(sums, np.mean, 0)
    return Interval(found.value, found.low, found.high)
