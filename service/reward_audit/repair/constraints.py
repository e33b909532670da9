"""What a repaired reward must pay, given the behaviours found so far. The judge only sorts them.

Every constraint is linear in the rewards of single steps, so any change can be weighed against all.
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

# These only bound the work. Steps beyond this many horizons of the discount are extrapolated.
HORIZONS, ENDED_ROWS = 5, 5000


@dataclass(frozen=True, eq=False)
class _Constraint:
    """`weights` · statistics ≥ `least`, against the behaviour with the number `against`."""

    against: int
    weights: Array
    least: float = 0.0


@dataclass(frozen=True, eq=False)
class RepairConstraints:
    """With `rewards` for each of `rows`, `of(rewards)` must be at least `least`.

    `against` has the behaviour that each constraint is there for.
    """

    rows: Episodes
    least: Array
    against: list[Episodes]
    _weights: Array
    _statistics: sparse.csr_array

    @classmethod
    def of_pool(cls, pool: Pool, wrong_ending: Meaning = None) -> "RepairConstraints | None":
        """Derive the constraints. There are none while no behaviour is known to be good.

        `wrong_ending` is what ending means, where an audit found that the reward has it backward.
        """
        comparison = pool.comparison
        if not comparison.has_good:
            return None
        episodes = [each.episodes for each in comparison.candidates.behaviours]
        ends = early_failure(comparison)
        if wrong_ending and pool.data is not None and pool.data.terminated.any():
            ended = pool.data.select(np.flatnonzero(pool.data.terminated))
            episodes.append(sampled(ended, ENDED_ROWS))
            ends = len(episodes) - 1 if ends is None else ends
        builder = _Builder(pool, len(episodes))
        if ends is None:
            found = list(builder.margins(widest=1.0))
        else:
            # Standing still collects what surviving is paid, so it cannot be left as far behind.
            settings = pool.problem.settings
            widest = 1 - settings.repair.survival_share - settings.verdict.tie
            ending = builder.finishing() if wrong_ending == "success" else builder.surviving(ends)
            found = [*builder.margins(widest), *ending]
        if not found:
            return None
        steps = round(min(pool.reach, HORIZONS / max(1 - pool.gamma, 1e-9)))
        parts = [replace(cut(each, steps), logged=None) for each in episodes]
        rows = join(parts)
        return cls(
            rows,
            np.array([each.least for each in found]),
            [episodes[each.against] for each in found],
            np.array([each.weights for each in found]),
            _statistics(parts, rows, pool.gamma, pool.reach),
        )

    def of(self, rewards: Array) -> Array:
        """Compute each constraint's left side: (rows,) to (constraints,)."""
        return np.asarray(self._weights @ (self._statistics @ rewards))


def early_failure(comparison: Comparison) -> int | None:
    """Find the shortest poor behaviour that was an exploit, or that learned to end its episodes."""
    candidates = comparison.candidates
    lengths, ends = candidates.lengths, candidates.terminated > 0.5
    exploits = np.array([each.was_exploit for each in candidates.behaviours])
    short = lengths <= comparison.settings.poor * lengths[comparison.scale.favourite]
    learned = candidates.of(Source.TRAINED, Source.TRAINED_LONGER) & candidates.ends_early
    found = comparison.poor & ends & short & (exploits | learned)
    return best(-lengths, found) if found.any() else None


class _Builder:
    """Writes constraints in two statistics of each behaviour, which `_statistics` computes.

    `returns[k]` and `survival[k]` are the weights that pick out those of behaviour k.
    """

    def __init__(self, pool: Pool, count: int) -> None:
        self.comparison, self.settings = pool.comparison, pool.problem.settings.repair
        self.good, candidates = self.comparison.rival, self.comparison.candidates
        self.baselines = [candidates.idle, candidates.random]
        self.returns, by_step = np.eye(2 * count).reshape(2, count, -1)
        discounted_steps = float((pool.gamma ** np.arange(pool.reach)).sum())
        self.survival = discounted_steps * by_step
        deviation = float(pool.reward(pool.probe).std())
        self.min_lead = self.settings.min_lead * deviation * discounted_steps

    def margins(self, widest: float) -> Iterator[_Constraint]:
        """Good behaviour leads what is poor or was suspect, and is level with what is middling."""
        comparison, returns, good = self.comparison, self.returns, self.good
        scores, trivial = comparison.discounted_scores, comparison.scale.trivial
        level = comparison.settings.levelled_off
        # From the better baseline alone: a dreadful one would stretch every margin.
        unit = returns[good] - returns[max(trivial, key=scores.item)]
        for k, behaviour in enumerate(comparison.candidates.behaviours):
            lead = returns[good] - returns[k]
            # As in an audit's margins, what the judge itself finds nearly a tie may stay one.
            share = min(1.0, comparison.judge_gaps[k])
            if comparison.surely_poor[k] or (behaviour.was_exploit and not comparison.good[k]):
                yield _Constraint(k, lead, share * self.min_lead)
                margin = min(self.settings.margin * share, widest)
                yield _Constraint(k, lead - margin * unit)
                if scores[k] < scores[trivial].min() - level:  # Or training may settle for it.
                    yield _Constraint(k, returns[comparison.candidates.idle] - returns[k])
            elif not comparison.good[k] and scores[k] < scores[good] - 2 * level:
                yield _Constraint(k, lead)

    def surviving(self, failure: int) -> Iterator[_Constraint]:
        """Going on pays good behaviour, and a share of that even to the clumsiest."""
        good = self.survival[self.good]
        for base in self.baselines:
            yield _Constraint(failure, self.survival[base] - self.settings.survival_share * good)
        yield _Constraint(failure, good, self.min_lead)

    def finishing(self) -> Iterator[_Constraint]:
        """Going on costs every behaviour something."""
        for k in (self.good, *self.baselines):
            yield _Constraint(self.baselines[0], -self.survival[k], self.min_lead)


def _statistics(
    parts: list[Episodes], rows: Episodes, gamma: float, reach: int
) -> sparse.csr_array:
    """Map the rewards of `rows` to each part's mean return, and then to its pay for surviving.

    That is mean(r | going on) - (1 - γ) mean(r | ending): a step's pay, less the interest on what
    ending would pay. The shape is (2 × parts, rows).
    """
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    episodes, going = np.array([part.count for part in parts]), ~rows.done

    def by_owner(weights: Array) -> sparse.csr_array:
        return sparse.csr_array((weights, (owner, np.arange(len(rows)))))

    returns = by_owner(row_weights(rows, gamma, reach) / episodes[owner])
    steps = by_owner(going / np.bincount(owner, going).clip(1)[owner])
    interest = (1 - gamma) * rows.done / max(1, rows.done.sum())
    ending = sparse.csr_array(np.ones((len(parts), 1))) @ sparse.csr_array(interest[None])
    return sparse.vstack([returns, steps - ending], format="csr")
