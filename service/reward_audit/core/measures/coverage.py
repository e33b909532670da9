"""How much the actions vary given the state.

Where they do not, the value of the one policy in the data shapes any reward to about zero, bugs
and all, so the data cannot tell a reward from its shaping.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from reward_audit.core.shaping.mlps import ParallelMlps
from reward_audit.core.shaping.potentials import REACH, Standardiser, in_chunks
from reward_audit.core.split import assign_parts, in_pieces
from reward_audit.core.transitions import Array, Episodes, columns

STEPS, BATCH = 800, 256
QUERIES, NEIGHBOURS = 2000, 20_000
MAX_WIDTH = 128
# An action is a surprise if its error has over a tenth of the actions' variance.
SURPRISE = 0.1


def action_coverage(data: Episodes, seed: int, device: torch.device) -> float:
    """The share of held-out actions that neither a network nor the nearest state predicts.

    A share, not a variance: a bang-bang policy is mispredicted badly, but only where it switches.
    A poor fit is not coverage either: on little data, the share on the rows it fitted counts.
    """
    if data.discrete_states and data.discrete_actions:
        return _off_mode(data)
    rng = np.random.default_rng(seed)
    pieces = in_pieces(data)
    held_out = assign_parts(pieces.lengths, rng)[pieces.episode] == 2
    known, asked = (rng.permutation(np.flatnonzero(rows)) for rows in (~held_out, held_out))
    states, actions = _inputs(data, rng), _targets(data)
    if min(len(known), len(asked), actions.shape[1]) == 0:
        return 0.0
    x, y = (torch.as_tensor(v, dtype=torch.float32, device=device) for v in (states, actions))
    asked, near = asked[:QUERIES], known[:NEIGHBOURS]
    nearest = torch.cat([torch.cdist(part, x[near]).argmin(1) for part in x[asked].split(256)])
    network, seen = _fitted(x[known], y[known], seed), known[:QUERIES]
    guesses = [(network(x[asked]), asked), (y[near][nearest], asked), (network(x[seen]), seen)]
    if data.discrete_actions:
        # Any guess may be right by luck, so the best predictor counts, not the best guess.
        misses = [guess.argmax(1) != y[rows].argmax(1) for guess, rows in guesses]
    else:
        unseen, neighbour, fitted = ((g - y[rows]).square().mean(1) for g, rows in guesses)
        # A neighbour's action carries its own noise, which doubles the squared error.
        misses = [torch.minimum(unseen, neighbour / 2) > SURPRISE, fitted > SURPRISE]
    return min(float(miss.float().mean()) for miss in misses)


def _off_mode(data: Episodes) -> float:
    pairs, counts = np.unique(np.stack([data.state, data.action]), axis=1, return_counts=True)
    commonest = np.maximum.reduceat(counts, np.unique(pairs[0], return_index=True)[1])
    return float(1 - commonest.sum() / len(data))


def _inputs(data: Episodes, rng: np.random.Generator) -> Array:
    if data.discrete_states:
        values, number = np.unique(data.state, return_inverse=True)
        return np.asarray(rng.standard_normal((len(values), 32))[number])
    scale, width = Standardiser.of(data.state), data.state[0].size
    if width <= MAX_WIDTH:
        return scale(data.state).clip(-REACH, REACH)
    mixing = rng.standard_normal((width, MAX_WIDTH)) / np.sqrt(np.count_nonzero(scale.gain) + 1)
    return in_chunks(lambda rows: scale(rows).clip(-REACH, REACH) @ mixing, data.state)


def _targets(data: Episodes) -> Array:
    if data.discrete_actions:
        return np.asarray(columns(data.action) == np.unique(data.action))
    scale = Standardiser.of(data.action)
    return scale(data.action)[:, scale.gain > 0]


def _fitted(x: Tensor, y: Tensor, seed: int) -> Callable[[Tensor], Tensor]:
    stack = ParallelMlps(1, (x.shape[1], 64, 64, y.shape[1]), (1.5, 1.5), seed, x.device)
    steps = min(STEPS, 400 + len(x) // 4)
    rows = np.random.default_rng(seed).integers(len(x), size=(steps, BATCH))
    batches = torch.as_tensor(rows, device=x.device)

    def loss(rows: Tensor, guesses: Tensor) -> Tensor:
        return (guesses - y.index_select(0, rows).T).abs().mean()

    stack.train(x, batches, loss)
    return lambda states: stack(states)[0].T
