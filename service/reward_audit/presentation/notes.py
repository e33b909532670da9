"""An audit's notes: what it inferred, added or left out."""

UNSOUND = "Nothing else was analysed: the model is not a finite function of one transition."
COSTS_TOO_LOW = "The actions hardly vary, so shaping can hide anything: costs will be too low."
ONLY_REAL_STEPS = (
    "The reward is known only for steps that happened, so what asks about others was left out: "
    "the check `early_termination`, EPIC, DARD, STARC, and the influence of each input."
)
IGNORES_SEED = (
    "The environment ignores its seed. Behaviours were compared from different starts, and an "
    "audit with the same seed may come out otherwise."
)
DATA_IS_THE_DEMONSTRATIONS = "The transitions are those of the demonstrations."


def data_is_the_table(env: str) -> str:
    return f"The transitions are the whole table of {env}."


def data_is_rollouts(env: str, policy_noise: float | None) -> str:
    """`policy_noise` is None for random actions."""
    source = "random actions"
    if policy_noise is not None:
        source = f"the policy, with action noise of up to {policy_noise:g},"
    return f"The transitions are rollouts of {source} in {env}."


def other_gamma(made_for: str, gamma: float) -> str:
    return f"The model was simplified for gamma {made_for}, and this audit uses {gamma}."


def rollouts_added(env: str, steps: int, thin: bool) -> str:
    return f"{_lack(thin)}, so {steps:,} steps of random actions in {env} were added."


def rollouts_cannot_be_added(env: str, thin: bool) -> str:
    return (
        f"{_lack(thin)}, but no rollouts were added: the logged rewards could not be confirmed to "
        f"be those of {env}, so the two cannot be mixed."
    )


def _lack(thin: bool) -> str:
    return "The actions hardly vary" if thin else "No episode terminates, though the task can"
