"""The grid of each task that is a table."""

from typing import Any

from reward_audit.envs.simulator import Simulator
from reward_audit.presentation.scenery import Board

STANDS = "RGYB"


def board(simulator: Simulator | None) -> Board | None:
    if simulator is None or not simulator.tabular:
        return None
    lay_out = next(each for name, each in BOARDS.items() if simulator.id.startswith(name))
    return lay_out(simulator.make().unwrapped)


def _grid(env: Any) -> Board:
    return Board(env.size, env.size, ["stay", "up", "down", "left", "right"])


def _lake(env: Any) -> Board:
    names = {b"S": "start", b"H": "hole", b"G": "goal"}
    marks = {cell: names[kind] for cell, kind in enumerate(env.desc.ravel()) if kind in names}
    return Board(env.nrow, env.ncol, ["left", "down", "right", "up"], marks)


def _cliff(env: Any) -> Board:
    start, goal = int(env.start_state_index), int(env.nS) - 1
    marks = dict.fromkeys(range(start + 1, goal), "hole") | {start: "start", goal: "goal"}
    return Board(env.shape[0], env.shape[1], ["up", "right", "down", "left"], marks)


def _taxi(env: Any) -> Board:
    marks = {5 * row + column: name for (row, column), name in zip(env.locs, STANDS, strict=True)}
    places = [*(f"at {name}" for name in STANDS), "aboard"]
    layers = [f"passenger {place}, going to {name}" for place in places for name in STANDS]
    walls = [5 * r + c for r in range(5) for c in range(4) if env.desc[r + 1, 2 * c + 2] == b"|"]
    return Board(5, 5, ["down", "up", "right", "left", "pick up", "drop off"], marks, layers, walls)


BOARDS = {"reward_audit/Grid": _grid, "FrozenLake": _lake, "CliffWalking": _cliff, "Taxi": _taxi}
