"""Check a GPU host: agreement with the CPU, then speed, then a job through a real worker.

It needs no network and no data. From the repository's root: python -m benchmarks.gpu
"""

import argparse
import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch

import reward_audit
from benchmarks import core
from reward_audit.core import memo
from reward_audit.core.demonstrations import density
from reward_audit.models.graph import Graph
from reward_audit_client import Client

CPU = torch.device("cpu")
WIDTH, HIDDEN, QUERIES = 11, 64, 200


def network():
    """A random MLP of a transition, as large as a typical learned reward."""
    rng, graph = np.random.default_rng(0), Graph()
    widths = {"state": WIDTH, "action": 3, "next_state": WIDTH}
    inputs = [graph.input(name, np.float32, ["n", width]) for name, width in widths.items()]
    values = graph.op("Concat", *inputs, axis=1)
    for shape in ((sum(widths.values()), HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 1)):
        weights = graph.constant(rng.normal(0, shape[0] ** -0.5, shape), np.float32)
        values = graph.op("Tanh", graph.op("MatMul", values, weights))
    graph.output(graph.reshape(values, -1), "reward", np.float32, ["n"])
    return graph.model()


def arrays(data):
    return {
        "observations": data.state,
        "actions": data.action,
        "next_observations": data.next_state,
        "rewards": core.reward(data),
        "terminations": data.done,
        "truncations": np.isin(np.arange(len(data)), data.last_rows),
    }


def timed(name, job, repeats):
    """The first run loads kernels, as every job of a worker must. Later ones reuse no fit."""
    seconds = []
    for _ in range(1 + repeats):
        memo.forget()
        started = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started)
    later = f", then {statistics.median(seconds[1:]):.2f} s" if repeats else ""
    print(f"{name}: {seconds[0]:.2f} s{later}", flush=True)
    if hasattr(result, "timings"):
        stages = (f"{k} {v:.2f} s on {result.devices[k]}" for k, v in result.timings.items())
        print(f"  {', '.join(stages)}", flush=True)
    return result


def require(agrees, what):
    print(f"  {'agrees' if agrees else 'DISAGREES'}: {what}", flush=True)
    return agrees


def check_core(device):
    print("The core, against the CPU")
    wrong = core.disagreements(core.results(device))
    return require(not wrong, ", ".join(wrong or core.TOLERANCES))


def check_density(data, device, repeats):
    pairs = np.hstack([data.state, data.next_state]) / np.tile(data.state.std(axis=0), 2)
    bandwidth = density.silverman(*pairs.shape)
    found = timed(
        f"The density of {len(pairs):,} points in {pairs.shape[1]} columns",
        lambda: density.log_density(pairs, bandwidth, device),
        repeats,
    )
    asked = np.random.default_rng(0).choice(len(pairs), QUERIES, replace=False)
    points = torch.as_tensor(pairs, dtype=torch.float64) / bandwidth
    sums = (-0.5 * torch.cdist(points[asked], points).square()).logsumexp(1).numpy()
    exact = sums - np.log(len(pairs)) - pairs.shape[1] * np.log(bandwidth * np.sqrt(2 * np.pi))
    error = np.abs(found[asked] - exact).max()
    return require(error < 1e-4, f"within {error:.0e} of float64 on the CPU, at {QUERIES} points")


def check_audit(model, data, device, repeats):
    def audit(on):
        return timed(
            f"An audit of {len(data):,} transitions with no search, on {on}",
            lambda: reward_audit.audit(model, given, search=False, device=on),
            repeats,
        )

    given = arrays(data)
    ours, theirs = audit(device.type), audit("cpu")
    print(f"  the model ran on {ours.binding.provider}")
    statuses = [[(check.name, check.status) for check in each.checks] for each in (ours, theirs)]
    return require(statuses[0] == statuses[1], f"{len(ours.checks)} checks, {ours.verdict}")


def check_features(data, device, repeats):
    """The CPU would take minutes over all of it, so the two are compared on a twentieth."""

    def select(part, on, repeats):
        given = arrays(part)
        found = timed(
            f"`features` on {len(part):,} transitions, on {on}",
            lambda: reward_audit.features(given, device=on),
            repeats,
        )
        return [each.feature for each in found.features]

    select(data, device.type, repeats)
    part = data.take(np.arange(data.count // 20))
    ours, theirs = (select(part, on, 0) for on in (device.type, "cpu"))
    return require(ours == theirs, f"the same {len(ours)} features")


def check_worker(model, data, device, folder):
    """A service of its own, whatever this shell is set up for."""
    for name in [name for name in os.environ if name.startswith("REWARD_AUDIT_")]:
        del os.environ[name]
    with Client(data_dir=folder / "service") as client:
        stored = client.models.upload(model), client.datasets.upload(arrays(data))

        def audit(on):
            return timed(
                f"The same audit as a worker's job, on {on}",
                lambda: client.audits.create(*stored, search=False, device=on).wait(),
                0,
            )

        ours, theirs = audit(device.type), audit("cpu")
    return require((ours.device, ours.verdict) == (device.type, theirs.verdict), ours.verdict)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--transitions", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    device, data = args.device, core.walks(args.transitions // 200, WIDTH)
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else "No GPU"
    print(f"{card}, torch {torch.__version__}, {torch.get_num_threads()} threads")
    with TemporaryDirectory() as folder:
        onnx.save(network(), model := Path(folder, "reward.onnx"))
        agreed = [
            check_core(device),
            check_density(data, device, args.repeats),
            check_audit(model, data, device, args.repeats),
            check_features(data, device, args.repeats),
            check_worker(model, data, device, Path(folder)),
        ]
    if not all(agreed):
        raise SystemExit(f"{device} disagrees with the CPU")


if __name__ == "__main__":
    main()
