"""The recipe of Jenner and Gleave (2022): one run of Adam at 1e-3 for each cost."""

import numpy as np
import torch
from torch import nn

from reward_audit.core.shaping.costs import COSTS
from reward_audit.core.shaping.potentials import Standardiser

TABLE_STEPS, EPOCHS, BATCH = 10_000, 60, 200


def size(cost, values):
    return (values.abs().log1p() if cost.log else values.abs()).mean()


def minimise(parameters, losses):
    optimiser = torch.optim.Adam(parameters, lr=1e-3, fused=True)
    for loss in losses:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def on_table(table, rewards, gamma):
    """For a deterministic table with no terminal state."""
    state, following, paid = map(
        torch.as_tensor, (table.state, table.next_state, np.float32(rewards))
    )
    first, second = torch.nonzero(following[:, None] == state).T

    def run(cost):
        phi = torch.zeros(table.states, requires_grad=True)

        def loss():
            shaped = paid + gamma * phi[following] - phi[state]
            return size(cost, shaped[first] - shaped[second] if cost.smooth else shaped)

        minimise([phi], (loss() for _ in range(TABLE_STEPS)))
        return loss().item()

    return list(map(run, COSTS))


def on_episodes(data, rewards, training, report, gamma):
    """A 4 x 128 ReLU potential, trained on the rows `training`; the costs on the part `report`."""
    scale = Standardiser.of(data.state[training])
    arrays = scale(data.state), scale(data.next_state), data.discounts(gamma), rewards
    state, following, discounts, paid = (torch.as_tensor(np.float32(v)) for v in arrays)

    def run(cost):
        torch.manual_seed(0)
        widths = [state.shape[1], 128, 128, 128]
        hidden = [layer for width in widths for layer in (nn.Linear(width, 128), nn.ReLU())]
        phi = nn.Sequential(*hidden, nn.Linear(128, 1), nn.Flatten(0))
        nn.init.zeros_(phi[-2].weight)

        def loss(rows):
            """Each state is evaluated once, in one call."""
            states = [state[rows], following[rows]] + ([following[rows + 1]] if cost.smooth else [])
            values = phi(torch.cat(states)).view(len(states), -1)
            shaped = paid[rows] + discounts[rows] * values[1] - values[0]
            if cost.smooth:
                shaped = shaped - (paid[rows + 1] + discounts[rows + 1] * values[2] - values[1])
            return size(cost, shaped)

        def usable(rows):
            return torch.as_tensor(np.intersect1d(rows, data.continued) if cost.smooth else rows)

        rows = usable(training)
        epochs = (rows[torch.randperm(len(rows))].split(BATCH) for _ in range(EPOCHS))
        minimise(phi.parameters(), (loss(batch) for epoch in epochs for batch in epoch))
        return loss(usable(report.rows)).item()

    return list(map(run, COSTS))
