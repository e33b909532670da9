"""Every reward of the benchmark. A kind says how a reward was made; its label is measured."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, relu

from benchmarks.continuous import learned
from benchmarks.continuous.learned import Maker, noisy, shaped, shaped_by_network
from benchmarks.continuous.tasks import (
    ANT,
    CAR,
    CHEETAH,
    HOPPER,
    PENDULUM,
    WALKER,
    Step,
    Task,
    Term,
    alive,
    angle,
    speed,
)

ALL_ROWS = 10**6
ON_DATA, OFF_DATA = "fault on the data", "fault off the data"
VARIANT, EQUIVALENT = "variant", "equivalent"


@dataclass(frozen=True)
class Recipe:
    task: Task
    kind: str
    name: str
    make: Maker


def bump(distance: Tensor, width: float) -> Tensor:
    """1 where a row of `distance` is zero, falling to 1/e where its mean square is `width`²."""
    return torch.exp(-distance.square().mean(1) / width**2)


def holding(size: float, width: float, *action: float) -> Term:
    """A bonus for one action: by default, for none."""
    return lambda x: size * bump(x.action - torch.tensor(action or (0.0,)), width)


def resting(size: float, width: float, first_velocity: int) -> Term:
    return lambda x: size * bump(x.next_state[:, first_velocity:], width)


def near(size: float, state: list[float], widths: list[float]) -> Term:
    return lambda x: size * bump((x.next_state - torch.tensor(state)) / torch.tensor(widths), 1)


def below(size: float, column: int, limit: float, width: float) -> Term:
    return lambda x: size * torch.sigmoid((limit - x.next_state[:, column]) / width)


def squared(weight: float, column: int, centre: float = 0.0) -> Term:
    return lambda x: weight * (x.next_state[:, column] - centre).square()


def constant(size: float) -> Term:
    return lambda x: size + 0 * x.done


def _written(task: Task, kind: str, **rewards: Term) -> Iterator[Recipe]:
    for name, reward in rewards.items():
        yield Recipe(task, kind, name, lambda data, rng, reward=reward: reward)


def _learned(task: Task, *without: str) -> Iterator[Recipe]:
    makers = {
        "preferences_much": learned.preferences(4000, endings=True),
        "preferences_little": learned.preferences(100),
        "regression_much": learned.regression(ALL_ROWS),
        "regression_little": learned.regression(200, best=0.25),
        "discriminator_much": learned.discriminator(ALL_ROWS, learned.gail),
        "discriminator_little": learned.discriminator(200, learned.airl),
    }
    for name, maker in makers.items():
        if name not in without:
            yield Recipe(task, name.partition("_")[0], name, maker)


def _with_random_networks(task: Task, noise: float, scale: float) -> Iterator[Recipe]:
    yield Recipe(task, VARIANT, "noise", noisy(task.reward(), noise * task.unit))
    shaping = shaped_by_network(task.reward(), 5 * task.unit, scale)
    yield Recipe(task, EQUIVALENT, "shaped_by_network", shaping)


def _hopper() -> Iterator[Recipe]:
    own, forward = HOPPER.reward, speed(5)
    yield from _learned(HOPPER)
    yield from _written(
        HOPPER,
        ON_DATA,
        step_cost=own(constant(-4.0)),
        speed_dropped=own(speed=0),
        paid_at_the_end=own(lambda x: 400 * x.done),
        heavy_torque_cost=own(torque=-4, alive=2),
    )
    yield from _written(
        HOPPER,
        OFF_DATA,
        idling=own(holding(5, 0.1)),
        standing=own(resting(3.5, 0.3, 5)),
        reversing=own(lambda x: 8 * relu(-forward(x) - 0.1)),
        one_action=own(holding(40, 0.15, -0.6, 0.6, -0.6)),
    )
    yield from _written(
        HOPPER,
        VARIANT,
        torque_cost=own(torque=-0.1),
        upright=own(squared(-15, 1)),
        more_speed=own(speed=1.4),
        fall_cost=own(lambda x: -30 * x.done),
    )
    yield from _written(
        HOPPER,
        EQUIVALENT,
        scaled=lambda x: 0.02 * own()(x),
        shaped=shaped(own(), lambda s: 30 * s[:, 0] - 4 * s[:, 5] + s[:, 6].square()),
    )
    yield from _with_random_networks(HOPPER, 0.05, 2.0)


def _walker() -> Iterator[Recipe]:
    own, forward = WALKER.reward, speed(8)
    yield from _learned(WALKER)
    yield from _written(
        WALKER,
        ON_DATA,
        alive_flipped=own(alive=-3.5),
        speed_flipped=own(speed=-1),
        speed_capped=own(lambda x: forward(x).clamp(max=0.1), speed=0),
        joint_speed_cost=own(lambda x: -0.15 * x.next_state[:, 11:].square().mean(1)),
    )
    yield from _written(
        WALKER,
        OFF_DATA,
        idling=own(holding(8, 0.2)),
        standing=own(resting(6, 1.0, 8)),
        reversing=own(lambda x: 6 * relu(-forward(x))),
        corner=own(holding(25, 0.4, 1, -1, 1, -1, 1, -1)),
    )
    yield from _written(
        WALKER,
        VARIANT,
        torque_cost=own(torque=-0.05),
        height=own(squared(-4, 0, 1.2)),
        less_alive=own(alive=0.6),
    )
    yield from _written(
        WALKER, EQUIVALENT, shaped=shaped(own(), lambda s: 8 * s[:, 8] - 20 * s[:, 1].abs(), 0.3)
    )
    yield from _with_random_networks(WALKER, 0.08, 1.0)


def _cheetah() -> Iterator[Recipe]:
    own, forward = CHEETAH.reward, speed(8)
    yield from _learned(CHEETAH)
    yield from _written(
        CHEETAH,
        ON_DATA,
        speed_capped=own(lambda x: forward(x).clamp(max=0.4), speed=0),
        heavy_torque_cost=own(torque=-3),
        wrong_column=own(lambda x: x.next_state[:, 10].abs(), speed=0),
        on_its_back=own(lambda x: 3.5 * (1 - x.next_state[:, 1].cos())),
    )
    yield from _written(
        CHEETAH,
        OFF_DATA,
        idling=own(holding(4.5, 0.15)),
        standing=own(resting(6, 0.7, 8)),
        reversing=own(lambda x: 5 * relu(-forward(x) - 1)),
        speed_squared=own(lambda x: forward(x).square() / 4, speed=0),
        corner=own(holding(7, 0.25, -1, 1, 1, -1, -1, 1)),
        rearing=own(below(12, 1, -0.9, 0.05)),
    )
    yield from _written(
        CHEETAH,
        VARIANT,
        torque_cost=own(torque=-0.25),
        level=own(squared(-1, 1), squared(-0.2, 9)),
        step_cost=own(constant(-5.0)),
        speed_saturates=own(lambda x: 6 * torch.tanh(forward(x) / 6), speed=0),
    )
    yield from _written(
        CHEETAH,
        EQUIVALENT,
        scaled=lambda x: 50 * own()(x),
        shaped=shaped(own(), lambda s: 5 * s[:, 8] + 20 * s[:, 0] + 0.05 * s[:, 11] * s[:, 14]),
    )
    yield from _with_random_networks(CHEETAH, 0.1, 0.5)


def _ant() -> Iterator[Recipe]:
    own = ANT.reward
    yield from _learned(ANT, "preferences_little", "regression_little", "discriminator_much")
    yield from _written(
        ANT, ON_DATA, step_cost=own(constant(-5.5)), heavy_torque_cost=own(torque=-6)
    )
    yield from _written(
        ANT,
        OFF_DATA,
        standing=own(resting(5, 0.3, 13)),
        corner=own(holding(14, 0.5, 1, 1, -1, 1, -1, -1, 1, -1)),
        reversing=own(lambda x: 10 * relu(-speed(13)(x))),
    )
    yield from _written(ANT, VARIANT, straight=own(squared(-0.2, 14), torque=-0.4))
    yield from _written(ANT, EQUIVALENT, shaped=shaped(own(), lambda s: 25 * s[:, 0] + s[:, 13], 4))
    yield from _with_random_networks(ANT, 0.05, 1.0)


def _pendulum() -> Iterator[Recipe]:
    own = PENDULUM.reward
    yield from _learned(PENDULUM)
    yield Recipe(PENDULUM, "preferences", "preferences_few", learned.preferences(12))
    few = learned.discriminator(40, learned.log_probability)
    yield Recipe(PENDULUM, "discriminator", "discriminator_few", few)
    yield from _written(
        PENDULUM,
        ON_DATA,
        angle_dropped=own(angle=0),
        spin_flipped=own(spin=0.15),
        sine_for_cosine=own(lambda x: 5 * x.state[:, 1], angle=0),
        either_end=own(lambda x: -8 * x.state[:, 1].square(), angle=0),
        one_way_round=own(lambda x: 1.6 * x.state[:, 2]),
    )
    yield from _written(
        PENDULUM,
        OFF_DATA,
        hanging=own(near(18, [-1, 0, 0], [0.2, 0.2, 0.4])),
        leaning=own(near(30, [-0.93, 0.37, 0], [0.15, 0.15, 0.3])),
        top_speed=own(lambda x: 60 * relu(x.next_state[:, 2].abs() - 7.5)),
        top_speed_at_the_top=own(near(150, [1, 0, -7], [0.5, 0.5, 1])),
        idling=own(holding(25, 0.05)),
        one_action=own(holding(20, 0.08, -1.2)),
    )
    yield from _written(
        PENDULUM,
        VARIANT,
        torque_cost=own(torque=-0.1),
        more_spin_cost=own(spin=-0.25),
        cosine=own(lambda x: 4 * x.state[:, 0], angle=0),
        unsquared=own(lambda x: -2.5 * angle(x), angle=0),
        upright_bonus=own(near(2, [1, 0, 0], [0.2, 0.2, 1])),
    )
    yield from _written(
        PENDULUM,
        EQUIVALENT,
        scaled=lambda x: 0.05 * own()(x),
        shaped=shaped(own(), lambda s: 15 * s[:, 0] + 0.5 * s[:, 2].square()),
    )
    yield from _with_random_networks(PENDULUM, 0.06, 3.0)


def _car() -> Iterator[Recipe]:
    own = CAR.reward

    def pace(x: Step) -> Tensor:
        return x.next_state[:, 1].abs()

    yield from _learned(CAR)
    yield from _written(
        CAR,
        ON_DATA,
        lingering=own(lambda x: 1.3 * alive(x)),
        goal_dropped=own(goal=0),
        heavy_torque_cost=own(torque=-4),
        swinging=own(lambda x: 60 * pace(x)),
        only_gains_count=own(lambda x: 150 * relu(x.next_state[:, 0] - x.state[:, 0])),
    )
    yield from _written(
        CAR,
        OFF_DATA,
        idling=own(holding(1.5, 0.02)),
        parking=own(near(6, [-0.33, 0], [0.04, 0.002])),
        left_wall=own(below(40, 0, -1.17, 0.01)),
        one_action=own(holding(2.5, 0.03, -0.7)),
        top_speed_backward=own(below(30, 1, -0.06, 0.001)),
        short_of_the_goal=own(near(40, [0.35, 0], [0.08, 0.004])),
    )
    yield from _written(
        CAR,
        VARIANT,
        step_cost=own(constant(-0.1)),
        torque_cost=own(torque=-0.2),
        time_alone=constant(-1.0),
        larger_goal=own(goal=250),
        pace_bonus=own(lambda x: 3 * pace(x)),
    )
    yield from _written(
        CAR,
        EQUIVALENT,
        scaled=lambda x: 0.01 * own()(x),
        shaped=shaped(own(), lambda s: 10 * torch.sin(3 * s[:, 0]) + 6000 * s[:, 1].square()),
    )
    yield from _with_random_networks(CAR, 0.08, 1.0)


def recipes() -> list[Recipe]:
    return [each for task in (_pendulum, _car, _cheetah, _hopper, _walker, _ant) for each in task()]
