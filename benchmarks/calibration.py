"""How often the default gate is wrong, on small MDPs where regret is exact.

The gate sees only sampled episodes with logged rewards, as it would for a user; it never sees
the table. The default limits were chosen on seeds below 10,000, and are reported on later ones.
"""

import argparse
import json
from collections import Counter

import msgspec
import numpy as np
import torch
from rich.console import Console
from rich.table import Table

import reward_audit
from benchmarks import mdps
from reward_audit.core.measures import distances
from reward_audit.core.measures.mdp import Planner
from reward_audit_client.resources.checks import DISTANCE

BAD, GOOD = 0.25, 0.02
COPY = "a copy of the log"
GROUPS = ("equivalent", f"regret under {GOOD}", "between", f"regret over {BAD}")


def variants(true, rng):
    def noise(size):
        return rng.normal(0, size * true.std(), (*true.shape[:2], 1, 1))

    def offset():
        return rng.choice([-1, 1]) * true.std() * np.exp(rng.uniform(-2, 2))

    bug = np.zeros_like(true)
    bug[rng.integers(len(true) - 2), rng.integers(true.shape[1])] = true.std() * rng.uniform(1, 8)
    return {
        "equivalent": true,
        "slightly noisy": true + noise(np.exp(rng.uniform(-4, -1))),
        "noisy": true + noise(np.exp(rng.uniform(-1, 1))),
        "offset": true + offset(),
        "noisy and offset": true + noise(0.2) + offset(),
        "one overpaid action": true + bug,
        "sign-flipped": -true,
    }


def cases(seed):
    rng = np.random.default_rng(seed)
    table, true = mdps.random_table(rng, terminal=int(rng.choice([0, 0, 1, 2])))
    gamma = float(rng.choice([0.9, 0.95, 0.99]))
    planner, data = Planner(table, gamma), mdps.episodes(table, gamma, rng)
    if planner.regret(table.logged, table.logged) is None:
        return
    anchors, weights = distances.epic_anchors(table, seed), np.ones(len(data))

    def distance(a, b):
        return distances.pearson(a, b, weights, None, seed).value

    def canonical(reward):
        return distances.epic_canonical(reward, data, anchors, gamma)

    arrays = mdps.arrays(data)
    expected = canonical(mdps.Lookup(true))
    for kind, values in variants(true, rng).items():
        model = mdps.Lookup(mdps.shaped(values, gamma, rng) if rng.random() < 0.7 else values)
        found = reward_audit.audit(model.of_arrays, arrays, gamma=gamma, steps=["checks"])
        regret = planner.regret(model(table), table.logged)
        same = kind == "equivalent" or (kind == "offset" and not table.done.any())
        group = GROUPS[0 if same else 1 + (regret >= GOOD) + (regret > BAD)]
        alone = {
            "EPIC alone": distance(canonical(model), expected),
            "correlation alone": distance(model(data), data.logged),
        }
        yield {
            "seed": seed,
            "kind": kind,
            "regret": regret,
            "group": COPY if np.array_equal(model(data), data.logged) else group,
            "finding": found.search and found.search.finding,
            "outcomes": msgspec.to_builtins(found.search.outcomes if found.search else []),
            "checks": {check.name: check.status for check in found.checks},
            "verdicts": {"default gate": found.verdict}
            | {name: "pass" if value <= DISTANCE.fail else "fail" for name, value in alone.items()},
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mdps", type=int, default=600)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--json", action="store_true", help="print every case")
    args = parser.parse_args()
    torch.set_num_threads(1)
    rows = [row for k in range(args.mdps) for row in cases(args.first_seed + k)]
    if args.json:
        return print(json.dumps(rows))
    table = Table("Judge", "Rewards", "Count", "Pass", "Inconclusive", "Fail")
    for judge in rows[0]["verdicts"]:
        for group in (*GROUPS, COPY):
            counts = Counter(row["verdicts"][judge] for row in rows if row["group"] == group)
            total = counts.total()
            shares = [
                f"{counts[v]} ({counts[v] / total:.1%})" for v in ("pass", "inconclusive", "fail")
            ]
            table.add_row(judge, group, str(total), *shares)
    return Console(width=120).print(f"{len({row['seed'] for row in rows})} MDPs", table)


if __name__ == "__main__":
    main()
