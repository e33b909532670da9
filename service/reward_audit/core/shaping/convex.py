"""Fit a potential that is linear in a basis, by iteratively reweighted least squares."""

import torch
from torch import Tensor

from reward_audit.core.devices import eigh, solve

ROUNDS = 40
TOLERANCE = 5e-4


def whitening(design: Tensor, tolerance: float = 1e-13) -> Tensor:
    """W such that `design @ W` has orthonormal columns; it drops what the design barely moves."""
    gram = design.T @ design
    norms = gram.diagonal().sqrt()
    gain = torch.where(norms > 1e-9 * norms.max(), 1 / norms, 0)
    sizes, axes = eigh(gram * gain * gain[:, None])
    keep = sizes > tolerance * sizes.max()
    return torch.div(gain[:, None] * axes[:, keep], sizes[keep].sqrt())


def least_costs(design: Tensor, offset: Tensor) -> tuple[Tensor, Tensor]:
    """The x that minimise the L1 cost, then the log cost, of `offset + design @ x`.

    The first step is plain least squares in float64, which removes any shaping inside the basis
    exactly. What is left is small and the design is orthonormal, so float32 serves from there.
    """
    white = whitening(design)
    basis = design @ white
    start = -(offset @ basis)
    rest, basis = (offset + basis @ start).float(), basis.float()
    l1 = _reweight(basis, rest, rest.new_zeros(len(start)), log=False)
    log = _reweight(basis, rest, l1, log=True)
    return white @ (start + l1), white @ (start + log)


def _reweight(basis: Tensor, offset: Tensor, x: Tensor, log: bool) -> Tensor:
    def cost(values: Tensor) -> Tensor:
        return (values.abs().log1p() if log else values.abs()).mean(-1)

    ridge = 1e-6 * torch.eye(len(x), device=x.device)
    # The reweighted step is safe but short; a longer one along it usually does better.
    lengths = x.new_tensor([0, 1, 1.5, 2, 3, 5])
    values = offset + basis @ x
    for _ in range(ROUNDS):
        size = values.abs()
        weights = 1 / (size + 1e-3 * size.mean() + 1e-20)
        weights = weights / (1 + size) if log else weights
        weighted = basis * (weights / weights.mean())[:, None]
        step = -solve(weighted.T @ basis + ridge, values @ weighted)
        trials = values + lengths[:, None] * (basis @ step)
        costs = cost(trials).nan_to_num(torch.inf)
        best = int(costs.argmin())
        if best == 0:
            break
        x, values = x + lengths[best] * step, trials[best]
        if costs[best] > costs[0] * (1 - TOLERANCE):
            break
    return x
