"""Candidate terms less their shaping, and their products. All formulas on these rows share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from reward_audit.core.formulas.features import Monomial, evaluate
from reward_audit.core.measures.distances import apart_from
from reward_audit.core.shaping.unshaping import ROUNDING, ShapingSpace, rms
from reward_audit.core.split import assign_parts
from reward_audit.core.transitions import Array

COLUMNS, ROWS = 128, 4096  # At a time.


@dataclass(frozen=True, eq=False)
class Design:
    """`variables` are (rows, k). `groups` number the rows' episodes from 0; a table has none."""

    features: list[Monomial]
    variables: Array
    space: ShapingSpace
    groups: Array | None
    seed: int
    device: torch.device

    def grams(self, residual: Array, beside: Array | None) -> tuple[list[Monomial], list[Array]]:
        """The candidates that are more than shaping, a constant and a multiple of `beside`.

        With them, their products at unit size over the episodes to fit, choose and report on. The
        last row and column are `residual`'s.
        """
        count, rows = len(self.features), len(residual)
        other = np.zeros(rows)
        if beside is not None:
            rest = apart_from(beside, self._constant)
            other = rest / np.linalg.norm(rest) if rms(rest) > ROUNDING * rms(beside) else other
        grams = self._extended(np.stack([residual, other]))
        # Each column loses its part along `other`, which is the last and of unit length.
        along = np.sum([gram[-1] for gram in grams], axis=0)
        grams = [gram - np.outer(gram[:, -1], along) for gram in grams]
        grams = [gram - np.outer(along, gram[-1]) for gram in grams]
        sizes = np.sqrt(np.sum([gram.diagonal() for gram in grams], axis=0).clip(0) / rows)
        usable = np.flatnonzero(sizes[:count] > ROUNDING)
        kept = np.append(usable, count)
        grams = [gram[np.ix_(kept, kept)] / np.outer(sizes[kept], sizes[kept]) for gram in grams]
        return [self.features[i] for i in usable], grams * 3 if self.groups is None else grams

    @cached_property
    def _constant(self) -> Array:
        ones = self.space.remove(np.ones(len(self.variables)))
        return np.asarray(ones * (rms(ones) > ROUNDING))

    @cached_property
    def _parts(self) -> list[Array]:
        if self.groups is None:
            return [np.arange(len(self.variables))]
        part = assign_parts(np.bincount(self.groups), np.random.default_rng(self.seed))
        return [np.flatnonzero(part[self.groups] == k) for k in range(3)]

    @cached_property
    def _unshaped(self) -> Tensor:
        """(features, rows), each as a share of its size with the shaping in it."""
        space, rows = self.space.without(self._constant), len(self.variables)
        found = np.empty((len(self.features), rows), np.float32)
        for start in range(0, len(found), COLUMNS):
            values = evaluate(self.features[start : start + COLUMNS], self.variables)
            sizes = np.sqrt(np.einsum("ij,ij->j", values, values) / rows)
            out = found[start : start + COLUMNS].T
            np.divide(space.remove(values), np.where(sizes, sizes, 1), out=out, casting="unsafe")
        return torch.as_tensor(found, device=self.device)

    def _chunks(self, values: Tensor, part: Array) -> Iterator[Tensor]:
        for rows in np.array_split(part, len(part) // ROWS + 1):
            yield values.index_select(1, torch.as_tensor(rows, device=self.device)).double()

    @cached_property
    def _own(self) -> list[Array]:
        def gram(part: Array) -> Array:
            upper = torch.zeros((len(self.features),) * 2, dtype=torch.float64, device=self.device)
            for values in self._chunks(self._unshaped, part):
                for i in range(0, len(values), COLUMNS):
                    upper[i : i + COLUMNS, i:].addmm_(values[i : i + COLUMNS], values[i:].T)
            return (upper.triu() + upper.triu(1).T).cpu().numpy()

        return list(map(gram, self._parts))

    def _extended(self, more: Array) -> list[Array]:
        """Each part's products, with the rows of `more` as further candidates."""
        found, others = [], torch.as_tensor(more, device=self.device)
        for own, part in zip(self._own, self._parts, strict=True):
            pairs = zip(self._chunks(self._unshaped, part), self._chunks(others, part), strict=True)
            across = torch.stack([a @ b.T for a, b in pairs]).sum(0).cpu().numpy()
            found.append(np.block([[own, across], [across.T, more[:, part] @ more[:, part].T]]))
        return found
