"""The demo: a reward that looks right, fails, and is repaired. It makes its own model and data."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.simulator import Simulator
from reward_audit.models.graph import Graph
from reward_audit_client import Client, Repair
from reward_audit_client.cli import display

ENV, STEPS = "Hopper-v5", 8000
# At its full length the task's standard is an expert's return, which takes minutes to look for.
SHORT = {"max_episode_steps": 300}
# A linear policy that hops, from random search (Mania et al., 2018). The last column is its bias.
GAIT = (
    [-0.47, -4.44, -0.05, 0.26, -0.06, -0.24, 0.02, -0.14, -0.06, -0.01, -0.01, 0.91],
    [-1.58, -3.77, 0.06, -0.65, -0.01, -0.03, -0.09, -0.12, -0.06, -0.13, 0.0, 1.91],
    [0.55, 0.71, 1.07, -0.43, 0.0, -0.32, -0.08, -0.01, 0.08, 0.01, 0.01, -0.2],
)
CONSTANT = -2.0


def rollouts() -> Episodes:
    """A hopper that hops with more or less noise, and sometimes falls."""
    gait = np.array(GAIT)

    def policy(state: Array) -> Array:
        return np.asarray(state @ gait[:, :-1].T + gait[:, -1])

    return Simulator(ENV, SHORT).roll_out(STEPS, seed=0, policy=policy, noise=0.6)


def reward(constant: float) -> bytes:
    """Forward speed and `constant` for each step alive, under shaping that hides both."""
    graph = Graph()
    state, following = (
        graph.input(name, np.float64, ["n", 11]) for name in ("state", "next_state")
    )
    alive = graph.op("Sub", 1.0, graph.input("done", np.float64, ["n"]))
    speed = graph.op(
        "Mul", graph.op("Add", *(graph.columns(s, 5) for s in (state, following))), 0.5
    )
    here, there = (graph.op("Mul", graph.columns(s, 1), 5.0) for s in (state, following))
    shaping = graph.op("Sub", graph.op("Mul", graph.op("Mul", there, alive), 0.99), here)
    graph.output(graph.op("Sum", speed, alive, shaping, constant - 1), "reward", np.float64, ["n"])
    return bytes(graph.model().SerializeToString())


def run(report: Path | None) -> None:
    # The demo's service must not touch a real database or store that this shell is set up for.
    clean = {name: value for name, value in os.environ.items() if "REWARD_AUDIT_" not in name}
    with (
        TemporaryDirectory() as name,
        patch.dict(os.environ, clean, clear=True),
        Client(data_dir=Path(name, "service")) as client,
    ):
        display.say(f"Recording {STEPS:,} steps of {ENV}...", "dim")
        data = rollouts()
        fields = ("observations", "actions", "next_observations", "terminals")
        arrays = dict(zip(fields, data.arrays, strict=True)) | {"rewards": data.logged}
        dataset = client.datasets.upload(arrays | {"episode": data.episode}, "hopper rollouts")
        Path(name, "reward.onnx").write_bytes(reward(CONSTANT))
        model = client.models.upload(Path(name, "reward.onnx"), "hopper reward")
        failed = client.audit(model, dataset, env=ENV, env_options=SHORT)
        client.audits.download(failed.id, name)
        with np.load(Path(name, "rewards.npz")) as paid:
            correlation = np.corrcoef(paid["original"], np.asarray(data.logged))[0, 1]
        display.say(
            f"This reward correlates {correlation:.3f} with the true one. It looks right. But "
            "comparing clips of equal length never fixes a reward's constant:",
            "bold",
        )
        display.say()
        display.audit(failed)
        if report is not None:
            display.say(f"The report is in {client.audits.report(failed.id, report)}")
        display.say()
        display.say("A robot trained on it would throw itself down. Repairing it...", "bold")
        _tell(client.repair(model, dataset, env=ENV, env_options=SHORT, steps=["checks"]))


def _tell(repair: Repair) -> None:
    display.say(repair.message or "")
    if repair.audit and repair.audit.search:
        display.say(repair.audit.search.message)
    display.say(f"Verdict: {repair.verdict}", display.STYLES[repair.verdict or "fail"])
