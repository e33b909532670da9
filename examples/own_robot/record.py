"""Record the robot in plain MuJoCo, as a team's own code would: python record.py rollouts.npz

The policy is a scripted gait with more or less noise, so some episodes go well and some fall.
"""

import sys
from pathlib import Path

import mujoco
import numpy as np

EPISODES, STEPS, FRAME_SKIP = 64, 250, 4
HERTZ, MIDDLE, SWING = 4.5, np.array([0.4, 0.2, 0.0, -0.4]), np.array([0.4, 0.8, 0.0, 0.8])


def observe(data):
    parts = data.qpos[1:], data.qvel, data.actuator_force, data.sensordata.clip(max=1)
    return np.concatenate(parts, dtype=np.float32)


def episode(model, rng, noise):
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    data.qpos += rng.uniform(-0.01, 0.01, model.nq)
    data.qvel += rng.uniform(-0.01, 0.01, model.nv)
    mujoco.mj_forward(model, data)
    for step in range(1, STEPS + 1):
        state, gait = observe(data), MIDDLE + SWING * np.sin(2 * np.pi * HERTZ * data.time)
        action = (gait + noise * rng.standard_normal(model.nu)).clip(-1, 1).astype(np.float32)
        data.ctrl = model.key("home").ctrl + 0.5 * action
        mujoco.mj_step(model, data, FRAME_SKIP)
        fell = data.qpos[1] < 0.14 or abs(data.qpos[2]) > 0.6
        yield state, action, observe(data), fell, step == STEPS and not fell
        if fell:
            return


def record():
    model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("robot.xml")))
    rng = np.random.default_rng(0)
    rows = [row for noise in np.geomspace(0.05, 1, EPISODES) for row in episode(model, rng, noise)]
    names = "observations", "actions", "next_observations", "terminals", "timeouts"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


if __name__ == "__main__":
    np.savez(sys.argv[1], **record())
