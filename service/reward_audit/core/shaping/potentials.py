"""Potentials Φ(s), and shaping by them: r' = r + γ (1 - done) Φ(s') - Φ(s)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import torch

from reward_audit.core.devices import CPU
from reward_audit.core.shaping import mlps
from reward_audit.core.transitions import Array, Batch, Reward, columns, reads

CHUNK = 16_384
MAX_BASIS = 600
ANCHORS = 1  # One cancels any shaping. Each costs a run of the model, and more change little.
# Inputs this many deviations out are held there, so that Φ stays tame off the data.
REACH = 12.0


class Potential(Protocol):
    def __call__(self, states: Array, /) -> Array: ...


def in_chunks(function: Callable[[Array], Array], rows: Array) -> Array:
    return np.concatenate([function(rows[i : i + CHUNK]) for i in range(0, len(rows), CHUNK)])


def shaping(potential: Potential, batch: Batch, gamma: float) -> Array:
    """γ (1 - done) Φ(s') - Φ(s)."""
    return shaping_along(potential(batch.path), batch, gamma)


def shaping_along(values: Array, data: Batch, gamma: float) -> Array:
    """The shaping by potentials given on `data.path`, as (path,) or (path, potentials)."""
    discounts = data.discounts(gamma).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray(discounts * values[data.target] - values[data.source])


@dataclass(frozen=True, eq=False)
class Lookup:
    """A value for each of `states`, which rise; zero for any other."""

    states: Array
    values: Array

    def __call__(self, states: Array) -> Array:
        at = np.searchsorted(self.states, states).clip(max=len(self.states) - 1)
        return np.where(self.states[at] == states, self.values[at], 0.0)


@dataclass(frozen=True, eq=False)
class Standardiser:
    mean: Array
    gain: Array

    @classmethod
    def of(cls, states: Array) -> "Standardiser":
        flat = columns(states)
        mean, spread = flat.mean(axis=0, dtype=np.float64), flat.std(axis=0, dtype=np.float64)
        varies = spread > 1e-7 * np.abs(mean) + 1e-30
        return cls(mean, np.where(varies, 1 / np.where(varies, spread, 1), 0.0))

    def __call__(self, states: Array) -> Array:
        return np.asarray((columns(states) - self.mean) * self.gain)

    def on(self, device: torch.device, states: Array) -> torch.Tensor:
        """The same, worked out on `device`."""
        arrays = columns(states).astype(np.float64), self.mean, self.gain
        copy, mean, gain = (torch.as_tensor(each, device=device) for each in arrays)
        return copy.sub_(mean).mul_(gain)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """constant + linear · z + Σₖ quadratic[k] z[left[k]] z[right[k]], of standardised states z."""

    scale: Standardiser
    left: Array
    right: Array
    constant: float
    linear: Array
    quadratic: Array

    def __call__(self, states: Array) -> Array:
        def values(rows: Array) -> Array:
            z = self.scale(rows)
            products = (z[:, self.left] * z[:, self.right]) @ self.quadratic
            return np.asarray(self.constant + z @ self.linear + products)

        return in_chunks(values, states)


@dataclass(frozen=True, eq=False)
class PolynomialBasis:
    """1, the columns that vary, then their products: all, only squares or none, as fit."""

    scale: Standardiser
    linear: Array
    left: Array
    right: Array

    @classmethod
    def of(cls, states: Array, most: int = MAX_BASIS) -> "PolynomialBasis":
        scale = Standardiser.of(states)
        varying = np.flatnonzero(scale.gain)
        width, none = len(varying), varying[:0]
        if (width + 1) * (width + 2) // 2 <= most:
            i, j = np.triu_indices(width)
            return cls(scale, varying, varying[i], varying[j])
        if 2 * width < most:
            return cls(scale, varying, varying, varying)
        return cls(scale, varying if width < most else none, none, none)

    @property
    def size(self) -> int:
        return 1 + len(self.linear) + len(self.left)

    def __call__(self, states: Array) -> Array:
        return self.of_scaled(self.scale.on(CPU, states)).cpu().numpy()

    def of_scaled(self, z: torch.Tensor) -> torch.Tensor:
        """The basis at standardised states."""
        linear, left, right = (
            z.T.index_select(0, torch.as_tensor(picked, device=z.device))
            for picked in (self.linear, self.left, self.right)
        )
        return torch.cat([z.new_ones(1, len(z)), linear, left.mul_(right)]).T

    def potential(self, weights: Array) -> Quadratic:
        """The potential with these weights on the leading columns of the basis."""
        linear, first = np.zeros(len(self.scale.mean)), 1 + len(self.linear)
        linear[self.linear] = weights[1:first]
        products = len(weights) - first
        return Quadratic(
            self.scale,
            self.left[:products],
            self.right[:products],
            float(weights[0]),
            linear,
            weights[first:],
        )


@dataclass(frozen=True, eq=False)
class Network:
    """An MLP of standardised states with SiLU between its (weights, bias) layers."""

    scale: Standardiser
    layers: tuple[tuple[Array, Array], ...]
    device: torch.device = CPU

    def __call__(self, states: Array) -> Array:
        def values(rows: Array) -> Array:
            inputs = self.scale.on(self.device, rows).clamp_(-REACH, REACH)
            return mlps.forward(layers, inputs)[0, 0].cpu().numpy()

        layers = mlps.as_stack(self.layers, self.device)
        return in_chunks(values, states)


@dataclass(frozen=True, eq=False)
class Probe:
    """`weight` times g(s), the mean of r(s, a₀, s₀', done₀) over a few fixed `anchors`.

    Any potential that shaped r appears in g with its sign reversed, so shaping by g cancels it.
    It remembers g of each array of states, since a large model takes seconds over one.
    """

    reward: Reward
    anchors: Batch
    weight: float = 1.0
    known: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    @classmethod
    def of(cls, reward: Reward, data: Batch, seed: int, count: int = ANCHORS) -> "Probe":
        """Anchors whose actions and states are drawn independently from non-terminal rows."""
        going_on = np.flatnonzero(~data.done) if not data.done.all() else np.arange(len(data))
        moves, actions = np.random.default_rng(seed).choice(going_on, (2, count))
        return cls(reward, replace(data.rows(moves).with_done(False), action=data.action[actions]))

    def __call__(self, states: Array) -> Array:
        if id(states) not in self.known:
            self.remember(states, self.leaving(states))
        return self.weight * self.known[id(states)][1]

    def remember(self, states: Array, values: Array) -> None:
        self.known[id(states)] = states, values  # Holding it keeps its id from being used again.

    def leaving(self, states: Array) -> Array:
        """g, not remembered."""
        return in_chunks(lambda rows: self._mean(rows, "state"), states)

    def arriving(self, states: Array) -> Array:
        """The mirror of g: the mean of r(s₀, a₀, s, done₀)."""
        return in_chunks(lambda rows: self._mean(rows, "next_state"), states)

    def _mean(self, states: Array, role: str) -> Array:
        if not reads(self.reward, role):
            return np.full(len(states), self.reward(self.anchors).mean())
        total = np.zeros(len(states))
        for k in range(len(self.anchors)):
            fixed = self.anchors.rows(np.full(len(states), k))
            varied: dict[str, Any] = {role: states}
            total += self.reward(replace(fixed, **varied))
        return total / len(self.anchors)


@dataclass(frozen=True, eq=False)
class Sum:
    """The sum of its parts; of none, zero."""

    parts: tuple[Lookup | Quadratic | Network | Probe, ...] = ()

    def __call__(self, states: Array) -> Array:
        return sum((part(states) for part in self.parts), np.zeros(len(states)))

    @property
    def name(self) -> str:
        def name(part: object) -> str:
            if isinstance(part, Quadratic):
                return "quadratic" if len(part.quadratic) else "linear"
            return {Lookup: "table", Network: "mlp", Probe: "probe"}[type(part)]

        return "+".join(map(name, self.parts)) or "zero"
