"""Seeded small MDPs, rewards for them, and episodes from them."""

import numpy as np

from reward_audit.core.measures.mdp import Planner
from reward_audit.core.transitions import Episodes, Table, bounds_of


class Lookup:
    """A reward given as an array over (s, a, s', done)."""

    def __init__(self, values):
        self.values = values

    def __call__(self, batch):
        return self.of_arrays(*batch.arrays)

    def of_arrays(self, state, action, next_state, done):
        return self.values[state, action, next_state, done.astype(int)]


def arrays(data):
    """Episodes as a user would hand them over."""
    names = ("observations", "actions", "next_observations", "terminals")
    timeouts = np.isin(np.arange(len(data)), data.last_rows) & ~data.done
    return dict(zip(names, data.arrays, strict=True)) | {
        "rewards": data.logged,
        "timeouts": timeouts,
    }


def random_table(rng, terminal):
    """The last `terminal` states end an episode. Returns the table and its true reward."""
    states, actions = int(rng.integers(6, 16)), int(rng.integers(2, 5))
    live, branching = states - terminal, int(rng.integers(1, 4))
    rows = [
        (s, a, successor, chance)
        for s in range(live)
        for a in range(actions)
        for successor, chance in zip(
            rng.choice(states, branching, replace=False),
            rng.dirichlet(np.full(branching, 2.0)),
            strict=True,
        )
    ]
    state, action, successor = np.array([row[:3] for row in rows]).T
    values = np.zeros((states, actions, states, 2))
    style = rng.choice(["actions", "states", "goal"])
    if style == "actions":
        values += rng.normal(rng.normal(), 1, (states, actions, 1, 1))
    elif style == "states":
        values += rng.normal(rng.normal(), 1, (states, 1, 1, 1))
    else:
        values[:, :, -1] += 1
        values -= rng.choice([0, 0.05])
    initial = np.append(np.full(live, 1 / live), np.zeros(terminal))
    chance = np.array([row[3] for row in rows])
    logged = values[state, action, successor, (successor >= live).astype(int)]
    return Table(state, action, successor, successor >= live, chance, logged, initial), values


def shaped(values, gamma, rng):
    """An equivalent reward: at another scale, under shaping that is often far larger than it."""
    phi = rng.normal(0, rng.choice([1, 10]), len(values))
    ahead = gamma * phi[:, None] * np.array([1, 0])
    return np.exp(rng.uniform(-2, 2)) * (values + ahead - phi[:, None, None, None])


def episodes(table, gamma, rng, count=100, limit=60):
    """From the best policy, each episode with its own chance of a random action."""
    best = Planner(table, gamma).best(table.logged).argmax(axis=1)
    outcomes = {c: np.flatnonzero(table.choice == c) for c in np.unique(table.choice)}
    rows, lengths = [], []
    for noise in rng.uniform(0, 1, count):
        state, first = rng.choice(table.states, p=table.initial), len(rows)
        while len(rows) - first < limit:
            action = rng.integers(table.actions) if rng.random() < noise else best[state]
            options = outcomes[state * table.actions + action]
            rows.append(
                options[np.searchsorted(table.probability[options].cumsum()[:-1], rng.random())]
            )
            state = table.next_state[rows[-1]]
            if table.done[rows[-1]]:
                break
        lengths.append(len(rows) - first)
    return Episodes(*table.rows(rows).arrays, bounds_of(np.array(lengths)), table.logged[rows])
