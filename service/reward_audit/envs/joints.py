"""The columns of a MuJoCo model's fields: their labels, and how a task file picks them."""

import re
from typing import Any

import mujoco

from reward_audit.core.errors import InputError
from reward_audit.envs.registry import unknown_name

ACTION, OBSERVATION = "action", "obs"
PICK = re.compile(r"\s*(?P<field>\w+)\s*(?:\[\s*(?P<index>.*?)\s*\])?\s*")
SLICE = re.compile(r"(?P<start>-?[0-9]+)?\s*(?P<colon>:)?\s*(?P<stop>-?[0-9]+)?")
_TURN = [f"orientation {axis}" for axis in "wxyz"]
_SPIN = [f"{axis} angular velocity" for axis in "xyz"]
# By mjtJoint: free, ball, slide, hinge.
POSITIONS = (["x position", "y position", "height", *_TURN], _TURN, ["position"], ["angle"])
VELOCITIES = (
    [*(f"{axis} velocity" for axis in "xyz"), *_SPIN],
    _SPIN,
    ["velocity"],
    ["angular velocity"],
)
Column = tuple[str, str]  # Whose it is, and what it measures.


def fields(model: Any) -> dict[str, list[Column]]:
    joints = [(_joint_name(model, k), kind) for k, kind in enumerate(model.jnt_type)]
    sensors = [model.sensor(k).name or f"sensor {k}" for k in range(model.nsensor)]
    motors = [_actuator_name(model, k) for k in range(model.nactuator)]
    return {
        "qpos": [(name, what) for name, kind in joints for what in POSITIONS[kind]],
        "qvel": [(name, what) for name, kind in joints for what in VELOCITIES[kind]],
        "sensordata": _spread(sensors, model.sensor_dim, ""),
        "act": _spread(motors, model.actuator_actnum, "activation"),
        "actuator_force": _spread(motors, model.actuator_outnum, "force"),
        ACTION: _spread(motors, model.actuator_ctrlnum, "action"),
    }


def label(column: Column) -> str:
    return " ".join(re.sub(r"[\W_]+", " ", " ".join(column)).split())[:100]


def _joint_name(model: Any, number: int) -> str:
    body = model.body(model.jnt_bodyid[number])
    return str(model.joint(number).name or body.name or f"joint {number}")


def _actuator_name(model: Any, number: int) -> str:
    name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, number)
    if not name and model.actuator_trntype[number] == mujoco.mjtTrn.mjTRN_JOINT:
        name = _joint_name(model, model.actuator_trnid[number, 0])
    return name or f"actuator {number}"


def _spread(names: list[str], widths: Any, what: str) -> list[Column]:
    def parts(width: int) -> Any:
        return {1: [""], 3: "xyz", 4: "wxyz"}.get(width, range(width))

    pairs = zip(names, widths, strict=True)
    return [(name, f"{what} {part}") for name, width in pairs for part in parts(width)]


def picked(written: str, known: dict[str, list[Column]]) -> tuple[str, range]:
    """The field and columns of `qvel`, `qpos[1:]`, `obs[0]` or `sensordata[left_foot]`."""
    if not (pick := PICK.fullmatch(written)):
        raise _bad(written, "Write a field and its columns, such as `qpos[1:]`.")
    if (field := pick["field"].lower()) not in known:
        raise _bad(written, unknown_name("field", field, tuple(known)))
    owners, index = [owner for owner, _ in known[field]], (pick["index"] or ":").strip("'\"")
    if not owners:
        raise _bad(written, f"The model has no {field}.")
    bounds = SLICE.fullmatch(index)
    if not bounds or (bounds["stop"] and not bounds["colon"]):
        if index not in owners:
            raise _bad(written, unknown_name("name", index, tuple(dict.fromkeys(owners))[:100]))
        own = [k for k, owner in enumerate(owners) if owner == index]
        if own[-1] - own[0] >= len(own):
            raise _bad(written, f"Columns of {index!r} lie apart. Pick them by number.")
        return field, range(own[0], own[-1] + 1)
    start, stop = (int(each) if each else None for each in (bounds["start"], bounds["stop"]))
    if not bounds["colon"] and start is not None:
        stop = start + 1 or None
    columns = range(len(owners))[start:stop]
    if not columns or any(abs(each or 0) > len(owners) for each in (start, stop)):
        raise _bad(written, f"{field} has the columns 0 to {len(owners) - 1}.")
    return field, columns


def _bad(written: str, why: str) -> InputError:
    return InputError("invalid_task", f"The task's `{written}` picks nothing. {why}")


def slides_along(model: Any) -> dict[int, tuple[int, int]]:
    """For the robot's travel over the ground: by axis (x, y), its columns of qpos and qvel."""
    found: dict[int, tuple[int, int]] = {}
    if not model.njnt:
        return found
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    # Of the first body that moves and is driven, which leaves out a ball that lies about.
    driven = model.actuator_trnid[model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT, 0]
    roots = model.body_rootid[model.jnt_bodyid]
    root = roots[driven[0] if len(driven) else 0]
    base = model.jnt_bodyid[roots == root][0]
    for joint in (model.jnt_bodyid == base).nonzero()[0]:
        position, speed = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
        kind = model.jnt_type[joint]
        for axis in (0, 1):
            if kind == mujoco.mjtJoint.mjJNT_FREE:
                found[axis] = position + axis, speed + axis
            elif kind == mujoco.mjtJoint.mjJNT_SLIDE and not model.jnt_limited[joint]:
                found |= {axis: (position, speed)} if data.xaxis[joint, axis] > 0.999 else {}
    return found
