"""Train a policy on the reward for a short while, and see what it really earns."""

import numpy as np

from reward_audit import environments
from reward_audit.audits.learner import Learner, LearnerSettings
from reward_audit.audits.subject import Subject
from reward_audit.core.intervals import resampled
from reward_audit.core.transitions import Episodes, Reward
from reward_audit_client.resources.audits import Trial
from reward_audit_client.resources.common import Interval

ROBOT_STEPS, OTHER_STEPS = 40_000, 200_000
PLAY_STEPS = 6000


def run(subject: Subject) -> Trial:
    """The reward is used as submitted, since shaping changes how fast a policy learns."""
    simulator, seed = subject.simulator, subject.seed
    assert simulator is not None
    usual = ROBOT_STEPS if simulator.id in environments.MUJOCO else OTHER_STEPS
    steps = subject.request.trial_steps or usual

    def earned(data: Episodes) -> Interval:
        found = resampled(np.bincount(data.episode, data.logged), np.mean, seed)
        return Interval(found.value, found.low, found.high)

    def trained(reward: Reward | None, start: float) -> Interval:
        learner = Learner(simulator, LearnerSettings(gamma=subject.gamma, seed=seed))
        learner.train(reward, steps, lambda done: subject.progress(start + done / 2))
        return earned(learner.play(PLAY_STEPS, seed))

    return Trial(
        steps=steps,
        on_model=trained(subject.model, 0),
        on_true_reward=trained(None, 0.5),
        random=earned(simulator.roll_out(PLAY_STEPS, seed)),
    )
