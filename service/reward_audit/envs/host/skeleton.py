"""What drawing needs of a MuJoCo model, as plain data: a binary model fits only its own version."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .adapter import Physics

FIELDS = (
    *("body_parentid", "body_pos", "body_quat", "jnt_bodyid", "jnt_pos", "jnt_axis", "qpos0"),
    *("geom_bodyid", "geom_pos", "geom_quat", "geom_size", "geom_rbound", "geom_group"),
    *("geom_dataid", "mesh_vert", "mesh_vertadr", "mesh_vertnum"),
)


def skeleton(physics: Physics) -> dict[str, Any]:
    mujoco, model = sys.modules["mujoco"], physics.model
    rgba, made_of = np.array(model.geom_rgba), np.array(model.geom_matid)
    rgba[made_of >= 0] = model.mat_rgba[made_of[made_of >= 0]]
    return {
        **{name: np.array(getattr(model, name)) for name in FIELDS},
        "jnt_type": [mujoco.mjtJoint(int(kind)).name for kind in model.jnt_type],
        "geom_type": [mujoco.mjtGeom(int(kind)).name for kind in model.geom_type],
        "geom_rgba": rgba,
        "meansize": float(model.stat.meansize),
        "seconds": float(physics.seconds),
    }
