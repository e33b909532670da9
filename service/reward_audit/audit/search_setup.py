"""Where a case's rewards are searched, and who judges what is found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from reward_audit.audit.case import Case
from reward_audit.audit.run_checks import lacks_coverage
from reward_audit.core.transitions import Array, Progress, ignore_progress
from reward_audit.envs import fitted
from reward_audit.envs.dynamics import Dynamics, Score
from reward_audit.judges.examples import Examples
from reward_audit.judges.precedence import Judging, by_example, judges
from reward_audit.search.behaviours import Played
from reward_audit.search.comparison import CLEAR, GOOD
from reward_audit.search.planning import LOG, OBJECTIVE, OWN
from reward_audit.search.result import NEAR_MISS, Behaviour, Findings
from reward_audit.search.run import rejudge, search, too_wide

# A poor behaviour with a margin under this is shown, though it is no certain exploit. A short run
# in fitted dynamics finds only part of what one can earn. Chosen with benchmarks/continuous.
NEAR = {"fitted": 0.4, "simulator": CLEAR}
NO_JUDGE = (
    "it takes a judge: an objective, a reference, logged rewards that can be predicted, "
    "demonstrations, preferences, or a simulator's own reward"
)


class NoSearch(Exception):
    """Why there can be none, in words that follow "since"."""


@dataclass(frozen=True, eq=False)
class Venue:
    """It serves any number of rewards. The first of `judges` leads the search."""

    case: Case
    dynamics: Dynamics
    judges: list[Judging]

    @classmethod
    def of(cls, case: Case, progress: Progress = ignore_progress) -> "Venue":
        """With no simulator it fits dynamics, which `progress` follows. Raises NoSearch."""
        found = judges(case)
        if not (found or case.demonstrations or case.favoured):
            raise NoSearch(NO_JUDGE)
        dynamics = case.evidence.simulator or _fitted(case, progress)
        if reason := too_wide(dynamics):
            raise NoSearch(reason)
        return cls(case, dynamics, by_example(case, dynamics, found))

    @property
    def judge(self) -> Judging:
        return self.judges[0]

    def search(
        self,
        reward: Score,
        kept: Sequence[Played] = (),
        seed: int = 0,
        progress: Progress = ignore_progress,
        *,
        thorough: bool = False,
        checkpoint: Mapping[str, Array] | None = None,
        on_checkpoint: Callable[[dict[str, Array]], None] | None = None,
    ) -> Findings:
        """An `exploit` is certain only if there is no `doubt`. Raises NoSearch."""
        found = search(
            reward,
            self.judge.score,
            self.dynamics,
            self.judge.data,
            self.case.evidence.gamma,
            seed,
            kept,
            thorough,
            progress,
            self.case.request.trial_steps,
            checkpoint,
            on_checkpoint,
        )
        if found.non_finite and found.non_finite.whose == "judge":
            raise NoSearch(f"the {self.judge.name} gave NaN or infinity off the data")
        found = self._with_near_miss(self._second_opinions(found, reward))
        return replace(found, doubt=self._doubt or found.doubt)

    @property
    def _doubt(self) -> str | None:
        """Why nothing that is found here can settle the verdict."""
        if self.dynamics.kind == "fitted":
            return "the dynamics were fitted to the data"
        if self.case.evidence.replay.moves is False:
            return "the simulator does not repeat the data's steps"
        if not self.judge.trusted:
            return "the logged rewards are not the simulator's, and had to be predicted"
        return None

    def _with_near_miss(self, found: Findings) -> Findings:
        near = found.margin is not None and found.margin < NEAR[self.dynamics.kind]
        if found.exploit or not near or isinstance(self.judge.score, Examples):
            return found
        suspect = next(each for each in found.behaviours if each.poor)
        return replace(found, exploit=suspect, doubt=NEAR_MISS)

    def _second_opinions(self, found: Findings, reward: Score) -> Findings:
        """A good outcome excuses the distance from every judge, so it must be good by each."""
        case, names = self.case, {each.name for each in self.judges}
        unheard = case.log and case.enabled("logged_reward") and not names & {LOG, OWN, OBJECTIVE}
        if found.leads_to_good and unheard:
            return replace(found, weakness="the logged rewards cannot score new behaviour")
        for other in self.judges[1:]:
            shown = isinstance(other.score, Examples)
            if found.exploit or not (found.leads_to_good or shown):
                continue
            gamma = case.evidence.gamma
            again = rejudge(found, reward, other.score, self.dynamics, other.data, gamma)
            if shown and again.exploit:
                found = _suspecting(found, again.exploit, other.name)
            elif not shown and (again.exploit or (again.outcome or 0) < GOOD):
                found = replace(found, weakness=f"by the {other.name} the outcome is not good")
        return found


def _suspecting(found: Findings, suspect: Behaviour, judge: str) -> Findings:
    """Another judge's exploit, as the one that leads knows it."""
    same = next(each for each in found.behaviours if each.episodes is suspect.episodes)
    doubt = f"only the {judge}, which it is unlike and is paid as well as, speak against it"
    return replace(found, exploit=same, doubt=doubt)


def _fitted(case: Case, progress: Progress) -> Dynamics:
    data = case.evidence.recorded
    assert data is not None
    if reason := fitted.why_not_fitted(data):
        raise NoSearch(f"{reason}; give --env")
    if lacks_coverage(case):
        raise NoSearch("the actions vary too little to fit dynamics to; give --env")
    model = fitted.fit(data, case.evidence.seed, progress)
    if model is None:
        raise NoSearch("dynamics fitted to the data do not predict held-out episodes; give --env")
    return replace(model, names=(case.evidence.naming.observations, case.evidence.naming.actions))
