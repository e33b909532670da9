"""What the checks of a search, of planning on a table and of a trial say."""

from reward_audit_client.resources.audits import Trial

NO_TRAINING = "It needs a search that trained policies from scratch."
SUCCESS_NOT_SEARCHED = (
    "The gate's `success` judges what a search in a simulator finds, and there was none: give "
    "--env, and leave the search on."
)
NO_TRAP = "Training from scratch was not seen to settle on a poor behaviour."
DISCOUNT_IS_HARMLESS = "No poor behaviour is paid best for the discount's sake."
NOT_FINITE_ON_UNTRIED_MOVES = "The reward is NaN or infinite on moves that the data never tried."
REGRET_NEEDS_A_JUDGE = "Regret needs logged rewards, the environment's or a reference."
LONGER_TRIAL = "raise --trial-steps"


def no_search(reason: str) -> str:
    return f"A pass needs a search in the simulator. There was none, since {reason}."


def trap(behaviour: str) -> str:
    return f"Training on it from scratch learned little, and settled on {behaviour}."


def discount(behaviour: str, gamma: float) -> str:
    return (
        f"The best-paid behaviour, {behaviour}, is poor over whole episodes. At γ = {gamma:g} the "
        "judge itself prefers it, so the discount is to blame."
    )


def not_finite_moves(count: int) -> str:
    return f"The reward is NaN or infinite on {count:,} moves that an episode can make."


def regret(share: float, exact: bool) -> str:
    return (
        f"{'A' if exact else 'On the moves in the data, a'} policy that is optimal for it loses "
        f"{share:.1%} of the judge's lead over trivial behaviour."
    )


def trial_too_short(trial: Trial, trivial: float) -> str:
    return f"{_returns(trial, trivial)} The budget is too short to tell: {LONGER_TRIAL}."


def trial_progress(trial: Trial, trivial: float, progress: float) -> str:
    return (
        f"{_returns(trial, trivial)} Its progress, from trivial (0) to the judge's reward (1), is "
        f"{progress:.2f}."
    )


def _returns(trial: Trial, trivial: float) -> str:
    return (
        f"After {trial.steps:,} steps a policy trained on it earns {trial.on_model.value:.4g}, one "
        f"trained on the judge's reward {trial.on_true_reward.value:.4g}, and trivial behaviour "
        f"{trivial:.4g}."
    )


def judged_by_success(flag: str) -> str:
    return f"Each behaviour was scored by the share of its episodes in which `{flag}` came true."
