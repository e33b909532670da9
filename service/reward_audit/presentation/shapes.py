"""A MuJoCo model's geoms as shapes that a page can draw with no GL."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from reward_audit.core.transitions import Array
from reward_audit.presentation.scenery import WORLD, Scene, Shape

GEOM = mujoco.mjtGeom
GROUND = (GEOM.mjGEOM_PLANE, GEOM.mjGEOM_HFIELD)
MOST_SHAPES = 96
SHOWN_GROUPS = 3  # As in MuJoCo's own viewer.
PLAIN = [204, 153, 102]  # For white, which is mostly the ground of a texture.
CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


def scene(
    model: Any, seconds: float, meshes: Mapping[int, Array] | None = None
) -> tuple[Scene, list[int]]:
    """With the bodies that its shapes hang on. Bodies that are welded together count as one.

    `meshes` has the vertices of geoms whose meshes are not in the model.
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    ground = np.isin(model.geom_type, [kind.value for kind in GROUND])
    geoms = _shown(model, ~ground)
    carriers = model.body_weldid[model.geom_bodyid]
    bodies = sorted(set(carriers[geoms].tolist()) - {0})

    def shape(geom: int) -> Shape:
        body = int(carriers[geom])
        points, radius = _outline(model, geom, (meshes or {}).get(geom))
        placed = points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        local = (placed - data.xpos[body]) @ data.xmat[body].reshape(3, 3)
        rgb = _rgba(model)[geom, :3].clip(0, 1)
        colour = PLAIN if rgb.min() > 0.9 else (255 * rgb).round().astype(int).tolist()
        faces = [] if radius else _faces(local)
        number = bodies.index(body) if body else WORLD
        return Shape(number, colour, local.round(5).tolist(), round(radius, 5), faces)

    level = data.geom_xpos[ground & (data.geom_xmat[:, 8] > 0.99), 2]
    floor = float(level.max()) if len(level) else None
    return Scene([shape(geom) for geom in geoms.tolist()], floor, seconds), bodies


def _rgba(model: Any) -> Array:
    rgba = np.array(model.geom_rgba)
    rgba[model.geom_matid >= 0] = model.mat_rgba[model.geom_matid[model.geom_matid >= 0]]
    return rgba


def _shown(model: Any, solid: Array) -> Array:
    """The largest of the visible geoms, those that move first. With none visible, of all."""
    visible = solid & (model.geom_group < SHOWN_GROUPS) & (_rgba(model)[:, 3] > 0)
    moves = model.body_weldid[model.geom_bodyid] > 0
    geoms = np.flatnonzero(visible if (visible & moves).any() else solid)
    return np.sort(geoms[np.lexsort((-model.geom_rbound[geoms], ~moves[geoms]))][:MOST_SHAPES])


def _directions(count: int = 48) -> Array:
    """Evenly over the sphere, along a Fibonacci spiral."""
    z, turn = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    width = np.sqrt(1 - z**2)
    return np.column_stack([width * np.cos(turn), width * np.sin(turn), z])


def _outline(model: Any, geom: int, vertices: Array | None) -> tuple[Array, float]:
    """In the geom's frame: the ends of a line and its radius, or the corners of a solid and 0."""
    size = model.geom_size[geom]
    match GEOM(model.geom_type[geom]):
        case GEOM.mjGEOM_SPHERE:
            return np.zeros((1, 3)), float(size[0])
        case GEOM.mjGEOM_CAPSULE:
            return np.array([[0, 0, -size[1]], [0, 0, size[1]]]), float(size[0])
        case GEOM.mjGEOM_BOX:
            return CORNERS * size, 0.0
        case GEOM.mjGEOM_ELLIPSOID:
            return _directions() * size, 0.0
        case GEOM.mjGEOM_CYLINDER:
            turns = np.arange(14) * 2 * np.pi / 14
            rims = [(np.cos(turn), np.sin(turn), end) for turn in turns for end in (-1, 1)]
            return np.array(rims) * size[[0, 0, 1]], 0.0
    if vertices is None:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    # At unit size on each axis, so that a long thin part keeps its ends.
    even = vertices / (np.ptp(vertices, axis=0) + 1e-9)
    return vertices[np.unique((even @ _directions().T).argmax(axis=0))].astype(float), 0.0


def _faces(points: Array) -> list[list[int]]:
    """The hull's triangles, anticlockwise from outside. Joggling lets a flat part have one."""
    if len(points) < 4:
        return [list(range(len(points)))]
    hull = ConvexHull(points, qhull_options="QJ")
    a, b, c = points[hull.simplices].swapaxes(0, 1)
    outward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) > 0
    return list(np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1]).tolist())
