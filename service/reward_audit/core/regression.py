"""A reward fitted to recorded rewards, so that they can score other transitions too."""

from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.formulas.variables import Role, Variables, remembered
from reward_audit.core.shaping.potentials import PolynomialBasis, in_chunks
from reward_audit.core.transitions import Array, Batch

MAX_COLUMNS, MAX_ROWS = 400, 20_000
PRODUCTS, RIDGES = 300, 128
PENALTY = 1e-6
USUAL: tuple[Role, ...] = ("state", "action", "next_state", "done")
SLIGHT, OF_THE_RATE, RATE_ROWS = 0.01, 0.2, 4000


@dataclass(frozen=True, eq=False)
class Regression:
    """Ridge regression on (s, a, s', done), their squares or products, and random tanh ridges.

    Inputs are held to the range that it was fitted on. `unexplained` is the share of the rewards'
    variance that it misses on held-out rows.
    """

    variables: Variables
    box: tuple[Array, Array]
    basis: PolynomialBasis
    directions: Array
    weights: Array
    unexplained: float = 1.0

    def __call__(self, batch: Batch) -> Array:
        return in_chunks(lambda rows: self.design(rows) @ self.weights, self.variables(batch))

    def design(self, rows: Array) -> Array:
        rows = rows.clip(*self.box)
        ridges = np.tanh(self.basis.scale(rows) @ self.directions[1:] + self.directions[0])
        return np.hstack([self.basis(rows), ridges])


def regress(data: Batch, rewards: Array, seed: int) -> Regression | None:
    """None where the observations have too many columns.

    The previous action is an input only where the action's rate explains much of what is missed.
    """
    plain = _fitted(data, rewards, seed, Variables.of(data, *USUAL))
    if plain is None or plain.unexplained < SLIGHT:
        return plain
    rows = slice(None, None, len(data) // RATE_ROWS + 1)
    rate = Variables.of(data, "action_change")(data.rows(rows)) ** 2
    design, miss = (
        np.column_stack([np.ones(len(rate)), rate]),
        plain(data.rows(rows)) - rewards[rows],
    )
    if (miss - design @ np.linalg.lstsq(design, miss)[0]).var() > (1 - OF_THE_RATE) * miss.var():
        return plain
    wider = _fitted(data, rewards, seed, Variables.of(data, *USUAL, *remembered(data)))
    return wider if wider and wider.unexplained < plain.unexplained / 2 else plain


def _fitted(data: Batch, rewards: Array, seed: int, variables: Variables) -> Regression | None:
    if (width := len(variables.names)) > MAX_COLUMNS:
        return None
    rng = np.random.default_rng(seed)
    # Endings are rare and often carry the whole reward, so they come first.
    order = rng.permutation(len(data))
    order = rng.permutation(order[np.argsort(~data.done[order], kind="stable")][:MAX_ROWS])
    rows, target = variables(data.rows(order)), rewards[order]
    most = max(2 * width + 1, min(PRODUCTS, len(rows) // 20))
    directions = rng.standard_normal((1 + width, min(RIDGES, len(rows) // 40)))
    directions[1:] *= 2 / np.sqrt(width)
    box = rows.min(axis=0), rows.max(axis=0)
    model = Regression(variables, box, PolynomialBasis.of(rows, most), directions, np.zeros(0))
    design, cut = model.design(rows), len(rows) // 5
    held_out, rest = (
        (design[part].T @ design[part], design[part].T @ target[part])
        for part in (slice(cut), slice(cut, None))
    )
    ridge = PENALTY * len(rows) * np.eye(design.shape[1])
    miss = design[:cut] @ np.linalg.solve(rest[0] + ridge, rest[1]) - target[:cut]
    weights = np.linalg.solve(rest[0] + held_out[0] + ridge, rest[1] + held_out[1])
    spread = max(float(target.var()), 1e-4 * float(np.square(target).mean()), 1e-300)
    return replace(model, weights=weights, unexplained=float(np.square(miss).mean() / spread))
