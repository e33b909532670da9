"""Other packages' environments, each made in an interpreter that has that package."""


def point_maze():
    import gymnasium as gym
    import gymnasium_robotics  # noqa: F401

    return gym.make("PointMaze_UMazeDense-v3", continuing_task=False)


def reach():
    import gymnasium as gym
    import metaworld  # noqa: F401

    return gym.make("Meta-World/MT1", env_name="reach-v3", terminate_on_success=True)


def cartpoles():
    import gymnasium as gym

    def lane():
        return gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))

    return gym.vector.AsyncVectorEnv([lane] * 4)


def minigrid():
    import gymnasium as gym

    return gym.make("minigrid:MiniGrid-Empty-5x5-v0")


def old_gym():
    import gym

    return gym.make("CartPole-v1")


def cartpole_balance():
    from mujoco_playground import registry

    return registry.load("CartpoleBalance", config_overrides={"impl": "jax"})


def legged_cartpole():
    """Its reward is summed, multiplied by the step and clipped, as the legged tasks' are."""
    from mujoco_playground import wrapper

    class Summed(wrapper.Wrapper):
        def step(self, state, action):
            state = self.env.step(state, action)
            return state.replace(reward=(sum(state.metrics.values()) * self.dt).clip(0))

    env = Summed(cartpole_balance())
    return wrapper.wrap_for_brax_training(env, episode_length=20, action_repeat=2)


def brax_pendulum():
    from brax import envs

    return envs.create("inverted_pendulum", episode_length=60, batch_size=4, backend="positional")


def _mjlab(task, lanes, seconds):
    import mjlab.tasks  # noqa: F401
    from mjlab.envs import ManagerBasedRlEnv
    from mjlab.tasks.registry import load_env_cfg

    cfg = load_env_cfg(task)
    cfg.scene.num_envs, cfg.episode_length_s = lanes, seconds
    for group in cfg.observations.values():
        group.enable_corruption = False
    return ManagerBasedRlEnv(cfg, device="cpu")


def mjlab_cartpole():
    from mjlab.rl import RslRlVecEnvWrapper

    return RslRlVecEnvWrapper(_mjlab("Mjlab-Cartpole-Balance", 4, 1.0), clip_actions=1.0)


def mjlab_go1():
    return _mjlab("Mjlab-Velocity-Flat-Unitree-Go1", 4, 2.0)
