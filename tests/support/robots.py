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


def hopper(folder, text=HOPPER):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(gym.__file__).parent / "envs/mujoco/assets/hopper.xml", folder)
    (folder / "task.yaml").write_text(text)
    return folder / "task.yaml"


def pendulum():
    return gym.make("Pendulum-v1", g=3.0)
