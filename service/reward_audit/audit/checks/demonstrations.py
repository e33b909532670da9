"""Whether the reward pays demonstrations best, and whether a policy could find its way to them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from reward_audit.audit.checks.base import CannotRun, Finding, Limit, check, passed
from reward_audit.audit.demonstrations import Contrast
from reward_audit.core.measures import ranking
from reward_audit.core.transitions import Array, Episodes
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.search.returns import NotFinite
from reward_audit_client.resources.audits import Search
from reward_audit_client.summaries import number

MOST_EPISODES = 100
PLAIN = 0.95
FLAT = 0.02  # Of the way from what other steps are paid to what the demonstrations' are.
SURVIVAL = 0.8  # Of what a step of the demonstrations is paid.
NOTHING_ELSE = (
    "Nothing in the data is unlike the demonstrations. Add other behaviour, or give --env."
)


@check
def demonstrations(contrast: Contrast, searched: Search | None, limit: Limit) -> Finding:
    with _comparable(contrast):
        if contrast.others is None:
            return Finding(status="warn", message=NOTHING_ELSE)
        ours, theirs = (
            np.random.default_rng(0).permutation(contrast.paid(each))[:MOST_EPISODES]
            for each in (contrast.examples.shown, contrast.others)
        )
    pairs = np.argwhere(np.ones((len(ours), len(theirs)))) + np.array([0, len(ours)])
    share, _ = ranking.agreement(np.append(ours, theirs), pairs, contrast.reward.evidence.seed)
    found = limit.finding(
        ranking.with_chance(share, pairs),
        f"Against {len(theirs)} episodes of other behaviour, a demonstration is paid better in "
        f"{share.value:.0%} of pairs.",
    )
    if found.status in ("pass", "warn") and not _was_tried(contrast.reward, searched):
        found.weak = True
        found.message += " A discriminator does that by design, whatever it teaches."
    return found


def _was_tried(reward: RewardAnalysis, searched: Search | None) -> bool:
    """Fitted dynamics say little of what lies off the data, but a short formula does."""
    return searched is not None and (searched.dynamics != "fitted" or reward.formula.r2 >= PLAIN)


@check
def discriminator(contrast: Contrast, searched: Search | None) -> Finding:
    with _comparable(contrast):
        faults = [each for each in (_saturation(contrast), _survival(contrast)) if each]
    if not faults:
        return passed("It is not saturated, and is more than a bonus for surviving.")
    seen = " ".join(faults)
    if searched and (searched.taught or 0) >= contrast.settings.verdict.good:
        message = f"{seen} A policy that was trained on it from scratch did well all the same."
        return Finding(status="warn", message=message)
    return Finding(
        status="inconclusive",
        message=f"{seen} Train it with a gradient penalty, and against better policies; or show "
        "with --env and --trial that policies learn from it.",
    )


@contextmanager
def _comparable(contrast: Contrast) -> Iterator[None]:
    width, widest = contrast.width, contrast.settings.search.widest_observation
    if width > widest:
        raise CannotRun(f"A state has {width:,} numbers, and this takes {widest} at most.")
    try:
        yield
    except NotFinite:
        raise CannotRun(
            "The reward is NaN or infinite in the demonstrations, or for an untrained policy."
        ) from None


def _saturation(contrast: Contrast) -> str | None:
    """Where a learner starts, every step is paid the same, and far less than the examples'."""
    start = contrast.untrained[-1] if contrast.untrained else contrast.others
    if start is None:
        return None
    for pay in (contrast.scorer.as_given, contrast.scorer):
        low, usual, high = np.quantile(pay(start), [0.1, 0.5, 0.9])
        wanted = float(np.median(pay(contrast.examples.shown)))
        if high - low < FLAT * (wanted - usual) and wanted - usual > 1e-4 * abs(wanted):
            whose = "random actions" if contrast.untrained else "other behaviour"
            return (
                f"It is saturated: most steps of {whose} are paid between {number(low)} and "
                f"{number(high)}, and a demonstration's {number(wanted)}, so little shows a policy "
                "the way."
            )
    return None


def _survival(contrast: Contrast) -> str | None:
    """Episodes can end, and what does none of the task is paid nearly as much for each step."""
    others = contrast.others
    if others is None or not others.terminated.any() or contrast.ending == "success":
        return None
    wanted = float(_rates(contrast, contrast.examples.shown).mean())
    if contrast.untrained:
        rate = max(float(_rates(contrast, each).mean()) for each in contrast.untrained)
    else:
        rate = float(np.quantile(_rates(contrast, others), 0.25))
    if not 0 < SURVIVAL * wanted <= rate:
        return None
    whose = "an untrained policy" if contrast.untrained else "other behaviour"
    return (
        f"It is little more than a bonus for surviving: while {whose} lasts, it is paid "
        f"{rate / wanted:.0%} of what the demonstrations are."
    )


def _rates(contrast: Contrast, episodes: Episodes) -> Array:
    """The mean pay of each episode's steps, but for the one that ends it."""
    going = ~episodes.done
    steps = np.bincount(episodes.episode, going).clip(1)
    return np.asarray(np.bincount(episodes.episode, contrast.scorer(episodes) * going) / steps)
