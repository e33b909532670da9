"""CMA-ES (Hansen, 2016) over the parameters of a controller."""

import numpy as np

from reward_audit.core.transitions import Array

MOST_COVARIED = 100  # With more parameters, a full covariance is not learned in time to help.


class Evolution:
    """It maximises. `spread` is how far from `mean` each parameter is first tried."""

    def __init__(self, mean: Array, spread: Array, population: int, seed: int) -> None:
        from cmaes import CMA, SepCMA  # It loads scipy.stats, which only a search should wait for.

        self._origin, self._unit, self.spread = mean, spread, spread
        kind = CMA if len(mean) <= MOST_COVARIED else SepCMA
        self._strategy = kind(np.zeros(len(mean)), 1.0, seed=seed, population_size=population)

    @property
    def mean(self) -> Array:
        return np.asarray(self._origin + self._unit * self._strategy.mean)

    def ask(self) -> Array:
        self._asked = [self._strategy.ask() for _ in range(self._strategy.population_size)]
        tried = self._origin + self._unit * np.array(self._asked)
        self.spread = 0.8 * self.spread + 0.2 * tried.std(axis=0)
        return np.asarray(tried)

    def tell(self, values: Array) -> None:
        """A generation in which all are level says nothing, and would only narrow the search."""
        if np.ptp(values) > 0:
            self._strategy.tell(list(zip(self._asked, (-values).tolist(), strict=True)))
