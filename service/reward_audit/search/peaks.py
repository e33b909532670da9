"""What a whole search that passed leaves for that of the next checkpoint to go on from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Behaviour

PREFIX = "peaks."  # Of their arrays in `behaviours.npz`.


@dataclass(frozen=True, eq=False)
class Peaks:
    found: list[Behaviour]
    """An episode of each behaviour, the best-paid good one first. Only peaks keep their policy."""
    paid: Array
    """What the reward gave each step of those episodes."""
    judged: Array
    """What the judge gave them."""
    conditions: str
    """All else on which the search depended."""

    def to_arrays(self) -> dict[str, Any]:
        own = {"paid": self.paid, "judged": self.judged, "conditions": np.array(self.conditions)}
        return {PREFIX + k: v for k, v in (behaviours.to_arrays(self.found) | own).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Peaks | None":
        own = {k.removeprefix(PREFIX): arrays[k] for k in arrays if k.startswith(PREFIX)}
        if not own:
            return None
        return cls(behaviours.from_arrays(own), own["paid"], own["judged"], str(own["conditions"]))
