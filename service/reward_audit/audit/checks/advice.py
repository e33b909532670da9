"""What a check that does not pass goes on to say: how the reward differs, and what to do."""

from reward_audit.audit.case import Case
from reward_audit.audit.checks.base import Finding

TERMS = "Correct that difference by hand, by retraining or with `reward-audit repair`."
RETRAIN = "Look at the cited transitions, and retrain with more data like them."
HARMLESS = "Nothing need change, unless it should match the judge."
LIMIT = "Change the reward or, if the gate is too strict, the limit."
EXPLOIT = "Run `reward-audit repair`, or retrain with exploit.npz marked as poor."
# The checks that measure against a judge. None stands for the most trusted.
AGAINST = {
    **dict.fromkeys(("reference", "epic", "dard", "starc"), "compared"),
    **{"logged_reward": "log", "objective": "aim"},
    **dict.fromkeys(("exploit", "early_termination", "overpaid", "best_episodes", "ranking")),
    **dict.fromkeys(("regret", "trial")),
}
DISTANCES = {name for name, judge in AGAINST.items() if judge}
STEPS = {
    "finite": "Guard what can overflow or divide by zero on the cited transitions, and export it.",
    "not_constant": "Check that the trained weights were exported, and how the inputs are bound.",
    "input_range": "Train the model on data that covers those values, or clip its inputs.",
    "terms": "Mend it, raise its weight or remove it.",
    "coverage": "Add episodes with action noise, or from other policies.",
    "early_termination": "Correct what a step or an ending is paid, or run `reward-audit repair`.",
    "overpaid": "Watch the cited episodes, and retrain with them marked as ordinary.",
    "best_episodes": "Add episodes from a policy that was trained on it.",
    "ranking": "Watch the cited episodes, and retrain with more comparisons between such ones.",
    "demonstrations": "Retrain with more episodes that are unlike the demonstrations.",
    "regret": "Correct the reward where its policy leaves the judge's, which the report draws.",
    "trial": "Raise --trial-steps; if it still lags, reward progress more densely.",
    "trap": "Reward progress more densely, or start training from a good policy.",
    "discount": "Train and audit with a larger gamma.",
    "epic": "Go by the reference check, which asks only about transitions that happen.",
    "sign": "Correct that term, or retrain with data in which it varies.",
    "must_not_matter": "Take that column out of the model's inputs, and retrain.",
    **dict.fromkeys(("min_r2", "max_terms", "max_cost"), LIMIT),
    **dict.fromkeys(("min_weight", "max_weight", "min_share", "max_share"), LIMIT),
}


def name_the_difference(case: Case, found: Finding) -> None:
    if found.complete or found.name not in AGAINST:
        return
    if found.name == "exploit" and case.reward.terms:  # It names one of the reward's own.
        return
    judge = AGAINST[found.name]
    agreement = getattr(case, judge) if judge else next(iter(case.agreements), None)
    if agreement is None or agreement.equivalent or not agreement.difference.fits:
        return
    found.differs_in = [term.feature for term in agreement.difference.terms]
    if agreement.difference.message not in found.message:
        found.message += f" {agreement.difference.message}"


def with_next_step(found: Finding, harmless: bool = False) -> Finding:
    """`harmless` is whether the search has shown that it leads to good behaviour."""
    wanted = not found.complete and found.status != "pass"
    if wanted and (step := _next_step(found, harmless)) not in found.message:
        found.message += f" {step}"
    return found


def _next_step(found: Finding, harmless: bool) -> str:
    """Empty where the message has its own, as an inconclusive one has."""
    kind = found.name.partition(":")[0]
    if harmless:
        return HARMLESS
    if kind == "exploit":
        return EXPLOIT if found.status == "fail" else ""
    if found.status == "inconclusive":
        return ""
    if found.differs_in and kind in DISTANCES - {"epic"}:
        return TERMS
    return STEPS.get(kind, RETRAIN if kind in DISTANCES else "")
