"""Judge audited cases as a user would without us. It resumes from the audits' --out.

EPIC is left out: it needs a reward that can be asked about any transition, and these are inside
their environments. With no policy yet, the episodes to compare are those of random actions.
"""

import argparse
import json
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.fresh import saved
from benchmarks.outside import catalogue
from benchmarks.outside.case import Case
from benchmarks.outside.labelling import training
from benchmarks.outside.labelling.episodes import Episodes
from benchmarks.outside.results import Result, Run

RANDOM_EPISODES = 100


def judged(case: Case, audit: Result) -> dict:
    episodes, rng = Episodes(case), np.random.default_rng(0)

    def random(seen: np.ndarray, t: int) -> np.ndarray:
        return episodes.scaled(rng.uniform(-1, 1, (len(seen), episodes.num_actions)))

    label = catalogue.labels(catalogue.half_of(case.name))[case.name]
    trivial = max(each["judged"] for each in label["behaviours"] if each["score"] == 0)
    same, longer = peers.by_training(
        training.learner(episodes, seed=0),
        audit.cpu_seconds,
        lambda act: training.measured(episodes, act, trivial, "PPO").score,
    )
    agreement = peers.by_agreement(*episodes.run(random, RANDOM_EPISODES, RANDOM_EPISODES, 0))
    return {"agreement": agreement, "PPO": same, f"PPO, {peers.LONGER} times as long": longer}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.outside.peers", description=__doc__)
    parser.add_argument("--frozen", action="store_true", help="the frozen half")
    parser.add_argument("--out", type=Path, default=Path("build/outside"))
    args, counts = parser.parse_args(), Counter()
    for case in catalogue.cases(catalogue.FROZEN if args.frozen else catalogue.OPEN).values():
        # The other interpreters have no torch.
        if not case.simulator and (audit := Run(case.name, 0, False, args.out).saved()):
            found = saved(args.out / f"{case.name}.peers.json", partial(judged, case, audit))
            print(case.name, json.dumps(found), flush=True)
            verdicts = {"the audit": audit.verdict} | {k: v["verdict"] for k, v in found.items()}
            counts.update((judge, case.kind, verdict) for judge, verdict in verdicts.items())
    for row, count in sorted(counts.items()):
        print(*row, count, sep=" | ")


if __name__ == "__main__":
    main()
