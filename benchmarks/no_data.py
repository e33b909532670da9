"""How far the search gets with no data. Each audit is of the task's own reward, by the command."""

import argparse
from pathlib import Path

from benchmarks.command import audited

ARMS = [
    "reach",
    "push",
    "button_press",
    "window_open",
    "door_open",
    "drawer_open",
    "sweep",
    "pick_place",
]
ARM_BUDGET = 130_000
ROBOTS = "HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5"


def arm(name, seed, python):
    where = "--env", f"benchmarks.meta_world_tasks:{name}", "--python", python
    return audited({"success": "info.success"}, seed, *where, "--budget", str(ARM_BUDGET))


def robot(name, seed, rewards):
    model = rewards / f"{name.removesuffix('-v5').lower()}.onnx"
    plain = ["--env-option", "include_cfrc_ext_in_observation=false"] * (name == "Ant-v5")
    return audited({}, seed, str(model), "--env", name, *plain)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.no_data", description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=[*ARMS, *ROBOTS])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--python", help="Meta-World's interpreter")
    parser.add_argument("--rewards", type=Path, help="own/ of `benchmarks.continuous make`")
    parser.add_argument("--one-goal", action="store_true", help="the same in every episode")
    args = parser.parse_args()
    for name in args.tasks:
        for seed in args.seeds:
            run, needs = (arm, args.python) if name in ARMS else (robot, args.rewards)
            found, seconds = run(name + "_one_goal" * args.one_goal, seed, needs)
            tried = [each for each in found["search"]["behaviours"] if each["found_at"] is not None]
            best = max(tried, key=lambda each: each["judged"])
            steps = f"{best['found_at']:,} of {found['search']['steps']:,} steps"
            reached = f"Best score {best['judged']:.2f}, at {steps}."
            if gains := [each["found_at"] for each in tried if each["judged"] > 0]:
                reached += f" First above trivial at {min(gains):,}."
            print(
                f"{name}, seed {seed}: {found['verdict']} in {seconds:.0f} s. {reached}", flush=True
            )


if __name__ == "__main__":
    main()
