"""What the checks of a gate's own limits say."""

R2 = "The formula's held-out R²"
TERM_COUNT = "The number of terms in the formula"
NO_TRUE_SEARCH = (
    "The gate requires a search in a true simulator, and none ran. Give --env and a judge."
)
UNTRUSTED_SEARCH = "The gate requires a search in a true simulator, and this one cannot be trusted."
NO_FORMULA = "No short formula fits the reward, so its terms cannot be judged."
TOO_MANY_COLUMNS = "The observations have too many columns to try one at a time."
CHANGE_IT_OR_THE_LIMIT = "Change the reward or, if the gate is too strict, the limit."
CORRECT_THE_SIGN = "Correct that term, or retrain with data in which it varies."
REMOVE_THE_COLUMN = "Take that column out of the model's inputs, and retrain."


def cost(name: str) -> str:
    return f"The simplified {name}"


def of_feature(quantity: str, feature: str) -> str:
    return f"The {quantity} of `{feature}`"


def measured(what: str, value: float) -> str:
    return f"{what} is {value:.3g}."


def searched_in(env: str) -> str:
    return f"The search ran in {env}."


def no_cost(name: str) -> str:
    return f"{name} needs consecutive transitions, and this data has too few."


def absent(feature: str, sign: str) -> str:
    return f"`{feature}` must be {sign}, and has no part in the reward."


def weight(feature: str, sign: str, value: float) -> str:
    return f"`{feature}` must be {sign}; its weight is {value:.3g}."


def constant_column(name: str) -> str:
    return f"`{name}` is constant in this data, so its effect cannot be seen."


def influence(name: str, size: float) -> str:
    return f"With shaping removed, the influence of `{name}` on the reward is {size:.3g}."
