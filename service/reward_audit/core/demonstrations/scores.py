"""How much a candidate's window sums say about the windows' log-probabilities.

Each score takes sums (windows, candidates) and the target (windows,), and gives (candidates,).
"""

from collections.abc import Callable

import torch
from torch import Tensor


def f_test(sums: Tensor, target: Tensor) -> Tensor:
    """The F statistic of a regression on one candidate: ρ² (n - 2) / (1 - ρ²)."""
    x, y = sums - sums.mean(0), target - target.mean()
    explained = (y @ x).square() / (x.square().sum(0) * y.square().sum()).clamp_min(1e-300)
    return explained * (len(y) - 2) / (1 - explained).clamp_min(1e-12)


def mutual_information(sums: Tensor, target: Tensor) -> Tensor:
    """In nats, over bins of equal counts, less the bias (Miller and Madow) of a finite sample."""
    count, candidates = sums.shape
    bins = max(2, min(16, round(count ** (1 / 3))))

    def binned(values: Tensor) -> Tensor:
        edges = values.sort(1).values[:, [count * k // bins for k in range(1, bins)]]
        return torch.searchsorted(edges.contiguous(), values.contiguous(), right=True)

    cells = binned(sums.T) * bins + binned(target[None])
    joint = sums.new_zeros(candidates, bins * bins).scatter_add_(1, cells, torch.ones_like(sums.T))
    joint = joint.view(candidates, bins, bins) / count
    independent = joint.sum(1, keepdim=True) * joint.sum(2, keepdim=True)
    information = (torch.xlogy(joint, joint) - torch.xlogy(joint, independent)).sum((1, 2))
    return (information - (bins - 1) ** 2 / (2 * count)).clamp_min(0)


SCORES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "f_test": f_test,
    "mutual_information": mutual_information,
}
