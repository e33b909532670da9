"""Small MLPs, trained side by side in one batch of matrix products.

The gradients are written out: at this size autograd and torch.optim take longer than the products.
Values are (count, width, rows), in which the thin last layer is several times faster.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from reward_audit.core.threads import single_threaded
from reward_audit.core.transitions import Array, Progress, ignore_progress

RATE, MOMENTUM, MEMORY = 1e-2, 0.9, 0.999
Layers = list[tuple[Tensor, Tensor]]


class ParallelMlps:
    """`count` independent MLPs with SiLU between their layers, whose outputs start at zero.

    Each hidden layer starts by multiplying its inputs' variance by its entry in `variances`.
    """

    def __init__(
        self,
        count: int,
        widths: Sequence[int],
        variances: Sequence[float],
        seed: int,
        device: torch.device,
    ) -> None:
        # Drawn by numpy, so that every device starts from the same weights.
        rng = np.random.default_rng(seed)

        def drawn(rows: int, width: int, spread: float) -> Array:
            return np.tile(spread * rng.standard_normal((rows, width)).T, (count, 1, 1))

        arrays = []
        for (a, b), variance in zip(pairwise(widths), (*variances, 0), strict=True):
            arrays += [drawn(a, b, math.sqrt(variance / a)), drawn(1, b, 0.5 if variance else 0)]
        self._shapes = [each.shape for each in arrays]
        flat = np.concatenate([each.ravel() for each in arrays])
        self._flat = torch.tensor(flat, dtype=torch.float32, device=device)
        self._layers = self._as_layers(self._flat)

    def __call__(self, inputs: Tensor) -> Tensor:
        """(rows, inputs) to (count, outputs, rows)."""
        return self._forward(inputs)[-1][1]

    def layers(self, index: int) -> list[tuple[Array, Array]]:
        """One of the stack, as weights of (inputs, outputs) and biases."""
        return [
            (weights[index].T.contiguous().cpu().numpy(), bias[index, :, 0].cpu().numpy())
            for weights, bias in self._layers
        ]

    @single_threaded()
    @torch.inference_mode()
    def train(
        self,
        inputs: Tensor,
        batches: Tensor,
        slope: Callable[[Tensor, Tensor], Tensor],
        progress: Progress = ignore_progress,
        helps: Callable[[], bool] = lambda: True,
    ) -> None:
        """A step of Adam for each batch of rows, at a rate that rises briefly and falls to zero.

        `slope` takes those rows and the outputs for them, and gives the loss's slope in each.
        It stops halfway unless it `helps` by then.
        """
        gradient, mean, square = self._flat.new_zeros((3, len(self._flat)))
        gradients = self._as_layers(gradient)
        for step, rows in enumerate(batches):
            if step == len(batches) // 2 and not helps():
                return
            done = step / len(batches)
            values = self._forward(inputs.index_select(0, rows))
            self._backward(values, slope(rows, values[-1][1]), gradients)
            mean.lerp_(gradient, 1 - MOMENTUM)
            square.lerp_(gradient.square_(), 1 - MEMORY)
            rate = RATE * min(20 * done + 0.01, 1 - done) / (1 - MOMENTUM ** (step + 1))
            spread = (square / (1 - MEMORY ** (step + 1))).sqrt_().add_(1e-8)
            self._flat.addcdiv_(mean, spread, value=-rate)
            if step % 100 == 0:
                progress(done)

    def _as_layers(self, flat: Tensor) -> Layers:
        parts = flat.split([math.prod(shape) for shape in self._shapes])
        views = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))

    def _forward(self, inputs: Tensor) -> Layers:
        """What each layer takes, and what it gives before its activation."""
        values: Layers = []
        for weights, bias in self._layers:
            below = torch.nn.functional.silu(values[-1][1]) if values else inputs.T
            below = below.expand(len(weights), -1, -1)
            values.append((below, torch.baddbmm(bias, weights, below)))
        return values

    def _backward(self, values: Layers, slope: Tensor, gradients: Layers) -> None:
        for depth in reversed(range(len(values))):
            torch.bmm(slope, values[depth][0].mT, out=gradients[depth][0])
            torch.sum(slope, 2, keepdim=True, out=gradients[depth][1])
            if depth:
                slope = torch.bmm(self._layers[depth][0].mT, slope)
                slope = torch.ops.aten.silu_backward.default(slope, values[depth - 1][1])
