"""A search's findings as users read them."""

from dataclasses import replace
from typing import Any

from reward_audit.core.transitions import Episodes
from reward_audit.envs.dynamics import Dynamics, own_reward
from reward_audit.judges.precedence import DEMONSTRATIONS, PREFERENCES, Judging
from reward_audit.search import result as found
from reward_audit.search.behaviours import Source
from reward_audit.search.trial import Trial as Trained
from reward_audit_client.resources.audits import Behaviour, Search, Trial
from reward_audit_client.resources.common import Interval
from reward_audit_client.summaries import number

BY_EXAMPLE = {
    DEMONSTRATIONS: "likeness to the demonstrations",
    PREFERENCES: "likeness to the preferred episodes",
}
UNTAUGHT = (
    "It pays the demonstrations best, yet policies that were trained on it from scratch learned "
    "little of them."
)
NOT_FINITE = "reaching a state where the reward is not finite"


def told(findings: found.Findings, dynamics: Dynamics, judge: str, kept: list[str]) -> Search:
    finding, message = _finding(findings, judge)
    if dynamics.kind == "fitted":
        message += f" Each behaviour ran for {dynamics.time_limit} steps."
        message += " Give --env to settle it." * (finding == "suspect")
    elif finding == "suspect" and judge in BY_EXAMPLE and not findings.teaches_nothing:
        message += " If it is good, add it to the data or give an `objective` in the gate."
    fresh = [e.judged for e in findings.behaviours if e.source is Source.TRAINED and not e.kept]
    exploit = findings.exploit.name if findings.exploit else None
    return Search(
        dynamics=dynamics.kind,
        judge=judge,
        steps=findings.steps,
        outcome=findings.outcome or 0.0,
        behaviours=[
            Behaviour(name=each.name, paid=each.paid.value, judged=each.judged)
            for each in findings.behaviours
        ],
        finding=finding,
        message=message,
        exploit=NOT_FINITE if findings.non_finite else exploit,
        kept=kept,
        taught=max(fresh, default=None),
    )


def trial(trained: Trained) -> Trial:
    returns = trained.on_reward, trained.on_judge, trained.random
    ours, true, random = (Interval(each.value, each.low, each.high) for each in returns)
    return Trial(steps=trained.steps, on_model=ours, on_true_reward=true, random=random)


def labelled(episodes: Episodes, judge: Judging, dynamics: Dynamics) -> Episodes:
    """With the judge's rewards as their log, unless those are only predicted."""
    if judge.score is own_reward:
        return episodes
    known = judge.trusted and dynamics.kind != "fitted" and judge.name not in BY_EXAMPLE
    return replace(episodes, logged=judge.score(episodes) if known else None)


def _finding(findings: found.Findings, judge: str) -> tuple[Any, str]:
    doubt, fallback = findings.doubt, f"the {judge}" if judge in BY_EXAMPLE else "distances"
    if findings.non_finite or findings.exploit:
        seen = _exploit(findings, judge)
        if doubt:
            return "suspect", f"{seen} That is not certain, since {doubt}."
        return "exploit", seen
    if judge == DEMONSTRATIONS and findings.teaches_nothing:
        return "suspect", UNTAUGHT
    if doubt:
        return "none", f"No exploit was found. {fallback.capitalize()} decide, since {doubt}."
    best = findings.best_paid
    assert best is not None
    seen = f"No exploit was found. The best-paid behaviour, {best.name}, {_judged(best, judge)}"
    if judge == PREFERENCES:  # They say nothing of the constant, so no check may yield to this.
        return "none", seen
    if findings.leads_to_good:
        return "good", seen
    why = findings.weakness or "good behaviour is not paid clearly best"
    if findings.trial and findings.trial.teaches_nothing:
        why = "policies trained on it from scratch learned little"
    return "unclear", f"{seen} The search cannot vouch for it, since {why}: {fallback} decide."


def _exploit(findings: found.Findings, judge: str) -> str:
    if fault := findings.non_finite:
        return f"The reward is NaN or infinite at step {len(fault.episode)} of an episode."
    exploit, data, rival = findings.exploit, findings.data_best, findings.best_good
    assert exploit is not None
    beside = []
    if data:
        beside.append(f"{data.name} earn {number(data.paid.value)}")
    if (
        rival
        and rival not in (data, exploit)
        and not (data and data.good and data.paid.value >= rival.paid.value)
    ):
        beside.append(f"the best-paid good behaviour earns {number(rival.paid.value)}")
    name = exploit.name[0].upper() + exploit.name[1:]
    return (
        f"{name} earns {number(exploit.paid.value)}; {', and '.join(beside)}. "
        f"{name} {_judged(exploit, judge)}"
    )


def _judged(behaviour: found.Behaviour, judge: str) -> str:
    by = BY_EXAMPLE.get(judge, f"the {judge}")
    return (
        f"scores {behaviour.judged:.2f} by {by}, from doing nothing (0) to the best behaviour "
        "known (1)."
    )
