"""Families of candidate features, and their sums over windows of demonstrations.

Sums come a block of candidates at a time, so that transitions × candidates is never in memory.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from reward_audit.core.errors import InputError
from reward_audit.core.formulas.features import Bump, Feature, Monomial, Wave
from reward_audit.core.transitions import Array

MAX_CANDIDATES = 25_000
BUMPS = 256
BLOCK = 32

Block: TypeAlias = tuple[list[Feature], Tensor]


@dataclass(frozen=True)
class Windows:
    """States as (windows, steps, columns); `variables` says which observation each column is."""

    states: Tensor
    variables: tuple[int, ...]

    @property
    def flat(self) -> Tensor:
        return self.states.flatten(0, 1)


def polynomial(windows: Windows, degree: int, rng: np.random.Generator) -> Iterator[Block]:
    """All monomials up to `degree`, of states scaled into [-1, 1].

    The scaling has no offset, so a monomial stays one term in the data's own units. All that share
    their leading factors are the entries of one matrix product per window.
    """
    width = len(windows.variables)
    _within_limit(math.comb(width + degree, degree) - 1, "polynomial", width)
    z = windows.states / windows.flat.abs().amax(0)

    def monomial(*factors: int) -> Monomial:
        return Monomial(tuple(windows.variables[i] for i in factors))

    yield [monomial(i) for i in range(width)], z.sum(1)
    for leading in range(degree - 1):
        for prefix in combinations_with_replacement(range(width), leading):
            first = prefix[-1] if prefix else 0
            rest = z[..., first:]
            sums = (rest * z[..., list(prefix)].prod(-1, keepdim=True)).mT @ rest
            i, j = np.triu_indices(width - first)
            features: list[Feature] = [
                monomial(*prefix, first + a, first + b)
                for a, b in zip(i.tolist(), j.tolist(), strict=True)
            ]
            yield features, sums[:, i, j]


def radial(windows: Windows, degree: int, rng: np.random.Generator) -> Iterator[Block]:
    """Gaussian bumps centred on demonstrated states, about half as wide as the data."""
    flat = windows.flat
    widths = flat.std(0) * math.sqrt(flat.shape[1]) / 2
    centres = flat[rng.choice(len(flat), min(BUMPS, len(flat)), replace=False)]
    scaled = flat / widths
    for start in range(0, len(centres), BLOCK):
        block = centres[start : start + BLOCK]
        values = torch.cdist(scaled, block / widths).square_().mul_(-0.5).exp_()
        features: list[Feature] = [
            Bump(start + k, windows.variables, tuple(centre), tuple(widths.tolist()))
            for k, centre in enumerate(block.tolist())
        ]
        yield features, values.unflatten(0, windows.states.shape[:2]).sum(1)


def fourier(windows: Windows, degree: int, rng: np.random.Generator) -> Iterator[Block]:
    """cos(π c·u) for states u scaled to [0, 1], with c up to `degree` on one or two columns."""
    flat = windows.flat
    width = flat.shape[1]
    _within_limit(width * degree + math.comb(width, 2) * degree**2, "Fourier", width)
    low = flat.amin(0).cpu().numpy()
    unit: Array = math.pi / (flat.amax(0).cpu().numpy() - low)
    for size in (1, 2):
        orders = np.array(list(product(range(1, degree + 1), repeat=size)))
        for chosen in map(list, combinations(range(width), size)):
            frequencies = orders * unit[chosen]
            phases = -frequencies @ low[chosen]
            angles = windows.states[..., chosen] @ flat.new_tensor(frequencies.T)
            factors = tuple(windows.variables[i] for i in chosen)
            features: list[Feature] = [
                Wave(factors, tuple(f), p)
                for f, p in zip(frequencies.tolist(), phases.tolist(), strict=True)
            ]
            yield features, (angles + flat.new_tensor(phases)).cos_().sum(1)


FAMILIES: dict[str, Callable[[Windows, int, np.random.Generator], Iterator[Block]]] = {
    "polynomial": polynomial,
    "rbf": radial,
    "fourier": fourier,
}


def _within_limit(count: int, family: str, width: int) -> None:
    if count > MAX_CANDIDATES:
        raise InputError(
            "too_many_candidates",
            f"{width} observation columns give {count:,} {family} candidates; the limit is "
            f"{MAX_CANDIDATES:,}. Lower the degree, or use the rbf family.",
        )
