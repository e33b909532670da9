"""Environments for a process of their own. They import nothing of ours."""

import ctypes
import os
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np


class Noisy(gym.Wrapper):
    """It prints in every way, and tells of its process."""

    def step(self, action):
        print("stepping")
        os.write(1, b"\x00\xff")
        os.write(2, b"{")
        *step, info = super().step(action)
        ours = any(name.partition(".")[0] == "reward_audit" for name in sys.modules)
        return *step, info | {"pid": os.getpid(), "ours": ours, "object": self}


class Faulty(gym.Env):
    """It starts a process of its own. Its action picks a fault."""

    observation_space, action_space = gym.spaces.Box(0, 1), gym.spaces.Discrete(6)

    def __init__(self):
        self.helper = subprocess.Popen(["sleep", "600"])

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        FAULTS[action]()
        return np.zeros(1), 0.0, False, False, {"pids": [os.getpid(), self.helper.pid]}


def divide():
    return 1 / 0


def crash():
    ctypes.string_at(0)


def hang():
    ctypes.PyDLL(None).sleep(600)  # It holds the GIL, so no thread of this process could end it.
    time.sleep(600)


def leave():
    print("out of memory")
    os._exit(3)


def interrupt():
    os.kill(os.getppid(), 2)
    time.sleep(600)


FAULTS = [lambda: None, divide, crash, hang, leave, interrupt]


def noisy():
    return Noisy(gym.make("Pendulum-v1", max_episode_steps=20))


noisy.description = {"ending": "never"}


def reacher():
    return gym.make("Reacher-v5")


class Forgetful(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset()


def forgetful_reacher():
    return Forgetful(reacher())
