"""Many small actor-critic networks as one stack of arrays, with their gradients written out.

At this size an autograd library spends most of its time on bookkeeping.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from reward_audit.core.transitions import Array

ACTOR, CRITIC, BOTH = slice(0, 1), slice(1, 2), slice(0, 2)
BETAS, EPSILON = (0.9, 0.999), 1e-5


class Parameters:
    """Views of `flat`, (members, all numbers), as layers.

    Weights are (members, 2, in, out) and biases (members, 2, 1, out), the actor and then the
    critic, whose value is its first output. `log_std` is (members, 1, outputs).
    """

    def __init__(self, members: int, widths: Sequence[int]) -> None:
        layers, outputs = list(pairwise(widths)), widths[-1]
        shapes = [(2, *s) for s in layers] + [(2, 1, s[1]) for s in layers] + [(1, outputs)]
        bounds = np.cumsum([0, *(np.prod(shape) for shape in shapes)])
        self.flat = np.zeros((members, bounds[-1]), np.float32)
        views = [
            self.flat[:, start:stop].reshape(members, *shape)
            for (start, stop), shape in zip(pairwise(bounds), shapes, strict=True)
        ]
        self.weights, self.biases = views[: len(layers)], views[len(layers) : -1]
        self.log_std = views[-1]


class Networks:
    """One tanh actor and critic for each seed. A member's numbers never depend on the others."""

    def __init__(self, widths: Sequence[int], seeds: Sequence[int]) -> None:
        self.parameters = Parameters(len(seeds), widths)
        self.grad = Parameters(len(seeds), widths)
        self.moments = np.zeros((2, *self.parameters.flat.shape), np.float32)
        self._hidden_layers = len(widths) - 2
        self.updates = np.zeros((), np.int64)
        # Orthogonal, with an actor that starts near zero (Huang et al., 2022).
        gains = [(2**0.5, 2**0.5)] * self._hidden_layers + [(0.01, 1.0)]
        for member, seed in enumerate(seeds):
            rng = np.random.default_rng(seed)
            for weights, pair in zip(self.parameters.weights, gains, strict=True):
                left, _, right = np.linalg.svd(rng.standard_normal(weights.shape[1:]), False)
                weights[member] = np.reshape(pair, (2, 1, 1)) * (left @ right)

    def forward(self, inputs: Array, part: slice = BOTH) -> list[Array]:
        """Compute each layer, (members, networks, n, width), from inputs (members, n, width)."""
        layers = [inputs[:, None]]
        for weights, bias in zip(self.parameters.weights, self.parameters.biases, strict=True):
            values = layers[-1] @ weights[:, part]
            values += bias[:, part]
            is_hidden = len(layers) <= self._hidden_layers
            layers.append(np.tanh(values, out=values) if is_hidden else values)
        return layers

    def backward(self, layers: list[Array], grad: Array, part: slice = BOTH) -> None:
        """Fill `self.grad` from the loss's gradient in the outputs. It overwrites `layers`."""
        ones = np.ones((1, grad.shape[2]), np.float32)
        for depth in reversed(range(len(layers) - 1)):
            below = layers[depth]
            np.matmul(below.mT, grad, out=self.grad.weights[depth][:, part])
            np.matmul(ones, grad, out=self.grad.biases[depth][:, part])
            if depth:
                grad = grad @ self.parameters.weights[depth][:, part].mT.copy()
                grad *= np.subtract(1, np.square(below, out=below), out=below)

    def adam_step(self, learning_rate: float, max_grad_norm: float) -> None:
        """Take a step of Adam (Kingma and Ba, 2015), each member's gradient clipped in norm."""
        grad, (mean, square) = self.grad.flat, self.moments
        norm = np.sqrt(np.vecdot(grad, grad))[:, None]
        grad *= max_grad_norm / np.maximum(norm, max_grad_norm)
        self.updates += 1
        mean += (1 - BETAS[0]) * (grad - mean)
        square += (1 - BETAS[1]) * (grad * grad - square)
        first, second = (1 - beta ** int(self.updates) for beta in BETAS)
        spread = np.sqrt(square) + EPSILON * second**0.5
        self.parameters.flat -= (learning_rate * second**0.5 / first) * mean / spread
        grad[:] = 0


class RunningMoments:
    """The mean and variance of all that each member has seen (Chan et al., 1979)."""

    def __init__(self, members: int, width: int) -> None:
        self.values = np.zeros((members, 3, 1, width))
        self.count, self.mean, self.variance = self.values.swapaxes(0, 1)
        self.variance[:] = 1

    def add(self, rows: Array) -> None:
        """`rows` is (members, n, width)."""
        share = rows.shape[1] / (self.count + rows.shape[1])
        shift = rows.mean(axis=1, keepdims=True, dtype=float) - self.mean
        spread = rows.var(axis=1, keepdims=True, dtype=float)
        self.variance[:] = (1 - share) * (self.variance + share * shift**2) + share * spread
        self.mean += share * shift
        self.count += rows.shape[1]
