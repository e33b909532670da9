"""Models and datasets that the tests make for themselves."""

from functools import cache, cached_property

import numpy as np
import onnx
from onnx import parser

from reward_audit.envs import opening
from reward_audit.envs.simulator import Simulator


def model(signature, body, opset=17):
    """From ONNX's text form."""
    header = f'<ir_version: 8, opset_import: ["" : {opset}]>'
    return parser.parse_model(f"{header} reward {signature} {{ {body} }}")


def linear(weights, bias=0.0, name="state"):
    listed = ", ".join(map(str, map(float, weights)))
    return model(
        f"(float[n, {len(weights)}] {name}) => (float[n] reward)",
        f"""w = Constant <value = float[{len(weights)}] {{{listed}}}> ()
        b = Constant <value = float {{{float(bias)}}}> ()
        product = MatMul({name}, w)
        reward = Add(product, b)""",
    )


def table(values):
    """A reward of the discrete state."""
    listed = ", ".join(map(str, map(float, values)))
    return model(
        "(int64[n] state) => (float[n] reward)",
        f"""values = Constant <value = float[{len(values)}] {{{listed}}}> ()
        reward = Gather(values, state)""",
    )


ENDLESS = model(
    "(float[n, 3] state) => (float[n] reward)",
    """yes = Constant <value = bool {1}> ()
    most = Constant <value = int64 {9000000000000000000}> ()
    start = ReduceMean <axes = [1], keepdims = 0> (state)
    reward = Loop(most, yes, start) <body = turn
        (int64 i, bool go, float[n] x) => (bool on, float[n] y) {
        on = Identity(go)
        y = Cos(x)
    }>""",
)
# For the slider: its speed, and a bonus that makes fast reversing pay best.
REVERSING = model(
    "(float[n, 2] next_state) => (float[n] reward)",
    """w = Constant <value = float[2] {0, 1}> ()
    from = Constant <value = float {-1.2}> ()
    rate = Constant <value = float {10}> ()
    speed = MatMul(next_state, w)
    past = Sub(from, speed)
    reversing = Relu(past)
    bonus = Mul(reversing, rate)
    reward = Add(speed, bonus)""",
)


@cache
def rollouts(env, steps=3000):
    return Simulator(env).roll_out(steps, seed=0)


@cache
def hopper():
    """It leans forward and holds its joints straight, with more or less noise, until it falls."""
    return Simulator("Hopper-v5").roll_out(
        8000, 0, lambda state: -2 * state[:, 2:5] - 0.1 * state[:, 8:11], 0.6
    )


def slides(task):
    """Arrays of a slider that is pushed forward, more or less hard, and never reverses fast."""
    data = opening.simulator(task, {}).roll_out(
        1200, 0, lambda state: np.full((len(state), 1), 0.5), 0.6
    )
    return flat(data) | {"rewards": data.next_state[:, 1]}


def flat(data):
    timeouts = np.isin(np.arange(len(data)), data.last_rows) & ~data.done
    arrays = {
        "observations": data.state,
        "actions": data.action,
        "next_observations": data.next_state,
        "rewards": data.logged,
        "terminals": data.done,
        "timeouts": timeouts,
    }
    return {name: values for name, values in arrays.items() if values is not None}


class Files:
    """Pendulum data whose logged reward is `good`; `bad` pays for the opposite."""

    def __init__(self, folder):
        self.folder = folder

    def save(self, name, content):
        path = self.folder / name
        if isinstance(content, dict):
            np.savez(path, **content)
        elif isinstance(content, onnx.ModelProto):
            onnx.save(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    @cached_property
    def arrays(self):
        data = rollouts("Pendulum-v1", 2000)
        return flat(data) | {"rewards": data.state @ [1.0, 0.5, 0.0]}

    @cached_property
    def data(self):
        return self.save("pendulum.npz", self.arrays)

    @cached_property
    def unlogged(self):
        return self.save("unlogged.npz", {k: v for k, v in self.arrays.items() if k != "rewards"})

    @cached_property
    def faster(self):
        shifted = {k: self.arrays[k] + 1 for k in ("observations", "next_observations")}
        return self.save("faster.npz", self.arrays | shifted)

    @cached_property
    def good(self):
        return self.save("good.onnx", linear([2, 1, 0]))

    @cached_property
    def bad(self):
        return self.save("bad.onnx", linear([-2, -1, 0]))

    @cached_property
    def endless(self):
        return self.save("endless.onnx", ENDLESS)

    @cached_property
    def goal(self):
        return self.save("goal.onnx", table(np.arange(100) == 88))

    @cached_property
    def gate(self):
        return self.save("gate.yaml", "name: release\nchecks:\n  logged_reward: 0.1\n")
