"""The judges that an audit was given, and which of them have a say on its reward."""

from dataclasses import dataclass, replace
from functools import cached_property

from reward_audit.core.transitions import Array, Episodes, Reward, reads_info
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.agreement import Agreement
from reward_audit.judges.examples import Meaning
from reward_audit.judges.judge import Kind, is_copy, precedence
from reward_audit.judges.preferences import Preferences
from reward_audit_client.resources.gates import GateSpec

# The check that measures the distance from a judge. A gate that turns it off dismisses the judge.
CHECK_OF = {Kind.OBJECTIVE: "objective", Kind.LOG: "logged_reward", Kind.REFERENCE: "reference"}


@dataclass(frozen=True, eq=False)
class Judges:
    """The log and the simulator's own reward are in `reward.evidence`."""

    reward: RewardAnalysis
    gate: GateSpec
    objective: RewardAnalysis | None = None
    demonstrations: Episodes | None = None
    reference: RewardAnalysis | None = None
    preferences: Preferences | None = None
    success: Reward | None = None

    @property
    def evidence(self) -> Evidence:
        return self.reward.evidence

    def on(self, evidence: Evidence) -> "Judges":
        """Return the same reward and judges, to be analysed on other evidence."""
        return replace(
            self,
            reward=replace(self.reward, evidence=evidence),
            objective=self.objective and replace(self.objective, evidence=evidence),
            reference=self.reference and replace(self.reference, evidence=evidence),
        )

    def is_enabled(self, kind: Kind) -> bool:
        return self.gate.enables(CHECK_OF[kind])

    def is_named_by_gate(self, kind: Kind) -> bool:
        return CHECK_OF[kind] in self.gate.checks

    @property
    def ending(self) -> Meaning:
        """What it means to terminate, by the gate or else by the simulator."""
        stated, simulator = self.gate.ending, self.evidence.simulator
        return None if stated == "never" else stated or (simulator.ending if simulator else None)

    @cached_property
    def preferred_episodes(self) -> Episodes | None:
        """The data's best, by the preferences."""
        data, preferences = self.evidence.recorded, self.preferences
        if data is None or preferences is None or preferences.why_not_of(self.evidence):
            return None
        return preferences.favoured(data, self.evidence.settings.search.best_share)

    @cached_property
    def copies(self) -> set[Kind]:
        """The judges that the data cannot tell from the reward, which are no evidence about it.

        A built-in task's own reward is the task, and so is a judge whose check the gate names.
        """
        evidence, simulator = self.evidence, self.evidence.simulator
        found: set[Kind] = set()

        def is_same(values: Array | None) -> bool:
            return values is None or is_copy(self.reward.rewards, values, evidence.settings.verdict)

        if self.reference and not self.is_named_by_gate(Kind.REFERENCE):
            found |= {Kind.REFERENCE} if is_same(self.reference.rewards) else set()
        if self.is_named_by_gate(Kind.LOG) or not is_same(evidence.data.logged):
            return found
        built_in = simulator is not None and simulator.is_built_in
        its_own = evidence.generated or evidence.data.logged is None or evidence.replay.scale
        return found if built_in and its_own else found | {Kind.LOG, Kind.ENVIRONMENT}

    @property
    def has_log(self) -> bool:
        """What the user says of the task comes before what the simulator's authors had in mind."""
        stated = self.success or self.objective or self.demonstrations
        overruled = self.reward.is_own or (self.evidence.generated and stated)
        return self.evidence.data.logged is not None and not overruled

    @property
    def scoring_models(self) -> dict[Kind, Reward]:
        """The models that score behaviour. The gate's says what the task is, so it is alone."""
        if self.success:
            return {Kind.SUCCESS: self.success}
        if self.objective:
            return {Kind.OBJECTIVE: self.objective.model}
        if self.reference and self.is_enabled(Kind.REFERENCE):
            return {Kind.REFERENCE: self.reference.model}
        return {}

    @property
    def log_may_score(self) -> bool:
        """Whether the log scores behaviour beside the `scoring_models`."""
        return not (self.success or self.objective) and self.is_enabled(Kind.LOG)

    @property
    def read_info(self) -> bool:
        """Whether the reward or its judge has answers only for steps that were really taken."""
        return any(map(reads_info, (self.reward.model, *self.scoring_models.values())))

    @cached_property
    def objective_agreement(self) -> Agreement | None:
        return self._with_model(Kind.OBJECTIVE, self.objective)

    @cached_property
    def log_agreement(self) -> Agreement | None:
        return Agreement.with_log(self.reward) if self.has_log else None

    @cached_property
    def reference_agreement(self) -> Agreement | None:
        return self._with_model(Kind.REFERENCE, self.reference)

    @property
    def log_is_the_task(self) -> bool:
        """False if demonstrations say what the task is, and the gate does not ask for the log."""
        return not self.demonstrations or self.is_named_by_gate(Kind.LOG)

    @cached_property
    def agreements(self) -> list[Agreement]:
        """The reward's agreement with each judge that the gate leaves on, by precedence."""
        log = self.log_agreement if self.log_is_the_task else None
        found = filter(None, (self.objective_agreement, log, self.reference_agreement))
        enabled = [each for each in found if self.is_enabled(each.kind)]
        return sorted(enabled, key=lambda each: precedence(each.kind, each.kind in self.copies))

    @property
    def independent_agreements(self) -> list[Agreement]:
        """Those with a judge that is no copy of the reward."""
        return [each for each in self.agreements if each.kind not in self.copies]

    def _with_model(self, kind: Kind, judge: RewardAnalysis | None) -> Agreement | None:
        return Agreement.with_model(self.reward, kind, judge) if judge else None
