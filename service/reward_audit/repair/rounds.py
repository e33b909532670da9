"""One round of a repair: an audit, and what it found that a change could answer."""

from dataclasses import dataclass, replace

import msgspec

from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.pipeline import audit
from reward_audit.checkpoints import Checkpointer
from reward_audit.core.transitions import Progress
from reward_audit.journal import Journal
from reward_audit.judges.examples import Meaning
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Behaviour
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
    def is_finite(self) -> bool:
        """False if the search met a NaN or an infinity, and so could measure no outcome."""
        return self.result.search is None or bool(self.result.search.outcomes)

    @property
    def wrong_ending(self) -> Meaning:
        """What ending means, if the reward fails for having that backward."""
        # On a table the check's value has no sign, and the planned policy shows the fault anyway.
        if self.result.search and self.result.search.dynamics == "table":
            return None
        for check in self.result.checks:
            if check.name == "early_termination" and check.status == "fail" and check.value:
                return "failure" if check.value < 0 else "success"
        return None

    @property
    def behaviours(self) -> list[Behaviour]:
        """What its search found, and any behaviour of an earlier audit that was an exploit."""
        arrays = self.journal.behaviours
        found = behaviours.from_arrays(arrays) if arrays else []
        return [replace(each, kept=False) for each in found if each.was_exploit or not each.kept]


def blank_audit(repair: Repair, seed: int) -> Audit:
    """Make an audit that is yet to run: of the checks alone, and otherwise as the repair asks."""
    asked = {name: getattr(repair.settings, name) for name in AuditRequest.__struct_fields__}
    settings = msgspec.structs.replace(AuditRequest(**asked), seed=seed, steps=["checks"])
    return Audit(id=repair.id, status="running", created_at=repair.created_at, settings=settings)
