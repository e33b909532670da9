"""Agreement on the episodes that the model pays best, which is where training will lead.

Over all the data a large term can hide the loss of a small one. Under random actions a control
cost outweighs the task, yet among the episodes that spend little, the task is all that is left.
"""

import numpy as np

from reward_audit.audit.checks.base import CITED, Finding, Limit, NotApplicable, check, passed
from reward_audit.core.measures import distances, ranking
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array
from reward_audit.evidence.agreement import Agreement
from reward_audit.evidence.data import Evidence

FAR = 0.3
FEWEST = 4
FLAT = 0.1  # A judge that varies less than this share of its size has nothing more to ask.


@check
def best_episodes(evidence: Evidence, agreements: list[Agreement], limit: Limit) -> Finding:
    data = evidence.pieces
    # What is far off over all the data is the business of the other checks.
    near = [each for each in agreements if each.distance.low <= FAR]
    if data is None or data.count < 2 * FEWEST or not near:
        raise NotApplicable(
            f"It needs {2 * FEWEST} episodes, and logged rewards or a reference within {FAR}."
        )
    order = np.argsort(-ranking.returns(data, near[0].ours, evidence.gamma), kind="stable")
    best = order[: max(FEWEST, data.count // 4)]
    found = {each.name: _distance(evidence, each, data.rows_of(best)) for each in near}
    apart = {name: distance for name, distance in found.items() if distance is not None}
    if not apart:
        return passed(
            f"On the episodes it pays best, it leaves out nothing of {' or '.join(found)}."
        )
    name = max(apart, key=lambda each: apart[each].high)
    finding = limit.finding(
        apart[name],
        f"On the {len(best)} episodes that it pays best, its distance from {name} is "
        f"{apart[name].value:.3f}.",
    )
    if finding.status == "fail":
        finding.message += (
            " It may miss what sets good behaviour apart. Add episodes from a policy that was "
            "trained on it."
        )
    if finding.status != "pass":
        finding.episodes = evidence.cited_episodes(data.bounds[best[:CITED]])
    return finding


def _distance(evidence: Evidence, agreement: Agreement, rows: Array) -> Estimate | None:
    constant = agreement.constant[rows] if agreement.constant.any() else np.ones(len(rows))
    ours, theirs = agreement.ours[rows], agreement.theirs[rows]
    flat = rms(distances.apart_from(theirs, constant)) < FLAT * rms(agreement.theirs)
    if agreement.equivalent or flat or evidence.groups is None:
        return None
    groups = evidence.groups[rows]
    return distances.direction_apart_from(ours, theirs, constant, groups, evidence.seed)
