"""What the checks of the model itself say."""

from reward_audit.judges.judge import Kind
from reward_audit.presentation.phrases import judge_name

DETERMINISTIC = "The same call gives the same rewards twice."
BATCH_INDEPENDENT = "A transition's reward does not depend on the rest of its batch."
BATCHES_NOT_COMPARABLE = "The model is not deterministic, so other batches cannot be compared."
NOTHING_FINITE = "The model has no finite reward to compare."
OTHER_SHAPES = "The model's parity pairs do not have this dataset's shapes."
ONLY_SHAPING = "The reward is constant or only shaping: every policy ties."
VARIES = "The reward varies, and not only by shaping."
PAYS_FOR_ENDINGS_ALONE = (
    "Up to shaping, the reward is a constant: it pays only for when episodes end."
)


def finite(transitions: int) -> str:
    return f"The reward is finite on all {transitions:,} transitions."


def not_finite(transitions: int) -> str:
    return f"The reward is NaN or infinite on {transitions:,} transitions."


def not_deterministic(change: float) -> str:
    return (
        f"The same call gives rewards that differ by up to {change:.3g}. Export the model in eval "
        "mode, with dropout and sampling off."
    )


def depends_on_batch(change: float) -> str:
    return (
        f"A transition's reward changes by up to {change:.3g} with the rest of its batch. Freeze "
        "batch normalisation and running statistics before the export."
    )


def same_as_original(transitions: int) -> str:
    return f"The model gives what the original gave on {transitions} transitions."


def unlike_original(transitions: int, error: float) -> str:
    return (
        f"The model differs from the original by up to {error:.3g} on {transitions} transitions, "
        "so what is audited is not what training uses. Check the signature, or export again."
    )


def constant_unlike(judge: Kind) -> str:
    return f"Up to shaping, the reward is a constant, unlike {judge_name(judge)}."
