"""Find, for each cost, the potential that makes a reward cheapest (Jenner and Gleave, 2022)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse

from reward_audit.core.shaping import exact
from reward_audit.core.shaping.convex import least_costs
from reward_audit.core.shaping.costs import COSTS, Cost
from reward_audit.core.shaping.network import fit_networks
from reward_audit.core.shaping.potentials import (
    Lookup,
    Network,
    PolynomialBasis,
    Probe,
    Sum,
    shaping,
)
from reward_audit.core.split import Part, Split, split
from reward_audit.core.transitions import Array, Episodes, Progress, Table, ignore_progress, join

TIE = 0.01  # A richer potential must lower the cost by this share.
# A probe makes the exported model run the original three times a transition, so it must earn more.
PROBE_TIE = 0.03
NOTHING = 1e-4  # Where the convex fit leaves only this share of a cost, no network is fitted.


@dataclass(frozen=True, eq=False)
class Simplified:
    """`moved` is what S'-redistribution adds to each row of a table, where that was asked for."""

    cost: Cost
    before: float
    after: float
    potential: Sum
    moved: Array | None = None


def simplify_table(
    table: Table, rewards: Array, gamma: float, redistribute: bool = False
) -> list[Simplified]:
    """The optimum over the whole table: exact for L1, and a local one from there for log."""
    states = np.arange(table.states)
    matrix = exact.shaping_matrix(table, states, gamma)
    if redistribute:
        matrix = sparse.hstack([matrix, exact.redistribution_matrix(table)], format="csr")
    results = []
    for costs in _by_kind(COSTS):
        terms = exact.table_terms(table, rewards, matrix, costs[0].smooth)
        for cost, x in zip(costs, _solve(terms, costs), strict=True):
            before, after = (cost.mean(v, terms.weights) for v in (terms.offset, terms.at(x)))
            potential = Sum((Lookup(states, x[: table.states]),))
            moved = matrix[:, table.states :] @ x[table.states :] if redistribute else None
            results.append(_no_worse(Simplified(cost, before, after, potential, moved)))
    return results


def simplify_episodes(
    data: Episodes,
    rewards: Array,
    probe: Probe | None,
    gamma: float,
    seed: int,
    device: torch.device,
    progress: Progress = ignore_progress,
) -> list[Simplified]:
    """Fit potentials on some episodes, choose on others, and report costs on a third part.

    `probe` finds the model's own shaping; there is none if it is no function of one transition.
    Smooth costs are left out where no transition follows another.
    """
    parts = split(data, seed)
    paired = all(len(part.data.continued) for part in vars(parts).values())
    costs = [cost for cost in COSTS if paired or not cost.smooth]
    search = _Search(parts, rewards, costs, gamma)
    if data.discrete_states:
        search.tables()
    else:
        if probe is not None:
            for part in vars(parts).values():
                probe.remember(part.data.path, probe(data.path)[part.places(data)])
        search.polynomials(probe, device)
        progress(0.25)
        search.networks(seed, device, lambda done: progress(0.25 + 0.75 * done))
    return [
        _no_worse(
            Simplified(
                cost,
                search.cost(cost, Sum(), parts.report),
                search.cost(cost, search.best[cost], parts.report),
                search.best[cost],
            )
        )
        for cost in costs
    ]


class _Search:
    """Offers ever richer potentials, and keeps for each cost the best on the choosing part."""

    def __init__(self, parts: Split, rewards: Array, costs: list[Cost], gamma: float) -> None:
        self.parts, self.rewards, self.costs, self.gamma = parts, rewards, costs, gamma
        self.best = dict.fromkeys(costs, Sum())
        self._before = {cost: self.cost(cost, Sum(), parts.choose) for cost in costs}
        self._lowest = dict(self._before)
        self._rounding = 1e-6 * float(np.abs(rewards).mean())

    def shaped(self, potential: Sum, part: Part) -> Array:
        return np.asarray(self.rewards[part.rows] + shaping(potential, part.data, self.gamma))

    def cost(self, cost: Cost, potential: Sum, part: Part) -> float:
        return cost.along(self.shaped(potential, part), part.data.continued)

    def offer(self, cost: Cost, potential: Sum, tie: float = TIE) -> None:
        if (value := self._if_better(cost, potential, tie)) is not None:
            self.best[cost], self._lowest[cost] = potential, value

    def _if_better(self, cost: Cost, potential: Sum, tie: float = TIE) -> float | None:
        value = self.cost(cost, potential, self.parts.choose)
        return value if value < self._lowest[cost] * (1 - tie) - self._rounding else None

    def tables(self) -> None:
        data, rewards = self.parts.fit.data, self.rewards[self.parts.fit.rows]
        states = np.union1d(data.state, data.next_state)
        for costs in _by_kind(self.costs):
            terms = exact.episode_terms(data, rewards, states, self.gamma, costs[0].smooth)
            for cost, x in zip(costs, _solve(terms, costs), strict=True):
                self.offer(cost, Sum((Lookup(states, x),)))

    def polynomials(self, probe: Probe | None, device: torch.device) -> None:
        data = self.parts.fit.data
        basis = PolynomialBasis.of(data.path)
        values = basis.of_scaled(basis.scale.on(device, data.path))
        if probe is not None:
            probed = probe(data.path)
            # The probe asks about impossible transitions, where a model may answer anything.
            if np.isfinite(probed).all() and np.ptp(probed) > 0:
                values = torch.column_stack([values, values.new_tensor(probed - probed.mean())])
        discounts = values.new_tensor(data.discounts(self.gamma))[:, None]
        design = discounts * values[data.target] - values[data.source]
        offset = torch.as_tensor(self.rewards[self.parts.fit.rows], device=device).double()
        first = data.continued
        for costs in _by_kind(self.costs):
            if costs[0].smooth:
                design, offset = (v[first] - v[first + 1] for v in (design, offset))
            for size in sorted({1 + len(basis.linear), basis.size, values.shape[1]}):
                for cost, x in zip(costs, least_costs(design[:, :size], offset), strict=True):
                    weights = x.cpu().numpy()
                    if probe is None or size <= basis.size:
                        self.offer(cost, Sum((basis.potential(weights),)))
                        continue
                    weights[0] -= weights[-1] * probed.mean()
                    scaled = replace(probe, weight=float(weights[-1]))
                    self.offer(cost, Sum((scaled, basis.potential(weights[:-1]))), PROBE_TIE)

    def networks(self, seed: int, device: torch.device, progress: Progress) -> None:
        least = {cost: max(self._rounding, NOTHING * self._before[cost]) for cost in self.costs}
        costs = [cost for cost in self.costs if self._lowest[cost] > least[cost]]
        if not costs:
            return
        parts = self.parts.fit, self.parts.choose
        data, held_out = join([each.data for each in parts]), len(self.parts.choose.data.path)
        left = np.hstack([[self.shaped(self.best[c], each) for c in costs] for each in parts])

        def added(networks: list[Network]) -> list[tuple[Cost, Sum]]:
            return [
                (c, Sum((*self.best[c].parts, n))) for c, n in zip(costs, networks, strict=True)
            ]

        def help_yet(networks: list[Network]) -> bool:
            return any(self._if_better(*each) is not None for each in added(networks))

        for each in added(
            fit_networks(data, held_out, left, costs, self.gamma, seed, device, help_yet, progress)
        ):
            self.offer(*each)


def _by_kind(costs: Sequence[Cost]) -> Iterator[list[Cost]]:
    """The sparse costs, then the smooth: each an L1 cost and the log cost that starts from it."""
    for smooth in (False, True):
        if kind := [cost for cost in costs if cost.smooth == smooth]:
            yield kind


def _solve(terms: exact.Terms, costs: list[Cost]) -> list[Array]:
    l1 = exact.least_l1(terms, terms.weights)
    return [exact.least_log(terms, cost, l1) if cost.log else l1 for cost in costs]


def _no_worse(result: Simplified) -> Simplified:
    if result.after < result.before:
        return result
    return Simplified(result.cost, result.before, result.before, Sum())
