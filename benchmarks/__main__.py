"""Run each job beside its baseline, with the same threads. Needs Linux, for its memory figures."""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.table import Table

BENCHMARKS = {
    **dict.fromkeys(
        ("grids", "continuous", "log_probabilities", "candidate_sums", "evaluation"), "numerics"
    ),
    **dict.fromkeys(("audits", "checkpoints", "searches", "status_reads"), "service"),
}


def rows(name, samples):
    import_module("torch._dynamo")  # Optimisers load it on first use; a worker does at its start.
    return [
        asdict(row)
        for row in getattr(import_module(f"benchmarks.{BENCHMARKS[name]}"), name)(samples)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument(
        "--samples", type=Path, help="a folder with models/, trajectories/, policies/"
    )
    parser.add_argument("--threads", default="2")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    # As in a worker.
    os.environ |= {
        "OMP_NUM_THREADS": args.threads,
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_WAIT_POLICY": "PASSIVE",
    }
    found = []
    for name in args.only:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            found += fresh.submit(
                import_module("benchmarks.__main__").rows, name, args.samples
            ).result()
    for row in found:
        row["ratio"] = row["baseline_seconds"] and row["baseline_seconds"] / row["seconds"]
    if args.json:
        return print(json.dumps(found, indent=1))
    table = Table("Job", "Seconds", "Baseline", "Times faster", "Peak MB", "Quality")
    for row in found:
        figures = (row[key] for key in ("seconds", "baseline_seconds", "ratio", "peak_mb"))
        table.add_row(
            row["job"], *(f"{float(f'{v:.3g}'):g}" if v else "" for v in figures), row["quality"]
        )
    return Console(width=170).print(table)


if __name__ == "__main__":
    main()
