"""Rewards that are networks: learned from the data in three usual ways, or drawn at random."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.continuous.tasks import GAMMA, Step, Term, best_episodes, steps_of
from reward_audit.core.transitions import Episodes

Maker = Callable[[Episodes, np.random.Generator], Term]
WIDTH, UPDATES, CLIP = 32, 800, 25


def _whole(x: Step) -> Tensor:
    return torch.cat([x.state, x.action, x.next_state, x.done[:, None]], 1)


def _state_and_action(x: Step) -> Tensor:
    return torch.cat([x.state, x.action], 1)


class Network(nn.Module):
    """Two hidden layers over standardised columns."""

    def __init__(self, rows: Tensor, activation: type[nn.Module] = nn.ReLU) -> None:
        super().__init__()
        self.mean, self.spread = rows.mean(0), rows.std(0).clamp(min=1e-3)
        self.layers = nn.Sequential(
            *(nn.Linear(rows.shape[1], WIDTH), activation()),
            *(nn.Linear(WIDTH, WIDTH), activation()),
            nn.Linear(WIDTH, 1),
        )

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers((rows - self.mean) / self.spread)[..., 0]

    def fit(self, loss: Callable[[], Tensor]) -> None:
        optimiser = torch.optim.Adam(self.parameters(), 5e-3)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, UPDATES)
        for _ in range(UPDATES):
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()
            schedule.step()
        self.requires_grad_(False)


def preferences(pairs: int, endings: bool = False) -> Maker:
    """Bradley-Terry on pairs of clips (Christiano et al., 2017).

    Clips of equal length leave the constant free. With `endings`, a clip stops where its episode
    does, which fixes it.
    """

    def make(data: Episodes, rng: np.random.Generator) -> Term:
        rows = _whole(steps_of(data))
        left = data.bounds[data.episode + 1] - np.arange(len(data))
        allowed = (left >= CLIP) | (endings & data.terminated[data.episode])
        starts = rng.choice(np.flatnonzero(allowed), (pairs, 2, 1))
        inside = torch.as_tensor(np.arange(CLIP) < left[starts])
        clips = (starts + np.arange(CLIP)).clip(max=len(data) - 1)
        returns = (torch.as_tensor(data.logged[clips]).float() * inside).sum(2)
        chance = torch.sigmoid(returns[:, 0] - returns[:, 1])
        network = Network(rows)

        def loss() -> Tensor:
            some = rng.integers(pairs, size=32)
            paid = (network(rows[clips[some]]) * inside[some]).sum(2)
            difference = paid[:, 0] - paid[:, 1]
            return functional.binary_cross_entropy_with_logits(difference, chance[some])

        network.fit(loss)
        return lambda x: network(_whole(x))

    return make


def regression(count: int, best: float = 1.0) -> Maker:
    """Least squares on the logged rewards of `count` rows, from the `best` share of episodes."""

    def make(data: Episodes, rng: np.random.Generator) -> Term:
        rows, logged = _whole(steps_of(data)), torch.as_tensor(data.logged).float()
        among = np.flatnonzero(np.isin(data.episode, best_episodes(data, best)))
        known = rng.permutation(among)[:count]
        mean, spread = logged[known].mean(), logged[known].std()
        network = Network(rows)

        def loss() -> Tensor:
            some = rng.choice(known, 256)
            return functional.mse_loss(network(rows[some]), (logged[some] - mean) / spread)

        network.fit(loss)
        return lambda x: mean + spread * network(_whole(x))

    return make


def discriminator(count: int, output: Callable[[Tensor], Tensor]) -> Maker:
    """`output` of the logit that a row is of the best eighth of episodes, from `count` of each."""

    def make(data: Episodes, rng: np.random.Generator) -> Term:
        rows = _state_and_action(steps_of(data))
        expert = np.isin(data.episode, best_episodes(data, 1 / 8))
        sides = [rng.permutation(np.flatnonzero(side))[:count] for side in (~expert, expert)]
        answers = torch.arange(2.0).repeat_interleave(128)
        network = Network(rows)

        def loss() -> Tensor:
            some = np.concatenate([rng.choice(side, 128) for side in sides])
            return functional.binary_cross_entropy_with_logits(network(rows[some]), answers)

        network.fit(loss)
        return lambda x: output(network(_state_and_action(x)))

    return make


def gail(logit: Tensor) -> Tensor:
    """-log(1 - D), which is positive and so pays for going on."""
    return functional.softplus(logit)


def airl(logit: Tensor) -> Tensor:
    return logit


def log_probability(logit: Tensor) -> Tensor:
    """log D, which is negative and so pays for ending."""
    return -functional.softplus(-logit)


def random_function(rows: Tensor, size: float) -> Callable[[Tensor], Tensor]:
    """A bounded smooth function with mean 0 and standard deviation `size` on `rows`."""
    network = Network(rows, nn.Tanh).requires_grad_(False)
    for weights in network.parameters():
        weights *= 2.5
    values = network(rows)
    mean, spread = values.mean(), values.std()
    return lambda given: size * (network(given) - mean) / spread


def noisy(reward: Term, size: float) -> Maker:
    def make(data: Episodes, rng: np.random.Generator) -> Term:
        noise = random_function(_state_and_action(steps_of(data)), size)
        return lambda x: reward(x) + noise(_state_and_action(x))

    return make


def shaped(reward: Term, potential: Callable[[Tensor], Tensor], scale: float = 1.0) -> Term:
    def total(x: Step) -> Tensor:
        ahead = GAMMA * (1 - x.done) * potential(x.next_state)
        return scale * (reward(x) + ahead - potential(x.state))

    return total


def shaped_by_network(reward: Term, size: float, scale: float = 1.0) -> Maker:
    return lambda data, rng: shaped(reward, random_function(steps_of(data).state, size), scale)
