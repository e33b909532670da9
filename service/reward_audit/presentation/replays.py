"""The episodes that a report plays: one of each behaviour, and those that the checks cite."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from msgspec.structs import asdict

from reward_audit.audit.case import Case
from reward_audit.core.measures import ranking
from reward_audit.core.transitions import Array, Episodes, columns
from reward_audit.journal import Journal, bytes_writer
from reward_audit.presentation import chart_data, schema
from reward_audit.presentation.replay_encoding import Shot, film
from reward_audit_client.resources.audits import Audit, Search

# Gzipped. With the charts, a report stays under 2.5 MB.
BEHAVIOUR_BYTES, CITED_BYTES = 900_000, 350_000
MOST_CITED, MOST_TRIED = 60, 2000


def save(
    case: Case,
    behaviours: Mapping[str, Episodes],
    journal: Journal[Audit],
    policies: Mapping[str, Mapping[int, int]] | None = None,
) -> None:
    """`behaviours` are named as in `journal.result.search`. On a table they have `policies`."""

    def make() -> bytes:
        assert journal.result.search is not None
        first_seeds = {each.name: each.first_seed for each in journal.result.search.behaviours}
        shots = {
            name: replace(_usual(case, name, episodes, 0), policy=policies[name])
            if policies
            else _recorded(case, name, episodes)
            or _usual(case, name, episodes, first_seeds.get(name))
            for name, episodes in behaviours.items()
        }
        ordered = _opening_first(shots, journal.result.search, case.evidence.generated)
        return film(case, journal.result, ordered, BEHAVIOUR_BYTES)

    journal.files[schema.BEHAVIOURS] = bytes_writer(make)


def save_cited(case: Case, journal: Journal[Audit]) -> None:
    checks = sorted(journal.result.checks, key=lambda check: check.status != "fail")
    rows = list(dict.fromkeys(row for check in checks for row in check.transitions))
    numbers = [number for check in checks for number in check.episodes]

    def make() -> bytes:
        transitions = [
            schema.Cited(**asdict(chart_data.transition(case.reward, row))) for row in sorted(rows)
        ]
        shots = _cited(case, numbers, rows) if case.evidence.dataset else []
        return film(case, journal.result, shots, CITED_BYTES, transitions)

    if rows or numbers:
        journal.files[schema.CITED] = bytes_writer(make)


def _recorded(case: Case, name: str, episodes: Episodes) -> Shot | None:
    """The best of these episodes, if they are the dataset's or the demonstrations."""
    best, data = episodes.take(np.array([_best(case, episodes)])), case.evidence.dataset
    if data and (row := _found_at(data, best)) is not None:
        return Shot(name, best, int(data.episode[row]))
    shown = case.demonstrations
    return Shot(name, best) if shown and _found_at(shown, best) is not None else None


def _usual(case: Case, name: str, episodes: Episodes, first_seed: int | None) -> Shot:
    """The episode whose length, and then pay, are most like the behaviour's."""
    paid = ranking.returns(episodes, case.reward.model(episodes), case.evidence.gamma)
    unusual = np.abs(paid - paid.mean()), np.abs(episodes.lengths - np.median(episodes.lengths))
    number = int(np.lexsort(unusual)[0])
    seed = None if first_seed is None else first_seed + number
    return Shot(name, episodes.take(np.array([number])), seed=seed)


def _best(case: Case, episodes: Episodes) -> int:
    """By the objective, the log or the reference; with none, by the reward."""
    if case.objective is None and episodes.logged is not None:
        return int(np.bincount(episodes.episode, episodes.logged).argmax())
    judge = case.objective or case.reference or case.reward
    return int(np.nan_to_num(np.bincount(episodes.episode, judge.model(episodes))).argmax())


def _found_at(data: Episodes, one: Episodes) -> int | None:
    """The dataset's row that this starts at. It may be cut, or have a last step that those lack."""
    part = one.rows(slice(max(len(one) - 1, 1)))
    for row in np.flatnonzero(columns(data.state)[:, 0] == one.state.flat[0])[:MOST_TRIED].tolist():
        rows = data.rows(slice(row, row + len(part)))
        if np.array_equal(rows.action, part.action) and np.array_equal(rows.state, part.state):
            return int(row)
    return None


def _opening_first(shots: dict[str, Shot], search: Search, generated: bool) -> list[Shot]:
    """The exploit or else the best-paid policy, then the data's best or else the judge's."""
    listed = [each for each in search.behaviours if each.name in shots]

    def is_given(shot: Shot) -> bool:
        return shot.seed is None and not (generated and shot.number is not None)

    first = search.exploit or min(listed, key=lambda e: (is_given(shots[e.name]), -e.paid)).name
    rivals = sorted(
        (each for each in listed if each.name != first),
        key=lambda each: (not is_given(shots[each.name]), -each.judged),
    )
    return [shots[name] for name in dict.fromkeys([first, *(e.name for e in rivals), *shots])]


def _cited(case: Case, numbers: list[int], rows: list[int]) -> list[Shot]:
    """The first that is cited plays beside the data's best. A long one shows its cited step."""
    data = case.evidence.dataset
    assert data is not None
    steps = {int(data.episode[row]): int(data.step[row]) for row in reversed(rows)}
    named = list(dict.fromkeys([*numbers, *data.episode[rows].tolist()]))
    best = _best(case, data)
    order: Array = np.array(
        [*dict.fromkeys([next((n for n in named if n != best), best), best, *named])][:MOST_CITED]
    )
    return [
        Shot(
            f"episode {number}{', the best in the data' * (number == best)}",
            data.take(np.array([number])),
            number,
            step=steps.get(number, 0),
        )
        for number in order.tolist()
    ]
