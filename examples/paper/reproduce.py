"""Reproduce the experiments of Jenner and Gleave (2022), from inputs made here.

.venv/bin/python examples/paper/reproduce.py --out paper

It writes a report for each reward, the cost table and, where chromium is installed, the figures.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import figures
import gymnasium as gym
import numpy as np
import torch
from worlds import CAR_POTENTIALS, GAMMA, GRID_POTENTIALS, GRID_REWARDS, Grid, car_expert

from reward_audit_client import Client
from reward_audit_client.wrappers import RecordDataset

HERE = Path(__file__).parent


class Shaped(torch.nn.Module):
    def __init__(self, reward, potential):
        super().__init__()
        self.reward, self.potential = reward, potential

    def forward(self, state, next_state, done):
        ahead = GAMMA * (1 - done) * self.potential(next_state)
        return self.reward(state, done) + ahead - self.potential(state)


def expert_trajectories():
    env = RecordDataset(gym.make("MountainCar-v0"))
    for seed in range(60):
        state, over = env.reset(seed=seed)[0], False
        while not over:
            state, _, terminated, truncated, _ = env.step(car_expert(state[None])[0])
            over = terminated or truncated
    return env.dataset


def written_rewards(trajectories):
    """The name, the module and example transitions of each."""
    cells = {"observations": np.arange(Grid.STATES), "actions": np.arange(Grid.STATES) % 5}
    for task, paid in GRID_REWARDS.items():
        for shaping, phi in GRID_POTENTIALS.items():
            paying, potential = torch.tensor(paid), torch.tensor(phi)
            module = Shaped(lambda state, done, r=paying: r[state], lambda s, p=potential: p[s])
            yield f"{task}_{shaping}", module, cells
    for shaping, potential in CAR_POTENTIALS.items():
        yield f"car_{shaping}", Shaped(lambda state, done: done, potential), trajectories


def learned_rewards(client, folder):
    """imitation needs an older Gymnasium, so it gets an environment of its own."""
    python, pins = folder / "venv/bin/python", HERE / "requirements.txt"
    if not (folder / "done").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        sdk = HERE.parents[1] / "clients/python"
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "-r", pins, f"{sdk}[export]"], check=True
        )
        subprocess.run([python.absolute(), HERE.absolute() / "learn.py"], check=True, cwd=folder)
        (folder / "done").touch()
    return [client.models.upload(path) for path in sorted(folder.glob("*.onnx"))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("paper"))
    parser.add_argument("--no-learning", action="store_true", help="only the written rewards")
    parser.add_argument("--only", default="", help="only written rewards with this in their names")
    args = parser.parse_args()
    trajectories, pictures = expert_trajectories(), {}
    lines = [
        "| Reward | `sparse_l1` | `sparse_log` | `smooth_l1` | `smooth_log` |",
        "|---" * 5 + "|",
    ]
    with Client() as client:
        models = [
            client.models.export(module, name, examples)
            for name, module, examples in written_rewards(trajectories)
            if args.only in name
        ]
        models += [] if args.no_learning else learned_rewards(client, args.out / "learned")
        for model in models:
            where = (
                {"data": trajectories}
                if model.name.startswith("car")
                else {"env": "reward_audit/Grid-v0"}
            )
            audit = client.audit(model, gamma=GAMMA, steps=["simplify"], **where)
            client.audits.report(audit.id, args.out / f"{model.name}.html")
            client.audits.download(audit.id, args.out / model.name)
            pictures[model.name] = args.out / model.name / "pictures.json"
            costs = [f"{each.before:.3g} → {each.after:.3g}" for each in audit.simplified]
            lines.append(f"| {model.name} | {' | '.join(costs)} |")
    (args.out / "costs.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(*lines, sep="\n")
    if chromium := shutil.which("chromium"):
        figures.save(pictures, args.out, chromium)


if __name__ == "__main__":
    main()
