"""A model that poses and looks as a user's does, built from its skeleton in our own MuJoCo."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from reward_audit.core.transitions import Array


class Figure(NamedTuple):
    """`model` serves for kinematics only. `meshes` has the vertices of each geom that is one."""

    model: Any
    seconds: float
    meshes: dict[int, Array]


def figure(skeleton: dict[str, Any]) -> Figure:
    """Bodies, joints and geoms keep their numbers, since they are added in MuJoCo's own order."""

    def each(kind: str, *fields: str) -> Any:
        return zip(*(skeleton[f"{kind}_{name}"] for name in fields), strict=True)

    spec = mujoco.MjSpec()
    spec.compiler.boundmass = spec.compiler.boundinertia = 1
    bodies = [spec.worldbody]
    for parent, pos, quat in list(each("body", "parentid", "pos", "quat"))[1:]:
        bodies.append(bodies[parent].add_body(pos=pos, quat=quat))
    for body, kind, pos, axis in each("jnt", "bodyid", "type", "pos", "axis"):
        bodies[body].add_joint(type=getattr(mujoco.mjtJoint, kind), pos=pos, axis=axis)
    for body, pos, quat in each("geom", "bodyid", "pos", "quat"):
        bodies[body].add_geom(pos=pos, quat=quat, size=[1, 0, 0], contype=0, conaffinity=0)
    model = spec.compile()
    for name in ("qpos0", "geom_size", "geom_rbound", "geom_group", "geom_rgba"):
        getattr(model, name)[:] = skeleton[name]
    model.geom_type[:] = np.array([getattr(mujoco.mjtGeom, k).value for k in skeleton["geom_type"]])
    model.stat.meansize = skeleton["meansize"]
    return Figure(model, skeleton["seconds"], _meshes(skeleton))


def _meshes(skeleton: dict[str, Any]) -> dict[int, Array]:
    vertices, first, count = (skeleton[f"mesh_{name}"] for name in ("vert", "vertadr", "vertnum"))
    geoms = enumerate(zip(skeleton["geom_type"], skeleton["geom_dataid"], strict=True))
    return {
        geom: vertices[first[mesh] :][: count[mesh]]
        for geom, (kind, mesh) in geoms
        if kind in ("mjGEOM_MESH", "mjGEOM_SDF")
    }
