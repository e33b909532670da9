"""What a page needs to draw a task. The API reads it, so it imports no simulator."""

from msgspec import Struct

WORLD = -1


class Shape(Struct):
    """In its body's frame: a line with a `radius`, or the `faces` of a convex solid."""

    body: int
    colour: list[int]
    points: list[list[float]]
    radius: float = 0.0
    faces: list[list[int]] = []


class Scene(Struct):
    """A robot. A step lasts `seconds`, and `floor` is the ground's height."""

    shapes: list[Shape]
    floor: float | None
    seconds: float


class Board(Struct):
    """A table's grid. A state is (row × columns + column) × the number of layers + its layer.

    `moves` names the actions. `walls` are the cells with a wall on their right.
    """

    rows: int
    columns: int
    moves: list[str]
    marks: dict[int, str] = {}
    layers: list[str] = []
    walls: list[int] = []
