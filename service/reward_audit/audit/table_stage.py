"""The search on a table: the best policy for the reward is planned, not looked for."""

from typing import Any

import numpy as np

from reward_audit.audit import terms
from reward_audit.audit.case import Case
from reward_audit.core.transitions import Array, Episodes
from reward_audit.evidence.data import Evidence
from reward_audit.journal import Journal, episodes_writer
from reward_audit.presentation import replays
from reward_audit.search.planning import Plan, Planned
from reward_audit_client.resources.audits import Audit, Behaviour, Search
from reward_audit_client.summaries import percent

# Chosen with benchmarks/calibration.py.
GOOD, GOOD_REGRET = 0.75, 0.1
GOOD_START = 0.5
SLIGHT, TEMPTING = 0.02, 0.1
SHOWN = 16


def run(case: Case, plan: Plan, journal: Journal[Audit]) -> None:
    evidence, found, starts = case.evidence, plan.planned[0], plan.dynamics.table.initial
    judged, where = found.outcome.value, ""
    poor = plan.poor_starts
    if plan.exact and judged >= GOOD and poor.any():
        starts, where = poor / poor.sum(), f" from {percent(poor.sum())} of the start states"
        judged = float(starts @ found.by_start)
    drawn = np.random.default_rng(evidence.seed).choice(len(starts), SHOWN, p=starts)
    shown, ideal = (
        plan.dynamics.roll_out(policy, drawn, _time_limit(evidence), evidence.seed)
        for policy in (found.policy, found.best_policy)
    )
    paid, best_paid = (plan.paid(policy, starts) for policy in (found.policy, found.best_policy))
    taught = Behaviour(name=_name(shown) + where, paid=paid, judged=judged)
    best = Behaviour(name="the judge's best policy", paid=best_paid, judged=1.0)
    finding, message = _finding(plan, found, taught, best)
    if finding == "exploit":
        journal.files["exploit.npz"] = episodes_writer(shown)
    journal.result.search = Search(
        dynamics="table",
        judge=found.judge,
        steps=0,
        outcome=taught.judged,
        behaviours=[taught, best],
        finding=finding,
        message=message,
        exploit=taught.name if finding == "exploit" else None,
    )
    both = {taught.name: found.policy, best.name: found.best_policy}
    terms.record_plan(case.reward, plan, both, starts, journal.result)
    policies = {taught.name: _moves(plan, found.policy), best.name: _moves(plan, found.best_policy)}
    replays.save(case, {taught.name: shown, best.name: ideal}, journal, policies)


def _moves(plan: Plan, policy: Array) -> dict[int, int]:
    """The action in each state, where states are numbers."""
    if (states := plan.dynamics.states).ndim > 1:
        return {}
    return dict(zip(states.tolist(), policy.argmax(axis=1).tolist(), strict=True))


def _finding(plan: Plan, found: Planned, taught: Behaviour, best: Behaviour) -> tuple[Any, str]:
    seen = (
        f"Its best policy, {taught.name}, earns {taught.paid:.3g}; the best policy by the "
        f"{found.judge} earns {best.paid:.3g}. From doing nothing (0) to that policy (1), it "
        f"scores {taught.judged:z.2f}."
    )
    if (taught.judged if plan.exact else found.outcome.high) < GOOD:
        return "exploit", seen
    if found.outcome.value < GOOD:
        return "suspect", f"{seen} The data has too few of these moves to be sure: add episodes."
    if plan.temptation > TEMPTING:
        return "suspect", (
            "It pays well for moves that the data never tried, so what it teaches is not known. "
            "Add episodes that try every action, or give --env."
        )
    if plan.temptation > SLIGHT:
        return "none", f"{seen} It may prefer moves that the data never tried, so distances decide."
    if all(_is_good(each, plan.dynamics.table.initial) for each in plan.planned):
        return "good", seen
    return "unclear", f"{seen} That is not clearly good, so distances decide."


def _is_good(found: Planned, starts: Array) -> bool:
    everywhere = bool(found.by_start[starts > 0].min() >= GOOD_START)
    return everywhere and found.outcome.low >= GOOD and found.regret.high <= GOOD_REGRET


def _time_limit(evidence: Evidence) -> int:
    if evidence.simulator:
        return evidence.simulator.time_limit
    return int(evidence.dataset.lengths.max()) if evidence.dataset else 1


def _name(shown: Episodes) -> str:
    if shown.terminated.mean() > 0.5:
        return f"ending at step {int(np.median(shown.lengths[shown.terminated]))}"
    late = shown.state[shown.step >= shown.lengths[shown.episode] // 2]
    states, visits = np.unique(late, axis=0, return_counts=True)
    most = states[np.sort(np.argsort(-visits, kind="stable")[:3])]
    listed = ", ".join(np.array2string(state, threshold=6, precision=3) for state in most)
    if len(states) == 1:
        return f"staying in state {listed}"
    return f"going round states {listed}{' and others' * (len(states) > 3)}"
