"""Agreement on the episodes that the model pays best, which is where training will lead.

Over all the data a large term can hide the loss of a small one. Under random actions a control
cost outweighs the task, yet among the episodes that spend little, the task is all that is left.
"""

import numpy as np

from reward_audit.audits.checks.judging import EVIDENCE, Limit, NotApplicable, limit_of
from reward_audit.audits.subject import Subject, Yardstick
from reward_audit.core import distances, ranking
from reward_audit.core.intervals import Estimate
from reward_audit.core.transitions import Array, Episodes
from reward_audit.core.unshaping import rms
from reward_audit_client.resources.audits import Check

NAME = "best_episodes"
# Twice the limit over all the data, since these episodes differ less from each other.
FAR = 0.3
DISTANCE = Limit(warn=0.2, fail=FAR)
FEWEST = 4
FLAT = 0.1  # A yardstick that varies less than this share of its size has nothing more to ask.


def best_episodes(subject: Subject) -> Check:
    """It never fails: what sets good episodes apart may not matter, and only more data can tell."""
    data = subject.sample.data
    # What is far off over all the data is the business of the other checks.
    near = [each for each in subject.yardsticks if each.distance.low <= FAR]
    if not isinstance(data, Episodes) or data.count < 2 * FEWEST or not near:
        raise NotApplicable(
            f"It needs {2 * FEWEST} episodes, and logged rewards or a reference within {FAR}."
        )
    order = np.argsort(-ranking.returns(data, subject.residual, subject.gamma), kind="stable")
    best = order[: max(FEWEST, data.count // 4)]
    rows = np.isin(data.episode, best)
    found = {each.name: _distance(subject, each, rows, data) for each in near}
    apart = {name: distance for name, distance in found.items() if distance is not None}
    if not apart:
        message = f"On the episodes it pays best, it leaves out nothing of {' or '.join(found)}."
        return Check(name=NAME, status="pass", message=message)
    name = max(apart, key=lambda each: apart[each].high)
    check = limit_of(subject, "best_episodes", DISTANCE).check(
        NAME,
        apart[name],
        f"On the {len(best)} episodes that it pays best, its distance from {name} is "
        f"{apart[name].value:.3f}.",
    )
    if check.status == "fail":
        check.status = "inconclusive"
        check.message += (
            " It may miss what sets good behaviour apart. Add episodes from a policy that was "
            "trained on it."
        )
    if check.status != "pass" and isinstance(subject.data, Episodes):
        starts = subject.sample.origin[data.bounds[best[:EVIDENCE]]]
        check.episodes = subject.data.episode[starts[starts >= 0]].tolist()
    return check


def _distance(
    subject: Subject, yardstick: Yardstick, rows: Array, data: Episodes
) -> Estimate | None:
    constant = subject.constant[rows] if subject.constant.any() else np.ones(rows.sum())
    ours, theirs = yardstick.ours[rows], yardstick.residual[rows]
    flat = rms(distances.apart_from(theirs, constant)) < FLAT * rms(yardstick.residual)
    if yardstick.equivalent or flat:
        return None
    return distances.direction_apart_from(ours, theirs, constant, data.episode[rows], subject.seed)
