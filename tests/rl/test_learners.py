import subprocess
import sys

WITHOUT_THE_EXTRA = """
import sys

sys.modules["stable_baselines3"] = None
import reward_audit.app.library
from reward_audit.envs.simulator import Simulator
from reward_audit.rl.learners import LearnerSettings, learner_for

for algorithm in ("ppo", "sac"):
    print(type(learner_for(Simulator("Pendulum-v1"), LearnerSettings(algorithm))).__name__)
"""


def test_only_sac_needs_stable_baselines_and_says_how_to_get_it():
    ran = subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True)
    assert ran.stdout == "PPO\n"
    assert "pip install 'reward-audit[sac]'" in ran.stderr.splitlines()[-1]
