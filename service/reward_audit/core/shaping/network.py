"""Small MLPs, trained side by side in one batch of matrix products."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from reward_audit.core.shaping.costs import Cost
from reward_audit.core.shaping.potentials import REACH, Network, Standardiser
from reward_audit.core.threads import single_threaded
from reward_audit.core.transitions import Array, Episodes, Progress, ignore_progress

HIDDEN = (48, 48, 48)
STEPS = 1500
WINDOWS, WINDOW = 96, 6
RATE = 1e-2
# The sparse costs are lowest for a potential like a value function: tall, and with cliffs. Data
# covers few columns finely enough to learn cliffs, so the first layer starts sharper for those.
HEIGHT, SHARPNESS, VARIANCE = 14.0, 130.0, 2.0


class ParallelMlps:
    """`count` independent MLPs whose outputs start at zero.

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

        def parameter(rows: int, width: int, spread: float) -> Tensor:
            values = np.tile(spread * rng.standard_normal((rows, width)), (count, 1, 1))
            return torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)

        self.layers = [
            (parameter(a, b, math.sqrt(variance / a)), parameter(1, b, 0.5))
            for (a, b), variance in zip(pairwise(widths[:-1]), variances, strict=True)
        ]
        self.layers.append((parameter(widths[-2], widths[-1], 0), parameter(1, widths[-1], 0)))

    def __call__(self, inputs: Tensor) -> Tensor:
        """(rows, inputs) to (count, rows, outputs)."""
        hidden = inputs.expand(len(self.layers[0][0]), -1, -1)
        for weights, bias in self.layers[:-1]:
            hidden = torch.nn.functional.silu(torch.baddbmm(bias, hidden, weights))
        weights, bias = self.layers[-1]
        return torch.baddbmm(bias, hidden, weights)

    @single_threaded()
    def train(
        self, loss: Callable[[int], Tensor], steps: int, progress: Progress = ignore_progress
    ) -> None:
        """Adam on `loss(step)`, at a rate that rises briefly and then falls to zero."""
        optimiser = torch.optim.Adam([p for layer in self.layers for p in layer], fused=True)
        for step in range(steps):
            done = step / steps
            optimiser.param_groups[0]["lr"] = RATE * min(20 * done + 0.01, 1 - done)
            optimiser.zero_grad()
            torch.autograd.backward(loss(step))
            optimiser.step()
            if step % 100 == 0:
                progress(done)

    def network(self, index: int, scale: Standardiser, gain: float) -> Network:
        """One of the stack as a potential, its output multiplied by `gain`."""
        layers = [
            (w[index].detach().double().cpu().numpy(), b[index, 0].detach().double().cpu().numpy())
            for w, b in self.layers
        ]
        layers[-1] = (gain * layers[-1][0], gain * layers[-1][1])
        return Network(scale, tuple(layers))


def fit_networks(
    data: Episodes,
    rewards: Array,
    costs: Sequence[Cost],
    gamma: float,
    seed: int,
    device: torch.device,
    progress: Progress = ignore_progress,
) -> list[Network]:
    """For each cost, an MLP potential that lowers it on its own row of `rewards`.

    Batches are short runs along `data.path`, so one evaluation of Φ serves two transitions and
    three pairs.
    """

    def on_path(values: Array) -> Tensor:
        """Values per transition, at the path row where each starts; zero between episodes."""
        spread = np.zeros((*values.shape[:-1], len(data.path)), np.float32)
        spread[..., data.source] = values
        return torch.as_tensor(spread, device=device)

    scale = Standardiser.of(data.path)
    states = torch.as_tensor(scale(data.path).clip(-REACH, REACH), device=device).float()
    paid, discounts, real = map(on_path, (rewards, data.discounts(gamma), np.ones(len(data))))
    # Φ enters by its change over one step, so it must be larger than the rewards it cancels.
    step = float(np.median((states[1:] - states[:-1]).square().mean(1).sqrt().cpu().numpy()))
    sizes = np.maximum(np.abs(rewards).mean(axis=1), 1e-12)
    gains = np.where([c.smooth for c in costs], 1, HEIGHT) * sizes / min(max(step, 0.05), 1.0)
    gain, size = (states.new_tensor(v)[:, None, None] for v in (gains, sizes))
    smooth, log = (
        torch.tensor(flags, device=device)[:, None, None]
        for flags in ([c.smooth for c in costs], [c.log for c in costs])
    )

    steps = min(STEPS, 200 + len(data) // 10)
    starts = np.random.default_rng(seed).integers(len(states), size=(steps, WINDOWS, 1))
    runs = torch.as_tensor((starts + np.arange(WINDOW)) % len(states), device=device)
    width = states.shape[1]
    variances = [max(VARIANCE, SHARPNESS / inputs**2) for inputs in (width, *HIDDEN[:-1])]
    stack = ParallelMlps(len(costs), (width, *HIDDEN, 1), variances, seed, device)

    def loss(number: int) -> Tensor:
        rows = runs[number]
        phi = stack(states[rows.flatten()]).view(-1, WINDOWS, WINDOW) * gain
        rows = rows[:, :-1]
        shaped = paid[:, rows] + discounts[rows] * phi[..., 1:] - phi[..., :-1]
        valid = real[rows]
        change = (shaped[..., :-1] - shaped[..., 1:]) * (valid[:, :-1] * valid[:, 1:])
        sizes = torch.where(smooth, torch.nn.functional.pad(change, (0, 1)), shaped * valid).abs()
        return (torch.where(log, sizes.log1p(), sizes) / size).mean()

    stack.train(loss, steps, progress)
    return [stack.network(k, scale, float(gains[k])) for k in range(len(costs))]
