"""Task files, and an environment for a worker to install."""

import shutil
from pathlib import Path

import gymnasium as gym

HOPPER = """\
mjcf: hopper.xml
frame_skip: 4
reset_noise: 0.005
observation:
  - qpos[1:]
  - {values: qvel, clip: 10}
ends_outside:
  obs[0]: [0.7, .inf]
  qpos[rooty]: [-0.2, 0.2]
  qvel: [-100, 100]
"""
SLIDER = """\
mjcf: slider.xml
time_limit: 20
reset_noise: 0.05
observation: [qpos, qvel]
training_steps: 2048
"""
SLIDER_MODEL = """\
<mujoco>
  <option timestep="0.05"/>
  <worldbody>
    <body><joint name="x" type="slide" axis="1 0 0" damping="1"/><geom size="0.1" mass="1"/></body>
  </worldbody>
  <actuator><motor joint="x" gear="{gear}" ctrlrange="-1 1"/></actuator>
</mujoco>
"""


def slider(folder, gear=4):
    """A block on a rail, which is searched in seconds. It observes its place and its speed."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "slider.xml").write_text(SLIDER_MODEL.format(gear=gear))
    (folder / "task.yaml").write_text(SLIDER)
    return folder / "task.yaml"


def hopper(folder, text=HOPPER):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(gym.__file__).parent / "envs/mujoco/assets/hopper.xml", folder)
    (folder / "task.yaml").write_text(text)
    return folder / "task.yaml"


def pendulum():
    return gym.make("Pendulum-v1", g=3.0)


def crashing():
    return gym.wrappers.TransformReward(pendulum(), lambda reward: 1 / 0)
