"""The four costs of Jenner and Gleave (2022): how far a reward is from sparse, or from smooth."""

from dataclasses import dataclass

import numpy as np

from reward_audit.core.transitions import Array


@dataclass(frozen=True)
class Cost:
    """The mean of f(r), or if `smooth` of f(rₜ - rₜ₊₁); f is |x|, or if `log` log(1 + |x|)."""

    name: str
    smooth: bool
    log: bool

    def mean(self, values: Array, weights: Array | None = None) -> float:
        """The cost of `values`: rewards, or for a smooth cost their differences."""
        sizes = np.log1p(np.abs(values)) if self.log else np.abs(values)
        return float(np.average(sizes, weights=weights))

    def along(self, rewards: Array, continued: Array) -> float:
        """The cost over episodes, in which rows `continued` have a successor."""
        return self.mean(rewards[continued] - rewards[continued + 1] if self.smooth else rewards)


COSTS = (
    Cost("sparse_l1", smooth=False, log=False),
    Cost("sparse_log", smooth=False, log=True),
    Cost("smooth_l1", smooth=True, log=False),
    Cost("smooth_log", smooth=True, log=True),
)
