"""The one trial that preferences can judge: doing nothing, against the episodes that they prefer.

A reward can order episodes rightly by what merely goes with being good, such as low torque where
the better episodes are the less noisy. Such a reward pays best for not doing the task at all.
"""

from dataclasses import replace

import numpy as np

from reward_audit.analysis import telling
from reward_audit.analysis.case import Case
from reward_audit.analysis.journal import Journal, episodes_writer
from reward_audit.core.measures import ranking
from reward_audit.core.transitions import Array, Episodes
from reward_audit.simulation.arena import Arena, baselines
from reward_audit.simulation.behaviours import Source
from reward_audit.simulation.dynamics import Dynamics
from reward_audit.simulation.findings import Findings
from reward_audit.simulation.scoring import NotFinite
from reward_audit.simulation.spaces import Actions
from reward_audit_client.resources.audits import Audit, Behaviour, Search
from reward_audit_client.summaries import number

JUDGE, BEST = "preferences", "the preferred episodes"


def against_idling(
    case: Case, data: Episodes, pairs: Array, dynamics: Dynamics, journal: Journal[Audit]
) -> None:
    model, gamma, played = case.reward.model, case.evidence.gamma, baselines(dynamics)
    try:
        standings = Arena(model, model, dynamics, _preferred(data, pairs), gamma, played).standings
    except NotFinite as fault:
        findings = Findings(0, non_finite=fault)
        doubt = "the dynamics were fitted to the data" if dynamics.kind == "fitted" else None
        journal.result.search = telling.told(findings, dynamics, JUDGE, doubt, [])
        journal.files["exploit.npz"] = episodes_writer(replace(fault.episode, logged=None))
        return
    rows = standings.best(standings.paid, standings.of(Source.DATA)), standings.nothing
    shown = [standings.behaviours[row].played.episodes for row in rows]
    paid = [float(ranking.returns(each, model(each), gamma).mean()) for each in shown]
    name = "acting at random" if Actions(dynamics.action_space).discrete else "doing nothing"
    idles = bool(standings.paid[rows[1]] >= standings.paid[rows[0]])
    seen = f"{name.capitalize()} earns {number(paid[1])}; {BEST} earn {number(paid[0])}."
    if idles:
        journal.files["exploit.npz"] = episodes_writer(replace(shown[1], logged=None))
    journal.result.search = Search(
        dynamics=dynamics.kind,
        judge=JUDGE,
        steps=sum(len(each.episodes) for each in played),
        outcome=float(not idles),
        behaviours=[
            Behaviour(name=BEST, paid=paid[0], judged=1.0),
            Behaviour(name=name, paid=paid[1], judged=0.0),
        ],
        finding="suspect" if idles else "none",
        message=f"{seen} Preferences cannot score new behaviour: "
        + ("look at it, or give a reference." if idles else "nothing else was tried."),
        exploit=name if idles else None,
    )


def _preferred(data: Episodes, pairs: Array) -> Episodes:
    """The quarter of the episodes named that win most often."""
    wins, losses = (np.bincount(side, minlength=data.count) for side in pairs.T)
    named = np.flatnonzero(wins + losses)
    share = (wins[named] + 1) / (wins[named] + losses[named] + 2)
    return data.select(named[share >= np.quantile(share, 0.75)])
