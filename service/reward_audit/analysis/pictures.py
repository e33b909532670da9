"""What an audit keeps for its report to draw. Its size does not grow with the dataset."""

from msgspec import Struct

FILE = "pictures.json"


class Curves(Struct):
    """Rewards along a few episodes, by name: `original`, then each cost."""

    episodes: list[int]
    steps: list[int]
    starts: list[int]
    rewards: dict[str, list[float]]


class GridRewards(Struct):
    """By name, the reward of each state and action, as (size × size) rows of five."""

    size: int
    rewards: dict[str, list[list[float]]]


class PotentialMaps(Struct):
    """By cost, the potential on a lattice; None where the data has no state nearby."""

    labels: list[str]
    x: list[float]
    y: list[float]
    values: dict[str, list[list[float | None]]]


class Pictures(Struct):
    curves: Curves | None = None
    grid: GridRewards | None = None
    maps: PotentialMaps | None = None
