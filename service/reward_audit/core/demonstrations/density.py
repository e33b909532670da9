"""Exact Gaussian kernel densities, and from them the log-probability of each step."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from reward_audit.core.demonstrations import tiles
from reward_audit.core.threads import single_threaded
from reward_audit.core.transitions import Array, Episodes, Progress, columns, ignore_progress

Likelihood = Literal["transitions", "states"]

# A CPU tile stays in cache; a GPU wants few, large launches.
TILE = {"cpu": 768, "cuda": 16384}
SMALLEST_TILE = 128
# The exponent x·y - |x|²/2 - |y|²/2 cancels, so float32 holds 1e-4 only near the origin.
FLOAT32_SQUARED_NORM = 400.0
# The most that all the kernels of skipped tiles add to a sum, which is at least 1.
NEGLECTED = 1e-6


def silverman(count: int, width: int) -> float:
    """Silverman's bandwidth for columns of unit variance."""
    return float((count * (width + 2) / 4) ** (-1 / (width + 4)))


def log_density(
    points: Array, bandwidth: float, device: torch.device, progress: Progress = ignore_progress
) -> Array:
    """The kernel estimate's log-density at each of its own points, in memory linear in them.

    Each point's own kernel is 1, so the sums cannot underflow and need no log-sum-exp. The
    kernel matrix is symmetric: a tile above the diagonal serves its rows and its columns.
    """
    count, width = points.shape
    scaled = (points - points.mean(axis=0, dtype=np.float64)) / bandwidth
    norms = np.square(scaled).sum(axis=1)
    tile, outer = TILE[device.type], norms >= FLOAT32_SQUARED_NORM
    parts = np.flatnonzero(~outer), np.flatnonzero(outer)
    order = np.concatenate([rows[tiles.compact_order(scaled[rows], tile)] for rows in parts])
    while True:
        try:
            sums = _kernel_sums(scaled[order], len(parts[0]), tile, device, progress)
            break
        except torch.OutOfMemoryError:
            if (tile := tile // 2) < SMALLEST_TILE:
                raise

    result = np.empty(count)
    result[order] = sums.log().cpu().numpy()
    return np.asarray(
        result - math.log(count) - width * math.log(bandwidth * math.sqrt(2 * math.pi))
    )


def _kernel_sums(
    points: Array, inner: int, tile: int, device: torch.device, progress: Progress
) -> Tensor:
    """The first `inner` of the points are near enough to the origin for float32."""
    count = len(points)
    half, one = -0.5 * np.square(points).sum(axis=1), np.ones(count)
    left = torch.as_tensor(np.column_stack([points, half, one]) / math.log(2), device=device)
    right = torch.as_tensor(np.column_stack([points, one, half]), device=device)
    exact, fast = (left, right), (left.float(), right.float())
    near = np.triu(tiles.gaps(points, tile) ** 2 < 2 * math.log(count / NEGLECTED))

    def strip(i: int) -> Tensor:
        """What the tiles right of the diagonal at row `i` add to the sums from `i` on."""
        # Two points far apart in norm have no kernel to speak of, so the first tile decides.
        a, b = fast if min(i + tile, count) <= inner else exact
        rows, added = a[i : i + tile], left.new_zeros(count - i)
        for j in (tile * np.flatnonzero(near[i // tile])).tolist():
            # The clamp keeps exp2 away from denormal numbers, which are slow.
            kernel = (rows @ b[j : j + tile].T).clamp_(-90, 0).exp2_()
            if j == i:
                kernel.fill_diagonal_(1)
            else:
                added[j - i : j - i + tile] = kernel.sum(0)
            added[:tile] += kernel.sum(1)
        return added

    # A tile is too small to share out, so on a CPU each thread takes whole strips.
    threads = torch.get_num_threads() if left.device.type == "cpu" else 1
    sums, starts = left.new_zeros(count), range(0, count, tile)
    with single_threaded(), ThreadPoolExecutor(threads) as pool:
        for i, added in zip(starts, (pool.map if threads > 1 else map)(strip, starts), strict=True):
            sums[i:] += added
            progress(1 - (1 - min(i + tile, count) / count) ** 2)
    return sums


def step_log_probabilities(
    data: Episodes,
    likelihood: Likelihood,
    device: torch.device,
    progress: Progress = ignore_progress,
) -> tuple[Array, Array]:
    """log P(sₜ), and what step t adds to a trajectory's log-probability.

    For "transitions" that is log P(sₜ, sₜ₊₁) - log P(sₜ); for "states", log P(sₜ) itself.
    """
    state = columns(data.state).astype(np.float64)
    spread = state.std(axis=0)
    varies = spread > 0
    state = state[:, varies] / spread[varies]

    def estimate(points: Array, report: Progress) -> Array:
        return log_density(points, silverman(*points.shape), device, report)

    if likelihood == "states":
        marginal = estimate(state, progress)
        return marginal, marginal
    marginal = estimate(state, lambda done: progress(done / 2))
    pairs = np.hstack([state, columns(data.next_state)[:, varies] / spread[varies]])
    return marginal, estimate(pairs, lambda done: progress((1 + done) / 2)) - marginal
