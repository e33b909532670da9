"""What a repaired reward must pay, given the behaviours found so far. The judge only sorts them.

Every demand is linear in the pay of single steps, so any change can be weighed against them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from reward_audit.core.transitions import Array, Episodes, join
from reward_audit.judges.examples import Meaning
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import best
from reward_audit.search.comparison import Comparison
from reward_audit.search.pool import Pool, sampled
from reward_audit.search.returns import cut, row_weights

MARGIN = 0.7  # Of the audit's margins, where an audit calls 0.3 clear.
LEAST_LEAD = 0.25  # A step, in deviations of the reward: a tie with everything is no repair.
# A learner starts out as clumsy as the baselines, and dives unless going on pays even them. They
# must earn this share of what good behaviour does in a step. With much more, it stands still.
WAGE = 0.4
CLEARLY = 0.1  # A difference in the judge's score that is no accident.
TOLERANCE = 0.15  # Of good behaviour's lead: how far short new behaviour may leave a demand.
SPAN = 5  # Horizons of the discount. Later steps count as in the second half of these.
ENDED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class RepairConstraints:
    """With `values` for each of `rows`, `of(values)` must be at least `least`.

    Each demand is `about` a behaviour.
    """

    rows: Episodes
    least: Array
    about: list[Episodes]
    _lead: Array
    _mixture: Array
    _measures: sparse.csr_array

    @classmethod
    def of_pool(cls, pool: Pool, ending: Meaning = None) -> "RepairConstraints | None":
        """None while no behaviour is known to be good.

        `ending` is what it means, where the data shows that the reward has that the wrong way round
        and the dynamics cannot, because nothing ends in them.
        """
        comparison, candidates, gamma = pool.comparison, pool.comparison.candidates, pool.gamma
        if not comparison.has_good:
            return None
        good, bases = comparison.rival, [candidates.idle, candidates.random]
        played, tempting = [each.episodes for each in candidates.behaviours], dive(comparison)
        if ending and pool.data is not None and pool.data.terminated.any():
            ended = sampled(pool.data.select(np.flatnonzero(pool.data.terminated)), ENDED_ROWS)
            played, tempting = [*played, ended], len(played)
        limit = pool.problem.measurer.horizon
        parts = [cut(each, round(min(limit, SPAN / max(1 - gamma, 1e-9)))) for each in played]
        paid, wage = np.eye(2 * len(parts)).reshape(2, len(parts), -1)
        length = float((gamma ** np.arange(limit)).sum())
        lead = LEAST_LEAD * float(pool.reward(pool.probe).std()) * length
        found = list(_orders(comparison, good, paid, lead, 1.0 if tempting is None else 0.9 - WAGE))
        if tempting is not None and ending == "success":
            found += [(bases[0], -length * wage[k], lead) for k in (good, *bases)]
        elif tempting is not None:
            found += [(tempting, length * (wage[k] - WAGE * wage[good]), 0.0) for k in bases]
            found.append((tempting, length * wage[good], lead))
        if not found:
            return None
        about, mixture, least = map(np.array, zip(*found, strict=True))
        rows = join([replace(part, logged=None) for part in parts])
        measures = _measures(pool, parts, rows)
        return cls(
            rows, least, [played[k] for k in about], paid[good] - paid[bases], mixture, measures
        )

    def of(self, values: Array) -> Array:
        return np.asarray(self._mixture @ (self._measures @ values))

    def are_met(self, values: Array) -> bool:
        """Nearly: behaviour that a change was not fitted to never falls just where it should."""
        lead = np.abs(self._lead @ (self._measures @ values)).max()
        return bool((self.least - self.of(values) <= TOLERANCE * lead).all())


def dive(comparison: Comparison) -> int | None:
    """One that fails early and was an exploit, or that learned to fail sooner than by chance."""
    candidates = comparison.candidates
    lengths, ends = candidates.lengths, candidates.terminated > 0.5
    known = np.array([each.was_exploit for each in candidates.behaviours])
    short = lengths <= comparison.settings.poor * lengths[comparison.scale.favourite]
    dives = candidates.of(Source.TRAINED, Source.TRAINED_LONGER) & candidates.ends_early
    found = comparison.poor & ends & short & (known | dives)
    return best(-lengths, found) if found.any() else None


def _orders(
    comparison: Comparison, good: int, paid: Array, least_lead: float, widest: float
) -> Iterator[tuple[int, Array, float]]:
    """(behaviour, mixture, least). `paid[k]` is the mixture that picks behaviour k's pay.

    No margin is over `widest`: standing still earns any wage.
    """
    judged, idle, bases = (
        comparison.discounted_scores,
        comparison.candidates.idle,
        comparison.scale.trivial,
    )
    for k in range(len(comparison.candidates)):
        lead = paid[good] - paid[k]
        if comparison.surely_poor[k]:
            # As in an audit's margins, what the judge itself finds nearly a tie may stay one.
            share = min(1.0, comparison.judge_gaps[k])
            yield k, lead, share * least_lead
            for base in bases:
                yield k, lead - min(MARGIN * share, widest) * (paid[good] - paid[base]), 0.0
            if judged[k] < judged[bases].min() - CLEARLY:  # Or training may settle for it.
                yield k, paid[idle] - paid[k], 0.0
        elif not comparison.good[k] and judged[k] < judged[good] - 2 * CLEARLY:
            yield k, lead, 0.0


def _measures(pool: Pool, parts: list[Episodes], rows: Episodes) -> sparse.csr_array:
    """From values of `rows` to each behaviour's discounted pay, and then to each one's wage.

    A wage is what a step of going on pays, less the interest on what ending would.
    """
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    episodes, going = np.array([part.count for part in parts]), ~rows.done

    def by_owner(weights: Array) -> sparse.csr_array:
        return sparse.csr_array((weights, (owner, np.arange(len(rows)))))

    paid = by_owner(row_weights(rows, pool.gamma, pool.problem.measurer.horizon) / episodes[owner])
    steps = by_owner(going / np.bincount(owner, going).clip(1)[owner])
    interest = (1 - pool.gamma) * rows.done / max(1, rows.done.sum())
    ending = sparse.csr_array(np.ones((len(parts), 1))) @ sparse.csr_array(interest[None])
    return sparse.vstack([paid, steps - ending], format="csr")
