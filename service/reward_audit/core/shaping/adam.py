"""Adam for stacks of layers, each (count, outputs, inputs), that lie in one flat tensor."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

from reward_audit.core.devices import eigh

MOMENTUM = 0.9
TURN_EVERY, AXES_MEMORY, WIDEST = 20, 0.95, 128  # Finding axes takes time cubic in the inputs.


def as_layers(flat: Tensor, shapes: Sequence[Sequence[int]]) -> list[Tensor]:
    parts = flat.split([math.prod(shape) for shape in shapes])
    return [part.view(*shape) for part, shape in zip(parts, shapes, strict=True)]


class Adam:
    """Torch's Adam on the flat tensor. Write into `grads`, then take a `step`.

    It calls torch's function, since its class imports the compiler, which takes most of a second.
    """

    RATE, MEMORY = 1e-2, 0.999

    def __init__(self, flat: Tensor, shapes: Sequence[Sequence[int]]) -> None:
        self._flat, self._count = flat, flat.new_zeros(())
        self._grad, self._mean, self._square = (torch.zeros_like(flat) for _ in range(3))
        self.grads = as_layers(self._grad, shapes)

    def step(self, share: float) -> None:
        """Update the parameters, at this share of the full rate."""
        self._add_update(self._flat, share)

    def _add_update(self, target: Tensor, share: float) -> None:
        adam(
            params=[target],
            grads=[self._grad],
            exp_avgs=[self._mean],
            exp_avg_sqs=[self._square],
            max_exp_avg_sqs=[],
            state_steps=[self._count],
            lr=share * self.RATE,
            beta1=MOMENTUM,
            beta2=self.MEMORY,
            eps=1e-8,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )


class TurnedAdam(Adam):
    """Adam along the principal axes of each layer's inputs: one-sided SOAP (Vyas et al., 2024).

    Those inputs are far from independent, so a potential comes as far in fewer steps: see
    benchmarks/networks.py.
    """

    RATE, MEMORY = 2e-2, 0.95

    def __init__(self, flat: Tensor, shapes: Sequence[Sequence[int]]) -> None:
        super().__init__(flat, shapes)
        self._update, self._steps = torch.zeros_like(flat), 0
        state = self._grad, self._mean, self._square, self._update
        layers = zip(*(as_layers(each, shapes) for each in state), strict=True)
        self._turned = [_Axes(*layer) for layer in layers if layer[0].shape[2] <= WIDEST]

    def step(self, share: float) -> None:
        for layer in self._turned:
            layer.turn_grad(anew=self._steps % TURN_EVERY == 2)
        self._add_update(self._update.zero_(), share)
        for layer in self._turned:
            layer.turn_update_back()
        self._flat += self._update
        self._steps += 1


class _Axes:
    """Views of one layer's part of Adam's state, and the axes that its moments are in."""

    def __init__(self, grad: Tensor, mean: Tensor, square: Tensor, update: Tensor) -> None:
        self._grad, self._mean, self._square, self._update = grad, mean, square, update
        count, _, width = grad.shape
        self._axes = torch.eye(width, device=grad.device).repeat(count, 1, 1)
        self._products = torch.zeros_like(self._axes)

    def turn_grad(self, anew: bool) -> None:
        self._products.baddbmm_(self._grad.mT, self._grad, beta=AXES_MEMORY)
        if anew:
            axes = eigh(self._products.double())[1].float()
            change, self._axes = self._axes.mT @ axes, axes
            self._mean.copy_(self._mean @ change)
            self._square.copy_(self._square @ change.square())
        self._grad.copy_(torch.bmm(self._grad, self._axes))

    def turn_update_back(self) -> None:
        self._update.copy_(torch.bmm(self._update, self._axes.mT))
