"""The numerical jobs, each beside its baseline."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import torch
from sklearn.neighbors import KernelDensity

from benchmarks import core, recipe
from benchmarks.measuring import Row, expert_rollouts, measured
from reward_audit.app import demo
from reward_audit.core.demonstrations import candidates, density
from reward_audit.core.demonstrations.selection import (
    SelectionSettings,
    select_features,
    window_rows,
)
from reward_audit.core.shaping.potentials import Probe, shaping
from reward_audit.core.shaping.simplify import simplify_episodes, simplify_table
from reward_audit.core.split import split
from reward_audit.envs import registry
from reward_audit.envs.simulator import Simulator
from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit_client import runtime
from tests.support.jobs import read

CPU, GAMMA, QUERIES = torch.device("cpu"), 0.99, 500


def _costs(ours, theirs):
    ratios = " ".join(
        f"{result.after / cost:.2f}" for result, cost in zip(ours, theirs, strict=True)
    )
    return f"costs over the recipe's: {ratios}"


def grids(samples):
    for size in (10, 100):
        table = Simulator(registry.GRID, {"size": size}).table()
        goal = (size - 2) * (size + 1)

        def nearness(states, size=size, goal=goal):
            return -abs(states // size - goal // size) - abs(states % size - goal % size)

        rewards = (table.state == goal) + shaping(nearness, table, GAMMA)
        found, seconds, peak = measured(lambda: simplify_table(table, rewards, GAMMA))
        row = Row(f"four costs, {size} x {size} grid", seconds, peak)
        row.quality = f"sparse_l1 {found[0].after:.3g}"
        if size == 10:
            costs, row.baseline_seconds, _ = measured(
                lambda: recipe.on_table(table, rewards, GAMMA)
            )
            row.quality = _costs(found, costs)
        yield row


def _continuous(name, graph, data):
    model = OnnxReward(graph, data)
    rewards, parts = model(data), split(data, 0)
    found, seconds, peak = measured(
        lambda: simplify_episodes(data, rewards, Probe.of(model, data, 0), GAMMA, 0, CPU)
    )
    training = np.append(parts.fit.rows, parts.choose.rows)
    costs, baseline, _ = measured(
        lambda: recipe.on_episodes(data, rewards, training, parts.report, GAMMA)
    )
    return Row(f"four costs, {name}", seconds, peak, _costs(found, costs), baseline)


def continuous(samples):
    if samples is None:
        yield _continuous(
            "the demo's reward", onnx.load_from_string(demo.reward(1)), demo.rollouts()
        )
    for path in sorted(samples.glob("models/*.onnx")) if samples else []:
        data = read(samples / "trajectories" / f"{path.stem.split('_')[0]}_mixed.npz").data
        yield _continuous(path.stem, onnx_file.load(path), data)


def log_probabilities(samples):
    data = expert_rollouts(samples, "Hopper", 100_000)
    (first, steps), seconds, peak = measured(
        lambda: density.step_log_probabilities(data, "transitions", CPU)
    )
    pairs = np.hstack([data.state, data.next_state]) / np.tile(
        data.state.std(axis=0, dtype=float), 2
    )
    asked = np.random.default_rng(0).choice(len(data), QUERIES, replace=False)
    baseline = products = error = 0
    for points, ours in ((pairs[:, :11], first), (pairs, first + steps)):
        peer, fitting, _ = measured(lambda: KernelDensity(bandwidth="silverman").fit(points))
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            shares = np.array_split(points[asked], 10)
            theirs, asking, _ = measured(
                lambda: np.concatenate(list(pool.map(peer.score_samples, shares)))
            )
        baseline += fitting + asking * len(data) / QUERIES
        error = max(error, np.abs(theirs - ours[asked]).max())
        tile = torch.rand(density.TILE["cpu"], points.shape[1] + 2)
        products += measured(lambda: tile @ tile.T, 200)[1] * (len(data) / len(tile)) ** 2 / 2
    quality = f"largest difference {error:.1e}; {seconds / products:.1f} x its bare products"
    yield Row(f"log-probabilities, {len(data):,} Hopper steps", seconds, peak, quality, baseline)
    yield Row(
        "feature selection, the same",
        *measured(lambda: select_features(data, SelectionSettings(), CPU))[1:],
    )


def candidate_sums(samples):
    data = expert_rollouts(samples, "Ant", 150_000)
    states = np.float64(data.state[window_rows(data, 20)])
    windows = candidates.Windows(torch.as_tensor(states), tuple(range(27)))
    blocks, seconds, peak = measured(lambda: list(candidates.polynomial(windows, 3, None)), 3)
    factors = [feature.factors for block, _ in blocks for feature in block]

    def one_expression_each():
        z = np.ascontiguousarray(np.moveaxis(states / np.abs(states).max(axis=(0, 1)), 2, 0))
        return [np.einsum(",".join(["wt"] * len(f)) + "->w", *(z[i] for i in f)) for f in factors]

    theirs, baseline, _ = measured(one_expression_each)
    error = np.abs(torch.cat([sums for _, sums in blocks], 1).numpy().T - theirs).max()
    yield Row(
        f"sums of {len(factors):,} candidates, Ant",
        seconds,
        peak,
        f"largest difference {error:.0e}",
        baseline,
    )
    del blocks, theirs
    yield Row(
        "feature selection, the same",
        *measured(lambda: select_features(data, SelectionSettings(20), CPU))[1:],
    )


def evaluation(samples):
    data = core.walks(5000, 11)
    content = (samples / "models/hopper_drlhp.onnx").read_bytes() if samples else demo.reward(1)
    graph, session = onnx.load_from_string(content), runtime.load().InferenceSession(content)
    model = OnnxReward(graph, data)
    found, seconds, peak = measured(lambda: model(data), 5)
    arrays = {
        port.name: getattr(data, port.name).astype(port.dtype) for port in onnx_file.inputs(graph)
    }

    def alone(size):
        feeds = ({k: v[i : i + size] for k, v in arrays.items()} for i in range(0, len(data), size))
        return np.concatenate([session.run(None, feed)[0] for feed in feeds])

    baseline, size = min((measured(lambda n=n: alone(n), 5)[1], n) for n in 2 ** np.arange(9, 18))
    quality = (
        f"largest difference {np.abs(found - alone(size)).max():.0e}; its best batch is {size}"
    )
    yield Row("evaluating a million transitions", seconds, peak, quality, baseline)
