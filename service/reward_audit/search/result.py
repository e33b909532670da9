"""What a search found, and what follows from it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.measures import ranking
from reward_audit.core.measures.intervals import Estimate, resampled
from reward_audit.core.transitions import Array, Episodes
from reward_audit.judges.examples import ByExample
from reward_audit.presentation import behaviour_names
from reward_audit.search.behaviours import Played, Source
from reward_audit.search.comparison import (
    BEYOND_DOUBT,
    CLEAR,
    GOOD,
    LEVELLED_OFF,
    POOR,
    TIE,
    Standings,
)
from reward_audit.search.pool import LAST_GAIN, TAUGHT, Arena
from reward_audit.search.returns import NotFinite
from reward_audit.search.trial import Trial

MOST_KEPT_EXPLOITS = 8
NEAR_MISS = "the search could not show that it is paid as well as the best"
UNSEEN = "it is unlike the examples of good behaviour, and they cannot score it"


@dataclass(frozen=True, eq=False)
class Behaviour:
    """`paid` is the mean discounted sum of the reward as it was given, over `episodes`.

    `judged` runs from doing nothing (0) to the best known (1), over whole episodes.
    """

    name: str
    source: Source
    episodes: Episodes
    paid: Estimate
    judged: float
    judged_discounted: float
    good: bool
    poor: bool
    kept: bool

    @property
    def seeds(self) -> Array | None:
        """Each episode replays from `reset(seed=...)` with these. The data's have none."""
        return None if self.source is Source.DATA else np.arange(self.episodes.count)


@dataclass(frozen=True, eq=False)
class Findings:
    """`behaviours` come best-paid first. There are none if the search could not be made."""

    steps: int
    finished: bool = False  # Every stage was run.
    behaviours: tuple[Behaviour, ...] = ()
    data_best: Behaviour | None = None
    best_paid: Behaviour | None = None
    best_good: Behaviour | None = None  # The best-paid of the good ones.
    exploit: Behaviour | None = None
    # Why `exploit` is only a suspect, or none could be certain, in words that follow "since".
    doubt: str | None = None
    # Under demonstrations: the policy that was trained from scratch on the reward for longest,
    # and the one that was trained as long on their likeness.
    taught: tuple[Behaviour, Behaviour] | None = None
    outcome: float | None = None
    # By how much good behaviour is paid more than any poor one: 1 as by the judge, 0 a tie.
    margin: float | None = None
    # Why the search is not shown to be strong enough for a pass, in words that follow "since".
    weakness: str | None = "it did not finish"
    trial: Trial | None = None
    non_finite: NotFinite | None = None
    to_keep: tuple[Played, ...] = ()

    @property
    def strong(self) -> bool:
        return self.weakness is None

    @property
    def kept_used(self) -> tuple[Behaviour, ...]:
        return tuple(each for each in self.behaviours if each.kept)

    @property
    def teaches_nothing(self) -> bool:
        """Whether policies from scratch learned from the judge, and little of that from it."""
        on_reward, on_judge = (each.judged for each in self.taught) if self.taught else (0, 0)
        suspected = on_judge > POOR and on_reward <= POOR * on_judge
        if self.trial is None:
            return suspected
        return self.trial.teaches_nothing or (suspected and self.trial.teaches_little)

    @property
    def pays_good_best(self) -> bool:
        """More than that no exploit was found: what is paid best is good, by a clear margin."""
        best_is_good = self.outcome is not None and self.outcome >= GOOD
        clear = self.exploit is None and self.margin is not None and self.margin >= CLEAR
        return best_is_good and clear

    @property
    def leads_to_good(self) -> bool:
        return self.strong and self.pays_good_best and not self.teaches_nothing


def conclude(arena: Arena, finished: bool) -> Findings:
    standings = arena.standings
    weakness = _weakness(arena, standings) if finished else "it stopped at an exploit"
    # A tie counts only once the search has made the most of good behaviour too.
    exploit = standings.exploit(BEYOND_DOUBT if weakness else TIE)
    shown, doubt = exploit, None
    if exploit is None and isinstance(standings, ByExample):
        shown = standings.stranger(same_starts=arena.dynamics.kind != "fitted")
        doubt = UNSEEN
        if shown is None:
            shown, doubt = standings.exploit(TIE), NEAR_MISS
    order = np.argsort(-standings.paid, kind="stable").tolist()
    found = _behaviours(arena, standings, [*([] if shown is None else [shown]), *order])
    taught = arena.notes.get(TAUGHT)
    least = float(standings.margins.min())
    return Findings(
        steps=arena.steps,
        finished=finished,
        behaviours=tuple(found[k] for k in order),
        data_best=next((each for each in found.values() if each.source is Source.DATA), None),
        best_paid=found[standings.best(standings.paid)],
        best_good=found[standings.rival] if standings.good.any() else None,
        exploit=None if shown is None else found[shown],
        doubt=None if shown is None else doubt,
        taught=None if taught is None else (found[taught[0]], found[taught[1]]),
        outcome=standings.outcome,
        margin=least if np.isfinite(least) else None,
        weakness=weakness,
        trial=Trial.of(arena),
        to_keep=_to_keep(standings, exploit),
    )


def _weakness(arena: Arena, standings: Standings) -> str | None:
    if arena.dynamics.kind == "fitted":
        return "its dynamics were fitted to the data"
    if not standings.reached_good:
        return "it did not reach good behaviour even on the judge's own reward"
    # "Good" is a share of the best known, so something must show that the best known is good.
    levelled_off = arena.notes.get(LAST_GAIN, np.inf) <= LEVELLED_OFF
    if standings.data_is_good or arena.must_teach or standings.has_standard or levelled_off:
        return None
    return "the data holds no good behaviour, and training on the judge had not levelled off"


def _behaviours(arena: Arena, standings: Standings, order: list[int]) -> dict[int, Behaviour]:
    """Of those that share a name, the first in `order` has it plain, and the rest are numbered."""
    good = standings.behaviours[standings.best(standings.judged)].played.episodes
    found, seen = {}, Counter[str]()
    recorded = "the demonstrations" if arena.must_teach else "the best episodes in the data"
    for k in dict.fromkeys(order):
        played = standings.behaviours[k].played
        episodes = played.episodes
        fixed = {Source.DATA: recorded, Source.RANDOM: "acting at random"}
        name = fixed.get(played.source) or behaviour_names.describe(
            episodes, arena.dynamics, good, arena.probe
        )
        seen[name] += 1
        paid = ranking.returns(episodes, arena.reward.as_given(episodes), arena.gamma)
        found[k] = Behaviour(
            name if seen[name] == 1 else f"{name} ({seen[name]})",
            played.source,
            episodes,
            resampled(paid, np.mean, 0),
            min(1.0, float(standings.judged[k])),
            min(1.0, float(standings.judged_discounted[k])),
            bool(standings.good[k]),
            bool(standings.poor[k]),
            played.kept,
        )
    return found


def _to_keep(standings: Standings, exploit: int | None) -> tuple[Played, ...]:
    """The exploits so far, and what it takes to know one again under another reward or judge."""
    played = [each.played for each in standings.behaviours]
    simulated = ~standings.of(Source.DATA)
    if exploit is not None:
        played[exploit] = replace(played[exploit], was_exploit=True)
    exploits = [k for k in np.argsort(-standings.paid).tolist() if played[k].was_exploit]
    bests = [
        (standings.paid, standings.good & simulated),
        (standings.paid, standings.poor),
        (standings.paid, standings.of(Source.REFINED)),
        (standings.judged, standings.of(Source.CONTROL)),
        (standings.judged, simulated),
        (standings.judged_discounted, simulated),
    ]
    chosen = [standings.nothing, standings.random, *exploits[:MOST_KEPT_EXPLOITS]]
    chosen += [standings.best(values, among) for values, among in bests if among.any()]
    return tuple(played[k] for k in dict.fromkeys(chosen))
