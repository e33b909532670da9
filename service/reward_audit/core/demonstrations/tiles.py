"""Points in compact tiles, and which pairs of tiles are too far apart to matter to each other."""

from collections.abc import Sequence

import torch
from torch import Tensor

POWER_STEPS = 4


def compact_order(points: Tensor, tile: int) -> Tensor:
    """Halve along the widest direction, again and again, at multiples of `tile`."""
    if len(points) <= tile:
        return torch.arange(len(points), device=points.device)
    centred = points - points.mean(0)
    along = centred[:, centred.square().sum(0).argmax()]
    for _ in range(POWER_STEPS):
        along = centred @ (along @ centred)
        along /= along.abs().max().clamp_min(1e-300)
    cut = -(-len(points) // tile) // 2 * tile
    halves = along.argsort(stable=True).tensor_split([cut])
    return torch.cat([half[compact_order(points[half], tile)] for half in halves])


def gaps(tiles: Sequence[Tensor]) -> Tensor:
    """(tiles, tiles): no point of one is nearer than this to any point of the other.

    It is the room between the two along the line through their centres, or else zero.
    """
    centres = torch.stack([each.mean(0) for each in tiles])
    room = centres.new_empty((len(tiles),) * 2)
    for k, each in enumerate(tiles):
        lines = centres - centres[k]
        lengths = lines.norm(dim=1)
        reach = ((each - centres[k]) @ lines.T).amax(0) / lengths.clamp_min(1e-300)
        room[k] = lengths / 2 - reach
    return (room + room.T).clamp_min(0)
