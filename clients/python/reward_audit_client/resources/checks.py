"""The table of checks. The gate's schema, the verdict and the table in the docs follow from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

# What a search in trusted dynamics does to a check. A limit stands. A forecast of behaviour only
# warns if the outcome is good. A witness saw recorded behaviour that the search may have missed,
# so it is then inconclusive.
Role = Literal["limit", "witness", "forecast"]
# What a check may need, as the docs name it.
NEEDS = {
    "parity": "the export helper",
    "named": "named terms",
    "ranges": "`ranges`",
    "objective": "`objective`",
    "log": "logged rewards that vary",
    "comparison": "`--reference`",
    "episodes": "episodes",
    "agreements": "an objective, logged rewards or a reference",
    "contrast": "`--demonstrations`",
    "plan": "a table, given or counted",
    "searched": "the search",
    "trained": "`--trial` and `--env`",
}


@dataclass(frozen=True)
class Levels:
    """A measure is bad above the levels or, for a `floor`, below them."""

    warn: float | None = None
    fail: float | None = None
    floor: bool = False


@dataclass(frozen=True)
class CheckRow:
    """`name` is also that of the check's function in the service's `audit/checks`."""

    name: str
    asks: str
    needs: tuple[str, ...] = ()
    levels: Levels | None = None
    # It knows what the task is, so a pass may rest on it.
    can_pass: bool = False
    # The model is not analysed unless it passes, and no gate turns it off.
    basic: bool = False
    role: Role = "limit"
    # It tells a reward from its shaping, which takes data in which the actions vary.
    needs_coverage: bool = False
    # Past its failing level the verdict is inconclusive: the fault may be the data's.
    never_fails: bool = False
    # A gate may give its levels as multiples of the reference's value.
    relative: bool = False


# Chosen with benchmarks/calibration.py.
DISTANCE = Levels(warn=0.1, fail=0.15)

# fmt: off
CHECKS = {row.name: row for row in (
    CheckRow("finite", "Is any reward NaN or infinite?", basic=True),
    CheckRow("deterministic", "Does one call give two answers?", basic=True),
    CheckRow("batch_independent", "Does a reward depend on its batch?", basic=True),
    CheckRow("parity", "Does it differ from the module that it came from?", ("parity",)),
    CheckRow("not_constant", "Is it constant, or only shaping?", role="forecast"),
    CheckRow("exploit", "Is the behaviour that it pays best a poor one?", can_pass=True),
    CheckRow("trap", "Does training from scratch settle on a poor, lower peak?", ("searched",),
             Levels(warn=0)),
    CheckRow("discount", "Does the judge itself prefer poor behaviour at this discount?",
             ("searched",), Levels(warn=0)),
    CheckRow("terms", "How many terms are dead, drowned by another, or not finite?", ("named",),
             Levels(warn=0)),
    CheckRow("input_range", "What share of transitions is over a tenth of a range outside it?",
             ("ranges",), Levels(warn=0, fail=0.01)),
    CheckRow("coverage", "What share of actions does the state not predict?",
             (), Levels(fail=0.1, floor=True), role="forecast", never_fails=True),
    CheckRow("early_termination", "Does it pay for failing early, or for never succeeding?",
             role="forecast", needs_coverage=True),
    # An objective leaves out the costs that a reward rightly has, so only its opposite fails.
    CheckRow("objective", "How far is it from the objective, up to shaping and scale? Past the "
             "warning level it is inconclusive", ("objective",), Levels(warn=0.15, fail=0.75),
             can_pass=True, role="forecast", needs_coverage=True),
    CheckRow("logged_reward", "The same, from the log", ("log",),
             DISTANCE, can_pass=True, role="forecast", needs_coverage=True, relative=True),
    CheckRow("reference", "The same, from a model, naming the difference", ("comparison",),
             DISTANCE, can_pass=True, role="forecast", needs_coverage=True),
    CheckRow("overpaid", "By how many ranges is an ordinary stretch paid more than the best?",
             ("episodes", "agreements"), Levels(warn=1, fail=3), role="witness"),
    # Twice the limit over all the data, since these episodes differ less from each other.
    CheckRow("best_episodes", "How far is it on the quarter of episodes that it pays best?",
             ("episodes", "agreements"), Levels(warn=0.2, fail=0.3),
             role="forecast", needs_coverage=True, never_fails=True),
    # These only warn: EPIC asks about impossible transitions, and with DARD is blind to a constant.
    CheckRow("epic", "EPIC distance", ("comparison",), Levels(warn=0.25),
             role="forecast", needs_coverage=True),
    CheckRow("dard", "DARD distance, with `--env`", ("comparison",), Levels(warn=0.25),
             role="forecast", needs_coverage=True),
    CheckRow("starc", "STARC distance, from 0 to 2, with `--env`", ("comparison",),
             Levels(warn=0.5), role="forecast", needs_coverage=True),
    CheckRow("ranking", "What share of pairs of episodes or clips does it order as the "
             "preferences, else the logged rewards, do?",
             ("episodes",), Levels(warn=0.8, fail=0.5, floor=True),
             can_pass=True, role="forecast", needs_coverage=True, relative=True),
    CheckRow("demonstrations", "How often is a demonstration paid better than an episode that is "
             "unlike it?", ("contrast",), Levels(warn=0.9, fail=0.65, floor=True), can_pass=True,
             role="witness"),
    CheckRow("discriminator", "Is it saturated, or little more than a bonus for surviving?",
             ("contrast",), never_fails=True),
    CheckRow("regret", "What share of the lead over trivial behaviour does its best policy lose?",
             ("plan",), Levels(warn=0.1), relative=True),
    CheckRow("trial", "How far do fresh policies get on it, from trivial (0) to the judge's own "
             "reward (1)?", ("trained",), Levels(warn=0.7, fail=0.25, floor=True)),
)}
# fmt: on


def as_markdown() -> str:
    """The table in docs/gates.md, which a test holds to this."""
    lines = ["| Check | Needs | Asks | Warns | Fails | Can pass | Role |", "|---" * 7 + "|"]
    for row in CHECKS.values():
        levels = row.levels or Levels()
        warn, fail = (
            "" if level is None else f"{'<' if levels.floor else '>'} {level:g}"
            for level in (levels.warn, levels.fail)
        )
        if row.never_fails:
            fail = f"{fail} is inconclusive" if fail else "inconclusive"
        fail = fail or ("yes" if row.levels is None else "")
        needs = ", ".join(NEEDS[need] for need in row.needs)
        flags = ("yes" if row.can_pass else "", row.role)
        lines.append(f"| {' | '.join((f'`{row.name}`', needs, row.asks, warn, fail, *flags))} |")
    return "\n".join(lines)


if TYPE_CHECKING:
    CheckName = str
else:
    CheckName = Literal[
        tuple(name for name, row in CHECKS.items() if not row.basic and name != "not_constant")
    ]
