"""How often the default gate is wrong on continuous control. Each step resumes from FOLDER."""

import argparse
import os
from pathlib import Path

import torch

from benchmarks.continuous import (
    labelling,
    making,
    published,
    repairing,
    reporting,
    seeds,
    verdicts,
)
from benchmarks.continuous.folder import HALVES, Folder
from benchmarks.continuous.tasks import TASKS
from benchmarks.continuous.verdicts import DATA, PEERS, SIMULATOR, STATED


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.continuous", description=__doc__)
    add = parser.add_argument
    add("step", choices=["make", "label", "publish", "judge", "report", "repair", "seeds"])
    add("folder", type=lambda name: Folder(Path(name).resolve()))
    add("--samples", type=Path, help="make, label, repair: has trajectories/ and policies/")
    add("--task", choices=TASKS, help="all but make: only this task")
    add("--half", choices=HALVES, help="after label: only this half")
    add("--only", nargs="+", metavar="NAME", help="after label: only rewards of these names")
    add(
        "--setting",
        choices=[SIMULATOR, DATA, STATED, *PEERS],
        help="judge, report: only this",
    )
    add("--jobs", type=int, default=1, help="judge, seeds: processes, each of one thread")
    add("--baseline", type=Path, metavar="CHECKOUT", help="judge: by this checkout's gate instead")
    args = parser.parse_args()
    if args.step in ("make", "label", "repair") and args.samples is None:
        parser.error(f"{args.step} needs --samples")
    if args.step != "make" and not args.folder.index.exists():
        parser.error(f"{args.folder.root} has no rewards; run make first")
    return args


def main() -> None:
    args = arguments()
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"  # For MuJoCo, and for the processes that judge.
    if args.step == "make":
        return making.make(args.folder, args.samples)
    if args.step == "label":
        tasks = [task for name, task in TASKS.items() if args.task in (None, name)]
        return labelling.label(args.folder, args.samples, tasks)
    if args.step == "publish":
        return published.publish(args.folder)
    entries = args.folder.entries(args.task, args.half)
    entries = [each for each in entries if not args.only or each.name in args.only]
    if args.step == "seeds":
        return seeds.compare(args.folder, entries, args.jobs)
    if args.step == "repair":
        return repairing.repair(args.folder, args.samples, entries)
    settings = [args.setting] if args.setting else [DATA, SIMULATOR]
    if args.step == "report":
        return reporting.report(args.folder, entries, settings)
    for setting in settings:
        if args.baseline and setting not in PEERS:
            verdicts.judge_by_baseline(args.folder, entries, setting, args.baseline.resolve())
        else:
            verdicts.judge(args.folder, entries, setting, args.jobs)
    return None


if __name__ == "__main__":
    main()
