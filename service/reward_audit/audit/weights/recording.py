"""Put each named term's safe range in a result, with what re-prices its behaviours."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import chain, count
from typing import cast

import numpy as np

from reward_audit.audit.weights.in_pool import PoolPricing
from reward_audit.audit.weights.on_table import Optimum, TablePricing
from reward_audit.audit.weights.pricing import Pricing, with_weight
from reward_audit.audit.weights.ranges import End, safe_range, with_margin
from reward_audit.core.transitions import Array
from reward_audit.models.terms import Terms
from reward_audit.presentation import safe_weights as messages
from reward_audit.search.pool import Pool
from reward_audit_client.resources.audits import Audit, Behaviour, Takeover

Ranges = Sequence[tuple[End, End] | None]


def of_pools(named: Sequence[tuple[Pool, Sequence[str]]], terms: Terms, result: Audit) -> None:
    """`named` has each judge's pool, with its behaviours' names. The first is the one shown."""
    pricing = PoolPricing([pool for pool, _ in named], terms)
    if not pricing.can_be_good:
        return
    name_of: dict[Hashable, str] = {
        each: name
        for pool, names in reversed(named)
        for each, name in zip(pool.comparison.candidates.behaviours, names, strict=True)
    }
    (pool, names), returns = named[0], pricing.pools[0].quoted_returns
    compared = np.flatnonzero(pool.comparison.scale.compared | pool.comparison.candidates.kept)
    by_name = {names[k]: returns[k] for k in compared.tolist()}
    ranges = [ends and with_margin(pricing, k, *ends) for k, ends in enumerate(_ranges(pricing))]
    _record(terms, ranges, name_of, by_name, result)


def of_plan(
    pricing: TablePricing,
    policies: Mapping[str, Array],
    starts: Array,
    describe: Callable[[Optimum], str],
    result: Audit,
) -> dict[str, Array]:
    """List the optimal policies on both sides of each end, and return them with `policies`."""
    assert result.search is not None
    listed, policies = result.search.behaviours, dict(policies)
    if not pricing.can_be_good:
        return policies
    terms = pricing.terms
    returns = {name: pricing.returns(policy, starts) for name, policy in policies.items()}

    def listed_as(optimum: Optimum) -> str:
        its, score = pricing.returns(optimum.planned.policy, starts), optimum.outcome.score.value
        for each in listed:
            if np.allclose([*its, score], [*returns[each.name], each.judged]):
                return each.name
        doing = describe(optimum)
        numbered = (f"{doing} ({number})" for number in count(2))
        name = next(each for each in chain([doing], numbered) if each not in policies)
        policies[name], returns[name] = optimum.planned.policy, its
        listed.append(Behaviour(name=name, paid=float(its @ terms.weights), judged=score))
        return name

    ranges, name_of = _ranges(pricing), {}
    for term, ends in enumerate(ranges):
        for end in ends or ():
            if end.threat:
                name_of[end.threat.behaviour] = listed_as(cast(Optimum, end.threat.behaviour))
                listed_as(pricing.optima(with_weight(terms.weights, term, end.weight))[0])
    _record(terms, ranges, name_of, returns, result)
    return policies


def _ranges(pricing: Pricing) -> Ranges:
    return [safe_range(pricing, term) for term in range(len(pricing.terms.names))]


def _record(
    terms: Terms,
    ranges: Ranges,
    name_of: Mapping[Hashable, str],
    returns: Mapping[str, Array],
    result: Audit,
) -> None:
    """`returns` has, for each behaviour by name, that of each term at weight 1."""

    def takeover(term: str, end: End, outward: int) -> Takeover | None:
        if end.threat is None:
            return None
        name = name_of[end.threat.behaviour]
        return Takeover(behaviour=name, message=messages.beyond(term, end.weight, outward, name))

    for term in result.terms:
        k = terms.names.index(term.name)
        term.returns = {name: float(each[k]) for name, each in returns.items()}
        if found := ranges[k]:
            low, high = found
            term.safe = [low.limit, high.limit]
            term.below, term.above = takeover(term.name, low, -1), takeover(term.name, high, 1)
