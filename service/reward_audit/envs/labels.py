"""What the columns of Gymnasium's tasks mean, in the order of its documentation."""

from collections.abc import Sequence

Labels = tuple[Sequence[str], Sequence[str]]  # Of the observation, and of the action.


def _each(names: Sequence[str], quantity: str) -> list[str]:
    return [f"{name} {quantity}" for name in names]


def _axes(template: str, axes: str = "xyz") -> list[str]:
    return [template.format(axis) for axis in axes]


def _planar(*joints: str) -> Labels:
    turning = ["torso", *joints]
    linear = _axes("torso {} velocity", "xz")
    return (
        ["torso height", *_each(turning, "angle"), *linear, *_each(turning, "angular velocity")],
        _each(joints, "torque"),
    )


def _free(joints: Sequence[str], motors: Sequence[str]) -> Labels:
    position = ["torso height", *_axes("torso orientation {}", "wxyz"), *_each(joints, "angle")]
    velocity = [*_axes("torso {} velocity"), *_axes("torso {} angular velocity")]
    return [*position, *velocity, *_each(joints, "angular velocity")], _each(motors, "torque")


_ANT = [f"{joint} {leg}" for leg in "1234" for joint in ("hip", "ankle")]
_HUMANOID = [
    *_axes("abdomen {}", "zyx"),
    *(f"{s} {j}" for s in ("right", "left") for j in (*_axes("hip {}", "xzy"), "knee")),
    *(f"{s} {j}" for s in ("right", "left") for j in ("shoulder 1", "shoulder 2", "elbow")),
]
HUMANOID = _free(_HUMANOID, [_HUMANOID[1], _HUMANOID[0], *_HUMANOID[2:]])
_ARM = ["shoulder pan", "shoulder lift", "upper arm roll", "elbow", "forearm roll"]
_ARM += ["wrist flex", "wrist roll"]
_SWIMMER = ["tip", "rotor 1", "rotor 2"]

ACROBOT: Labels = (
    [
        "cos angle 1",
        "sin angle 1",
        "cos angle 2",
        "sin angle 2",
        *_axes("angular velocity {}", "12"),
    ],
    [],
)
ANT = _free(_ANT, [*_ANT[6:], *_ANT[:6]])
BLACKJACK: Labels = (["player's sum", "dealer's card", "usable ace"], [])
CART_POLE: Labels = (["cart position", "cart velocity", "pole angle", "pole angular velocity"], [])
HALF_CHEETAH = _planar(
    *(f"{end} {joint}" for end in ("back", "front") for joint in ("thigh", "shin", "foot"))
)
HOPPER = _planar("thigh", "leg", "foot")
INVERTED_DOUBLE_PENDULUM = (
    [
        "cart position",
        *_axes("sin angle {}", "12"),
        *_axes("cos angle {}", "12"),
        "cart velocity",
        *_axes("angular velocity {}", "12"),
    ],
    ["force"],
)
INVERTED_PENDULUM = (
    ["cart position", "pole angle", "cart velocity", "pole angular velocity"],
    ["force"],
)
MOUNTAIN_CAR: Labels = (["position", "velocity"], [])
MOUNTAIN_CAR_CONTINUOUS = (["position", "velocity"], ["force"])
PENDULUM = (["cos angle", "sin angle", "angular velocity"], ["torque"])
PUSHER = (
    _each(_ARM, "angle")
    + _each(_ARM, "angular velocity")
    + [f"{body} {axis}" for body in ("fingertip", "object", "goal") for axis in "xyz"],
    _each(_ARM, "torque"),
)
REACHER = (
    _axes("cos angle {}", "12")
    + _axes("sin angle {}", "12")
    + _axes("target {}", "xy")
    + _axes("angular velocity {}", "12")
    + _axes("fingertip to target {}", "xy"),
    _axes("joint {} torque", "12"),
)
SWIMMER = (
    _each(_SWIMMER, "angle") + _axes("tip {} velocity", "xy") + _each(_SWIMMER, "angular velocity"),
    _each(_SWIMMER[1:], "torque"),
)
WALKER = _planar(
    *(f"{side} {joint}" for side in ("right", "left") for joint in ("thigh", "leg", "foot"))
)
