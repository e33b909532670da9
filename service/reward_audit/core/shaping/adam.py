"""Adam for stacks of layers, each (count, outputs, inputs), that lie in one flat tensor."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from reward_audit.core.devices import eigh

MOMENTUM = 0.9
TURN_EVERY, AXES_MEMORY, WIDEST = 20, 0.95, 128  # Finding axes takes time cubic in the inputs.


def as_layers(flat: Tensor, shapes: Sequence[Sequence[int]]) -> list[Tensor]:
    parts = flat.split([math.prod(shape) for shape in shapes])
    return [part.view(*shape) for part, shape in zip(parts, shapes, strict=True)]


class Adam:
    """Write the slope into `gradients`, then take a `step`."""

    RATE, MEMORY = 1e-2, 0.999

    def __init__(self, flat: Tensor, shapes: Sequence[Sequence[int]]) -> None:
        self._flat, self._steps = flat, 0
        self._gradient, self._mean, self._square = flat.new_zeros((3, len(flat)))
        self.gradients = as_layers(self._gradient, shapes)

    def step(self, share: float) -> None:
        """At this share of the full rate."""
        self._flat.add_(self._direction(), alpha=-share * self.RATE)

    def _direction(self) -> Tensor:
        """It is left in place of the gradient."""
        self._steps += 1
        self._mean.lerp_(self._gradient, 1 - MOMENTUM)
        self._square.lerp_(self._gradient.square_(), 1 - self.MEMORY)
        spread = (self._square / (1 - self.MEMORY**self._steps)).sqrt_().add_(1e-8)
        return torch.div(self._mean, spread.mul_(1 - MOMENTUM**self._steps), out=self._gradient)


class TurnedAdam(Adam):
    """Adam along the principal axes of each layer's inputs: one-sided SOAP (Vyas et al., 2024).

    Those inputs are far from independent, so a potential comes as far in fewer steps.
    """

    RATE, MEMORY = 2e-2, 0.95

    def __init__(self, flat: Tensor, shapes: Sequence[Sequence[int]]) -> None:
        super().__init__(flat, shapes)
        parts = (as_layers(each, shapes) for each in (self._gradient, self._mean, self._square))
        self._turned = [
            _Axes(*layer) for layer in zip(*parts, strict=True) if layer[0].shape[2] <= WIDEST
        ]

    def _direction(self) -> Tensor:
        for layer in self._turned:
            layer.turn_gradient(anew=self._steps % TURN_EVERY == 2)
        direction = super()._direction()
        for layer in self._turned:
            layer.turn_back()
        return direction


class _Axes:
    """Views of one layer's part of Adam's state, and the axes that its moments are in."""

    def __init__(self, gradient: Tensor, mean: Tensor, square: Tensor) -> None:
        self._gradient, self._mean, self._square = gradient, mean, square
        count, _, width = gradient.shape
        self._axes = torch.eye(width, device=gradient.device).repeat(count, 1, 1)
        self._products = torch.zeros_like(self._axes)

    def turn_gradient(self, anew: bool) -> None:
        self._products.baddbmm_(self._gradient.mT, self._gradient, beta=AXES_MEMORY)
        if anew:
            axes = eigh(self._products.double())[1].float()
            change, self._axes = self._axes.mT @ axes, axes
            self._mean.copy_(self._mean @ change)
            self._square.copy_(self._square @ change.square())
        self._gradient.copy_(torch.bmm(self._gradient, self._axes))

    def turn_back(self) -> None:
        self._gradient.copy_(torch.bmm(self._gradient, self._axes.mT))
