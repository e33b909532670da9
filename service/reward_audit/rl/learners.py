"""The choice between PPO and SAC, where a request can make it."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from reward_audit.config import PPOSettings
from reward_audit.core.errors import InputError
from reward_audit.envs.simulator import Simulator
from reward_audit.rl.ppo import PPO

if TYPE_CHECKING:
    from reward_audit.rl.sac import SacLearner


@dataclass(frozen=True)
class LearnerSettings:
    algorithm: Literal["ppo", "sac"] = "ppo"
    gamma: float = 0.99
    batch: int = 256
    seed: int = 0

    @property
    def ppo(self) -> PPOSettings:
        return PPOSettings(minibatch_size=self.batch)


def learner_for(simulator: Simulator, settings: LearnerSettings) -> "PPO | SacLearner":
    """Make a learner of one policy."""
    if settings.algorithm == "ppo":
        return PPO(simulator, settings.ppo, gamma=settings.gamma, seeds=[settings.seed])
    if find_spec("stable_baselines3") is None:
        raise InputError(
            "invalid_request",
            "SAC, which the preset `paper` uses, needs Stable-Baselines3. Run `pip install "
            "'reward-audit[sac]'` where this runs, or ask for the algorithm `ppo`.",
        )
    from reward_audit.rl.sac import SacLearner

    return SacLearner(simulator, settings.gamma, settings.batch, settings.seed)
