"""Fit MLP potentials, for all the costs at once."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from reward_audit.core.shaping.adam import TurnedAdam
from reward_audit.core.shaping.costs import Cost
from reward_audit.core.shaping.mlps import ParallelMlps
from reward_audit.core.shaping.potentials import REACH, Network, Standardiser
from reward_audit.core.transitions import Array, Episodes, Progress, ignore_progress

HIDDEN = (48, 48, 48)
STEPS, FEWEST_STEPS, ROWS_PER_STEP = 900, 120, 20
WINDOWS, WINDOW = 48, 12
# The sparse costs are lowest for a potential like a value function: tall, and with cliffs. Data
# covers few columns finely enough to learn cliffs, so the first layer starts sharper for those.
HEIGHT, SHARPNESS, VARIANCE = 14.0, 130.0, 1.0
# Cliffs take long to learn, so under NARROW columns there are up to LONGEST times the steps.
NARROW, LONGEST = 9, 3


@torch.inference_mode(False)  # The loss needs tensors that autograd can keep.
def fit_networks(
    data: Episodes,
    held_out: int,
    rewards: Array,
    costs: Sequence[Cost],
    gamma: float,
    seed: int,
    device: torch.device,
    help_yet: Callable[[list[Network]], bool],
    progress: Progress = ignore_progress,
) -> list[Network]:
    """For each cost, an MLP potential that lowers it on its own row of `rewards`.

    Batches are short runs along `data.path`, so one evaluation of Φ serves two transitions and
    three pairs. Training stops halfway unless they `help_yet`. Until then it leaves out the last
    `held_out` rows of the path, so that those can tell.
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
    # The two smooth costs want nearly the same potential, and are two outputs of one network.
    owners = ["smooth" if cost.smooth else cost.name for cost in costs]
    kinds = list(dict.fromkeys(owners))
    heads = [(kinds.index(owner), int(cost.log)) for owner, cost in zip(owners, costs, strict=True)]
    picked = torch.tensor([2 * kind + log for kind, log in heads], device=device)
    gain, size = (states.new_tensor(v)[:, None, None] for v in (gains, sizes))
    smooth, log = (
        torch.tensor(flags, device=device)[:, None, None]
        for flags in ([c.smooth for c in costs], [c.log for c in costs])
    )

    width = states.shape[1]
    longer = np.clip(NARROW / width, 1, LONGEST)
    steps = FEWEST_STEPS + round(longer * min(STEPS - FEWEST_STEPS, len(data) // ROWS_PER_STEP))
    usable = len(states) - held_out * (np.arange(steps) < steps // 2)[:, None, None]
    starts = np.random.default_rng(seed).integers(usable, size=(steps, 1, WINDOWS))
    runs = torch.as_tensor((starts + np.arange(WINDOW)[:, None]) % usable, device=device)
    variances = [max(VARIANCE, SHARPNESS / inputs**2) for inputs in (width, *HIDDEN[:-1])]
    stack = ParallelMlps(len(kinds), (width, *HIDDEN, 2), variances, seed, device)
    table = torch.cat([paid, discounts[None], real[None]]).T.contiguous()

    def loss(rows: Tensor, outputs: Tensor) -> Tensor:
        """The sum of the costs, each in units of its own rewards."""
        given = table.index_select(0, rows[:-WINDOWS]).T.contiguous().view(-1, WINDOW - 1, WINDOWS)
        reward, discount, valid = given[:-2], given[-2], given[-1]
        phi = outputs.view(-1, WINDOW, WINDOWS).index_select(0, picked) * gain
        shaped = reward + discount * phi[:, 1:] - phi[:, :-1]
        change = (shaped[:, :-1] - shaped[:, 1:]) * (valid[:-1] * valid[1:])
        values = torch.where(smooth, pad(change, (0, 0, 0, 1)), shaped * valid).abs()
        return (torch.where(log, values.log1p(), values) / size).mean()

    def networks() -> list[Network]:
        return [
            Network(scale, _head(stack.layers(index), head, gain), device)
            for (index, head), gain in zip(heads, gains, strict=True)
        ]

    stack.train(states, runs.flatten(1), loss, progress, lambda: help_yet(networks()), TurnedAdam)
    return networks()


def _head(
    layers: list[tuple[Array, Array]], head: int, gain: float
) -> tuple[tuple[Array, Array], ...]:
    """The layers of one output, multiplied by `gain`."""
    *hidden, (weights, bias) = ((w.astype(float), b.astype(float)) for w, b in layers)
    return (*hidden, (gain * weights[:, [head]], gain * bias[[head]]))
