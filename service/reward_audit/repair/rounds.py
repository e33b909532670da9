"""One round of a repair: an audit, and what it found that a change could answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.pipeline import audit
from reward_audit.checkpoints import Checkpointer
from reward_audit.core.transitions import Progress
from reward_audit.journal import Journal
from reward_audit.judges.examples import Meaning
from reward_audit.search import behaviours
from reward_audit.search.behaviours import BASELINES, Behaviour
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit.search.run import search
from reward_audit_client.resources.audits import Audit, AuditRequest, Step
from reward_audit_client.resources.repairs import Repair


@dataclass(frozen=True, eq=False)
class RoundAudit:
    inputs: AuditInputs
    journal: Journal[Audit]

    @classmethod
    def run(
        cls,
        inputs: AuditInputs,
        blank: Audit,
        checkpointer: Checkpointer,
        progress: Progress,
    ) -> "RoundAudit":
        """Fill in `blank`. On a later try, its search is taken from the checkpoint."""
        journal = Journal(blank, checkpointer)
        # The search takes nearly all of the time.
        journal.watch = lambda stage, done: progress(
            done if stage == "search" else float(journal.finished("search"))
        )
        audit(inputs, journal)
        blank.status, blank.progress = "succeeded", 1.0
        return cls(inputs, journal)

    def add_steps(self, steps: list[Step] | None) -> None:
        """Simplify and fit the formula too, if `steps` ask. It is not searched again."""
        if steps != self.result.settings.steps:
            self.result.settings = msgspec.structs.replace(self.result.settings, steps=steps)
            audit(self.inputs, self.journal)

    @property
    def result(self) -> Audit:
        return self.journal.result

    @property
    def suspect(self) -> str | None:
        """The name of the behaviour that speaks against the reward."""
        return self.result.search.exploit if self.result.search else None

    @property
    def found_exploit(self) -> bool:
        return self.result.search is not None and self.result.search.finding == "exploit"

    @property
    def has_doubts(self) -> bool:
        """Whether any behaviour speaks against the reward, if only from some starts."""
        search = self.result.search
        return search is not None and search.finding in ("exploit", "suspect")

    @property
    def is_finite(self) -> bool:
        """False if the search met a NaN or an infinity, and so could measure no outcome."""
        return self.result.search is None or bool(self.result.search.outcomes)

    @property
    def is_on_table(self) -> bool:
        return self.result.search is not None and self.result.search.dynamics == "table"

    @property
    def is_in_simulator(self) -> bool:
        return self.result.search is not None and self.result.search.dynamics == "simulator"

    @property
    def steps(self) -> int:
        return self.result.search.steps if self.result.search else 0

    @property
    def is_answerable(self) -> bool:
        return bool(self.suspect or self.wrong_ending)

    @property
    def wrong_ending(self) -> Meaning:
        """What ending means, if the reward fails for having that backward."""
        # On a table the check's value has no sign, and the planned policy shows the fault anyway.
        for check in [] if self.is_on_table else self.result.checks:
            if check.name == "early_termination" and check.status == "fail" and check.value:
                return "failure" if check.value < 0 else "success"
        return None

    @cached_property
    def behaviours(self) -> list[Behaviour]:
        """All that its search measured or began with, the suspect marked as an exploit."""
        arrays = self.journal.behaviours
        return behaviours.from_arrays(arrays) if arrays and not self.is_on_table else []


def found_in(audits: Sequence[RoundAudit]) -> list[Behaviour]:
    """Each behaviour once: as an exploit if any audit named it, and else as it was first found."""
    found = [replace(each, climbed_from=None) for one in audits for each in one.behaviours]
    found.sort(key=lambda each: not each.was_exploit)
    baselines = {each.source: each for each in found[::-1] if each.source in BASELINES}
    others = behaviours.distinct(each for each in found if each.source not in BASELINES)
    return [*baselines.values(), *others]


def going_on_from(known: list[Behaviour], inputs: AuditInputs, draws: int) -> AuditInputs:
    """With a search that starts from these behaviours. `draws` is added to its optimisers' seed."""

    def searcher(problem: SearchProblem, **watching: Any) -> Pool:
        return search(replace(problem, known=known), problem.seed + draws, **watching)

    return replace(inputs, searcher=searcher)


def blank_audit(repair: Repair) -> Audit:
    """Make an audit that is yet to run: of the checks alone, and otherwise as the repair asks."""
    asked = {name: getattr(repair.settings, name) for name in AuditRequest.__struct_fields__}
    settings = msgspec.structs.replace(AuditRequest(**asked), steps=["checks"])
    return Audit(id=repair.id, status="running", created_at=repair.created_at, settings=settings)
