"""Meta-World's tasks as `gym.make` gives them, for its own interpreter.

`module:door_open` draws a goal for each episode, and `module:door_open_one_goal` keeps one.
"""

import gymnasium as gym
import metaworld  # noqa: F401

ONE_GOAL = "_one_goal"


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    task = f"{name.removesuffix(ONE_GOAL).replace('_', '-')}-v3"
    if name.endswith(ONE_GOAL):
        return lambda: gym.wrappers.TimeLimit(
            gym.make("Meta-World/goal_observable", env_name=f"{task}-goal-observable", seed=0), 500
        )
    return lambda: gym.make("Meta-World/MT1", env_name=task)
