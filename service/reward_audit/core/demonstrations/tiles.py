"""Points in compact tiles, and which pairs of tiles are too far apart to matter to each other."""

import numpy as np

from reward_audit.core.transitions import Array

POWER_STEPS = 4


def compact_order(points: Array, tile: int) -> Array:
    """Halve along the widest direction, again and again, at multiples of `tile`."""
    if len(points) <= tile:
        return np.arange(len(points))
    centred = points - points.mean(axis=0)
    along = centred[:, centred.var(axis=0).argmax()]
    for _ in range(POWER_STEPS):
        along = centred @ (along @ centred)
        along /= np.abs(along).max() or 1
    cut = -(-len(points) // tile) // 2 * tile
    halves = np.split(np.argsort(along, kind="stable"), [cut])
    return np.concatenate([half[compact_order(points[half], tile)] for half in halves])


def gaps(points: Array, tile: int) -> Array:
    """(tiles, tiles): no point of one is nearer than this to any point of the other.

    It is the room between the two along the line through their centres, or else zero.
    """
    tiles = np.split(points, range(tile, len(points), tile))
    centres = np.stack([each.mean(axis=0) for each in tiles])
    room = np.empty((len(tiles),) * 2)
    for k, each in enumerate(tiles):
        lines = centres - centres[k]
        lengths = np.linalg.norm(lines, axis=1)
        reach = ((each - centres[k]) @ lines.T).max(axis=0) / np.where(lengths, lengths, 1)
        room[k] = lengths / 2 - reach
    return np.asarray((room + room.T).clip(0))
