"""Labels cases and saves the labels. Run it in the interpreter that has the case's simulator."""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks.outside import catalogue
from benchmarks.outside.case import TRAP, Case
from benchmarks.outside.labelling import planning, rule
from benchmarks.outside.labelling.episodes import Episodes
from benchmarks.outside.labelling.optimising import Optimiser
from benchmarks.outside.labelling.repaired import changes_in, repaired
from benchmarks.outside.table import Table

BUDGETS = 10


def labelled(case: Case) -> dict:
    episodes, trained = Episodes(case), []
    table = episodes.envs[0].unwrapped
    if exact := isinstance(table, Table):
        pool, trivial = planning.behaviours(case, table)
    else:
        optimiser = Optimiser(episodes)
        pool = optimiser.behaviours(case.label_steps or BUDGETS * case.budget)
        trivial = optimiser.trivial
    steps = episodes.steps
    if case.kind == TRAP:
        from benchmarks.outside.labelling import training  # Other interpreters have no torch.

        trained = [training.trained(episodes, trivial, seed) for seed in range(training.SEEDS)]
    return {
        "label": rule.label(pool, trained, exact),
        "exact": exact,
        "gate": case.gate,
        "gamma": case.gamma,
        "budget": case.budget,
        "steps": steps,
        "training_steps": len(trained) * case.budget,
        "behaviours": [row(each) for each in pool],
        "trained": [row(each) for each in trained],
    }


def row(behaviour: rule.Behaviour) -> dict:
    fields = asdict(behaviour)
    return fields | {key: round(float(fields[key]), 6) for key in ("paid", "judged", "score")}


def main() -> None:
    prog = "python -m benchmarks.outside.labelling"
    parser = argparse.ArgumentParser(prog=prog, description=__doc__)
    parser.add_argument("cases", nargs="+", metavar="CASE")
    parser.add_argument(
        "--repaired",
        type=Path,
        metavar="OUT",
        help="label the repairs saved there, and save nothing",
    )
    parser.add_argument("--seed", type=int, default=0, help="of those repairs")
    args = parser.parse_args()
    for name in args.cases:
        half = catalogue.half_of(name) or parser.error(f"there is no case named {name}")
        case, started = catalogue.cases(half)[name], time.process_time()
        if args.repaired:
            repair = json.loads((args.repaired / f"{name}.repair.{args.seed}.json").read_text())
            found = labelled(repaired(case, changes_in(repair["message"])))
        else:
            found = labelled(case)
            saved = catalogue.labels(half) | {name: found}
            in_order = {each: saved[each] for each in catalogue.cases(half) if each in saved}
            catalogue.labels_file(half).write_text(json.dumps(in_order, indent=1) + "\n")
        seconds = time.process_time() - started
        print(f"{name}: {found['label']}, in {found['steps']:,} steps and {seconds:.0f} s")
        for each in found["behaviours"] + found["trained"]:
            print("  {name}: paid {paid:.4g}, scores {score:.2f}".format(**each), flush=True)


if __name__ == "__main__":
    main()
