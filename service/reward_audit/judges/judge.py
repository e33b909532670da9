"""The judge: what says which behaviour is good."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from reward_audit.config import VerdictSettings
from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.dynamics import Score
from reward_audit.judges.examples import Examples

ROUNDING = 1e-4  # One copy of a reward may work in single precision, and the other in double.


class Kind(StrEnum):
    """In order of precedence. What the user says comes before what a simulator's authors meant."""

    SUCCESS = "success flag"
    OBJECTIVE = "objective"
    DEMONSTRATIONS = "demonstrations"
    LOG = "logged rewards"
    REFERENCE = "reference"
    PREFERENCES = "preferences"
    ENVIRONMENT = "environment's reward"


@dataclass(frozen=True, eq=False)
class Judge:
    kind: Kind
    score: Score
    """One value for each step of any episodes."""
    data: Episodes | None = None
    """The dataset, as `score` takes it."""
    target: float | None = None
    """The sum of `score` over an episode of a competent policy. A success flag's is 1."""
    predicted: bool = False
    """It is a regression on the log, and is not to be trusted off the data."""
    may_be_copy: bool = False
    """Nothing in the data tells it from the reward, and nothing else says that it is the task."""
    fitted_to_log: bool = False
    """It knows no more than the log does, so it cannot show itself to differ from the reward."""
    log_scale: float = 1.0
    """What `score` is multiplied by to give the log."""

    @property
    def examples(self) -> Examples | None:
        return self.score if isinstance(self.score, Examples) else None


def precedence(kind: Kind, doubtful: bool) -> tuple[bool, int]:
    """Return the key that sorts judges. One that is predicted, or may be a copy, is `doubtful`."""
    return doubtful, list(Kind).index(kind)


def is_copy(rewards: Array, judged: Array, settings: VerdictSettings) -> bool:
    """Whether a judge's values for some steps are the reward's own."""
    equal = np.isclose(rewards, judged, ROUNDING, ROUNDING * np.median(np.abs(judged)))
    return bool(equal.mean() >= settings.copy_share)
