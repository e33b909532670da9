"""An audit's notes: what it inferred, added or left out."""

UNSOUND = "Nothing else was analysed, since the reward is not finite or not repeatable."
COSTS_TOO_LOW = (
    "The actions in the data hardly vary, so the simplified rewards look simpler than they are."
)
ONLY_REAL_STEPS = (
    "This reward is known only for steps that happened. So these were left out, since they make "
    "up steps: the check `early_termination`, EPIC, DARD, STARC, and the influence of each input."
)
IGNORES_SEED = (
    "The environment ignores its seed. Behaviours were compared from different starts, and an "
    "audit with the same seed may come out otherwise."
)
COUNTS_IN_DOUBT = "the chances that were counted leave the outcome in doubt"
DATA_IS_THE_DEMONSTRATIONS = "With no dataset, the demonstrations were used as the data."


def data_is_the_table(env: str) -> str:
    return f"With no dataset, the whole transition table of {env} was used as the data."


def data_is_rollouts(env: str, policy_noise: float | None) -> str:
    """`policy_noise` is None for random actions."""
    source = "random actions"
    if policy_noise is not None:
        source = f"the policy, with action noise of up to {policy_noise:g},"
    return f"With no dataset, rollouts of {source} in {env} were used as the data."


def counted(env: str, steps: int, exact: bool) -> str:
    chances = "" if exact else " Its chances are estimates."
    return f"The table of {env} was counted in {steps:,} steps.{chances}"


def not_counted(env: str, reason: str) -> str:
    return f"{env} was searched, and not planned on as a table, since {reason}."


def resumed_from(audit: str | None) -> str:
    return (
        f"This reward is close to one that passed in audit {audit}, so the search went on from the "
        "policies found there and trained none from scratch. Another `seed` gives a whole search."
    )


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
