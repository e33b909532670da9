"""Why each episode ended. Termination and truncation stay apart, and a guess is never silent."""

import numpy as np

from reward_audit.core.transitions import Array, Ending
from reward_audit.inputs.trajectories.steps import Steps
from reward_audit_client.resources.uploads import Endings, Note

SHARED_LENGTH = 3  # This many episodes of exactly the longest length are no coincidence.


def decide(
    steps: Steps, last: Array, lengths: Array, word: Endings | None, notes: list[Note]
) -> Array:
    """The `Ending` of the episodes that end at rows `last`."""
    if steps.endings is not None:
        return np.asarray(steps.endings[last], np.int8)
    limit = steps.time_limit
    longest = lengths == lengths.max()
    shared = longest & (longest.sum() >= SHARED_LENGTH)
    at_limit = shared if limit is None else lengths >= limit
    timeouts = np.zeros(len(last), bool) if steps.timeouts is None else steps.timeouts[last]
    endings = np.full(len(last), Ending.TRUNCATED, np.int8)

    def infer(which: Array, ending: Ending, reason: str) -> None:
        endings[which] = ending
        if count := int(which.sum()):
            kind = "time limits" if ending == Ending.TRUNCATED else "terminations"
            notes.append(Note("inferred", count, f"{count} endings are taken as {kind}: {reason}."))

    at_limit_reason = f"they come after {limit or lengths.max()} steps, " + (
        "the time limit" if limit else "the length that the longest episodes share"
    )
    if steps.terminals is not None:
        terminals = steps.terminals[last]
        endings[terminals] = Ending.TERMINATED
        if steps.timeouts is None:
            infer(terminals & at_limit, Ending.TRUNCATED, at_limit_reason)
        elif timeouts.sum() >= SHARED_LENGTH and terminals[timeouts].all():
            infer(timeouts, Ending.TRUNCATED, "every timeout is flagged terminal as well")
        return endings
    if steps.dones is not None and steps.timeouts is not None:
        endings[steps.dones[last] & ~timeouts] = Ending.TERMINATED
        return endings

    undecided = ~timeouts if steps.dones is None else steps.dones[last]
    if limit is not None or word is None:
        infer(undecided & at_limit, Ending.TRUNCATED, at_limit_reason)
        undecided = undecided & ~at_limit
    if word is not None:
        endings[undecided] = Ending[word.upper()]
        return endings
    if limit is not None:
        infer(undecided, Ending.TERMINATED, f"they come before the time limit of {limit} steps")
        return endings
    if steps.dones is not None:
        early = undecided & (shared.any() | ~longest)
        infer(early, Ending.TERMINATED, "the environment ended them, and ran other episodes longer")
        undecided = undecided & ~early
    endings[undecided] = Ending.UNKNOWN
    if count := int(undecided.sum()):
        message = (
            f"The file does not say why {count} episodes ended. Give --time-limit, --endings or "
            "--env; checks that depend on it are inconclusive."
        )
        notes.append(Note("unknown", count, message))
    return endings
