"""All that is known about one reward under one gate. A check names the parts that it needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reward_audit.audit.demonstrations import Contrast
from reward_audit.core.transitions import Array, Episodes
from reward_audit.evidence.agreement import Agreement, Judge
from reward_audit.evidence.comparison import compare
from reward_audit.evidence.data import GUESSED, Evidence
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.examples import Meaning
from reward_audit.judges.judge import Kind, is_copy
from reward_audit.judges.preferences import Preferences
from reward_audit.search.planning import Plan, plan
from reward_audit.search.problem import TaskEnding
from reward_audit_client.resources.audits import AuditRequest, Comparison, NamedTerm, Search, Trial
from reward_audit_client.resources.gates import GateSpec


@dataclass(eq=False)
class Case:
    """`parity` is what the export helper wrote into the model."""

    reward: RewardAnalysis
    request: AuditRequest
    gate: GateSpec
    reference: RewardAnalysis | None = None
    parity: str | None = None
    objective: RewardAnalysis | None = None
    demonstrations: Episodes | None = None
    searched: Search | None = None
    search_missing: str | None = None
    trained: Trial | None = None
    named: list[NamedTerm] | None = None

    @property
    def evidence(self) -> Evidence:
        return self.reward.evidence

    @property
    def episodes(self) -> Episodes | None:
        return self.evidence.episodes

    @property
    def ranges(self) -> dict[str, tuple[float, float]] | None:
        return self.gate.ranges or None

    @property
    def ending(self) -> Meaning:
        """What it means to terminate, by the gate or else by the simulator."""
        stated, simulator = self.gate.ending, self.evidence.simulator
        return None if stated == "never" else stated or (simulator.ending if simulator else None)

    @cached_property
    def preferences(self) -> Preferences | None:
        return Preferences.of(self.request.preferences) if self.request.preferences else None

    @cached_property
    def favoured(self) -> Episodes | None:
        """The data's best, by the preferences."""
        data, preferences = self.evidence.recorded, self.preferences
        if data is None or preferences is None or preferences.why_not_of(self.evidence):
            return None
        return preferences.favoured(data)

    @cached_property
    def contrast(self) -> Contrast | None:
        shown = self.demonstrations
        return Contrast(self.reward, shown, self.ending) if shown else None

    @property
    def task_ending(self) -> TaskEnding:
        """`ending`, or that the task is known never to end."""
        simulator = self.evidence.simulator
        endless = self.gate.ending == "never" or (simulator and simulator.can_terminate is False)
        return "never" if endless else self.ending

    @cached_property
    def copies(self) -> set[Kind]:
        """The judges that the data cannot tell from the reward, which are no evidence about it.

        A built-in task's own reward is the task, and so is a judge whose check the gate names.
        """
        evidence, simulator = self.evidence, self.evidence.simulator
        found: set[Kind] = set()

        def is_same(values: Array | None) -> bool:
            return values is None or is_copy(self.reward.rewards, values, evidence.settings.verdict)

        if self.reference and "reference" not in self.gate.checks:
            found |= {Kind.REFERENCE} if is_same(self.reference.rewards) else set()
        if "logged_reward" in self.gate.checks or not is_same(evidence.data.logged):
            return found
        built_in = simulator is not None and simulator.is_built_in
        its_own = evidence.generated or evidence.data.logged is None or evidence.replay.scale
        return found if built_in and its_own else found | {Kind.LOG, Kind.ENVIRONMENT}

    def enabled(self, check: str) -> bool:
        return check not in self.gate.checks or self.gate.checks[check].enabled

    @property
    def has_log(self) -> bool:
        """What the user says of the task comes before what the simulator's authors had in mind."""
        overruled = self.evidence.generated and (self.objective or self.demonstrations)
        return self.evidence.data.logged is not None and not overruled

    @cached_property
    def aim(self) -> Agreement | None:
        if self.objective is None:
            return None
        return Agreement.of(self.reward, Judge.of_model("the objective", self.objective))

    @cached_property
    def log(self) -> Agreement | None:
        judge = Judge.of_log(self.evidence) if self.has_log else None
        return Agreement.of(self.reward, judge) if judge else None

    @property
    def task_log(self) -> Agreement | None:
        """`log`, unless demonstrations say what the task is and the gate does not ask for it."""
        return None if self.demonstrations and "logged_reward" not in self.gate.checks else self.log

    @cached_property
    def compared(self) -> Agreement | None:
        if self.reference is None:
            return None
        return Agreement.of(self.reward, Judge.of_model("the reference", self.reference))

    @cached_property
    def agreements(self) -> list[Agreement]:
        """With the judges that the gate leaves on."""
        found = {"objective": self.aim, "reference": self.compared, "logged_reward": self.task_log}
        return [each for name, each in found.items() if each and self.enabled(name)]

    @property
    def independent_agreements(self) -> list[Agreement]:
        """Those with a judge that is no copy of the reward."""
        judges = {Kind.REFERENCE: self.compared, Kind.LOG: self.log}
        copies = [each for kind, each in judges.items() if kind in self.copies]
        return [each for each in self.agreements if each not in copies]

    @cached_property
    def comparison(self) -> Comparison | None:
        return compare(self.reward, self.reference, self.compared) if self.reference else None

    @cached_property
    def guessing(self) -> bool:
        """Whether the log pays a goal or a crash in last steps that the model sees in part."""
        logged, known = self.evidence.data.logged, self.evidence.origin != GUESSED
        if logged is None:
            return False
        low, high = logged[known].min(), logged[known].max()
        return self.reward.guessed_at(np.abs(logged - (low + high) / 2) > high - low)

    @cached_property
    def plan(self) -> Plan | None:
        may_count = self.request.search and not self.reward.guessed_at(self.evidence.data.done)
        if self.demonstrations and not self.objective:  # They cannot score a table's rows.
            return plan(self.reward, {}, False, may_count=False)
        if self.objective:
            return plan(self.reward, {Kind.OBJECTIVE: self.objective.model}, False, may_count)
        reference = self.reference if self.enabled("reference") else None
        models = {Kind.REFERENCE: reference.model} if reference else {}
        return plan(self.reward, models, self.enabled("logged_reward"), may_count)

    @cached_property
    def baseline(self) -> "Case | None":
        """The reference at the model's scale, for limits that are relative to it."""
        if self.reference is None or self.compared is None:
            return None
        return replace(self, reward=self.reference.times(self.compared.scale), reference=None)
