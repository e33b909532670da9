"""Episodes as a file that a page can play: poses, pay by term and columns, within a size."""

import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from reward_audit.audit.case import Case
from reward_audit.core.formulas.features import evaluate
from reward_audit.core.formulas.variables import part
from reward_audit.core.transitions import Array, Batch, Episodes, columns
from reward_audit.evidence.data import Evidence
from reward_audit.presentation import boards, poses
from reward_audit.presentation.scenery import Scene
from reward_audit.presentation.schema import Cited, Replay, Replays
from reward_audit_client.resources.audits import Audit
from reward_audit_client.summaries import printable

FRAME_SECONDS = 0.03
MOST_TERMS, MOST_COLUMNS, COMPARED = 7, 4, 400
# Until the file is small enough: a multiple of the stride, and the most steps of an episode.
THRIFT = ((1, 2000), (1, 1000), (2, 1000), (2, 500), (2, 250), (3, 125), (4, 60), (8, 24))
LONGEST = THRIFT[0][1]
FAVOURED = 2  # The opening pair is that many places behind.


@dataclass(frozen=True, eq=False)
class Shot:
    """One episode: the dataset's of that `number`, or one from `seed`. `step` must be shown."""

    name: str
    episode: Episodes
    number: int | None = None
    seed: int | None = None
    step: int = 0
    policy: Mapping[int, int] | None = None

    def window(self, most: int) -> slice:
        """At most that many steps."""
        first = 0 if self.step < most else min(self.step - most // 2, len(self.episode) - most)
        return slice(first, min(first + most, len(self.episode)))

    @cached_property
    def rows(self) -> Batch:
        """All that may be shown."""
        return self.episode.rows(self.window(LONGEST))


@dataclass(frozen=True, eq=False)
class _Take:
    """A shot worked out, along its `rows`."""

    shot: Shot
    pay: dict[str, Array]
    poses: Array | None
    columns: list[Array]


def film(
    case: Case, result: Audit, shots: list[Shot], limit: int, cited: Sequence[Cited] = ()
) -> bytes:
    evidence = case.evidence
    whole = Replays(board=boards.board(evidence.simulator), transitions=list(cited))
    with poses.rig(evidence.simulator if shots else None) as rig:
        posed = [_poses(shot, rig) if rig else None for shot in shots]
        if rig and any(each is not None for each in posed):
            whole.scene, whole.unit = rig.drawn[0], float(f"{rig.model.stat.meansize * 10:.1g}")
    plain = not whole.board and any(each is None for each in posed)
    chosen = _differing(evidence, shots[0].rows, shots[:2][-1].rows) if plain else []
    labels = evidence.naming.labels(evidence.columns) if chosen else []
    whole.columns = [printable(labels[column]) for column in chosen]
    takes = [
        _Take(shot, pay, seen, _picked(evidence, shot.rows, chosen))
        for shot, pay, seen in zip(shots, _pay(case, result, shots), posed, strict=True)
    ]
    for level in range(len(THRIFT) + FAVOURED):
        levels = np.clip(level - FAVOURED * (np.arange(len(takes)) < 2), 0, len(THRIFT) - 1)
        whole.replays = [_replay(t, whole, *THRIFT[k]) for t, k in zip(takes, levels, strict=True)]
        if len(packed := gzip.compress(msgspec.json.encode(whole), 6, mtime=0)) <= limit:
            break
    return packed


def _poses(shot: Shot, rig: poses.Rig) -> Array | None:
    steps = shot.window(LONGEST)
    return rig.poses(shot.episode, shot.seed, slice(steps.start, steps.stop + 1))


def _pay(case: Case, result: Audit, shots: list[Shot]) -> list[dict[str, Array]]:
    """By the model's own terms, else by its formula's. The largest are kept, the same for all."""
    reward, episodes = case.reward, [shot.rows for shot in shots]
    given = [reward.model(each) for each in episodes]
    if shots and reward.terms:
        names, rest = list(reward.terms.names), "the other terms"
        parts = [reward.terms.paid(each) for each in episodes]
    elif shots and result.formula and result.formula.fits:
        names, rest = [term.label for term in result.formula.terms], "shaping and the rest"
        formula, variables = reward.formula.reward, case.evidence.variables
        parts = [evaluate(formula.features, variables(e)) * formula.weights for e in episodes]
    else:
        return [{"reward": each} for each in given]
    sizes = sum(np.abs(each).mean(axis=0) for each in parts[:2])
    kept = np.sort(np.argsort(-np.nan_to_num(sizes, nan=np.inf), kind="stable")[:MOST_TERMS])
    left = [whole - each[:, kept].sum(axis=1) for whole, each in zip(given, parts, strict=True)]
    exact = np.allclose(np.concatenate(left), 0, atol=1e-4 * np.nanmax(np.abs(given[0]), initial=0))
    return [
        {names[k]: each[:, k] for k in kept} | ({} if exact else {rest: more})
        for each, more in zip(parts, left, strict=True)
    ]


def _differing(evidence: Evidence, one: Batch, other: Batch) -> list[int]:
    """The columns whose means or spreads differ most, in deviations of both together."""
    some = (each.rows(slice(None, None, len(each) // COMPARED + 1)) for each in (one, other))
    a, b = (np.nan_to_num(evidence.columns(each)) for each in some)
    apart = np.abs(a.mean(axis=0) - b.mean(axis=0)) + np.abs(a.std(axis=0) - b.std(axis=0))
    spread = np.concatenate([a, b]).std(axis=0)
    order = np.lexsort((spread == 0, -apart / np.where(spread > 0, spread, 1)))
    return list(order[:MOST_COLUMNS].tolist())


def _picked(evidence: Evidence, rows: Batch, chosen: list[int]) -> list[Array]:
    """Without a copy of the other columns, which may be pixels."""
    places = [(block.role, k) for block in evidence.columns.blocks for k in range(block.width)]
    return [columns(part(rows, places[each][0]))[:, places[each][1]] for each in chosen]


def _replay(take: _Take, whole: Replays, coarse: int, most: int) -> Replay:
    shot, rows = take.shot, take.shot.rows
    held, wanted = shot.window(LONGEST), shot.window(most)
    start, stop = max(wanted.start - held.start, 0), min(wanted.stop, held.stop) - held.start
    stride = coarse * _stride(whole.scene, stop - start) if take.poses is not None else 1
    frames = np.append(np.arange(start, stop, stride), stop)
    replay = Replay(
        name=printable(shot.name),
        episode=shot.number,
        first=held.start + start,
        steps=stop - start,
        length=len(shot.episode),
        terminated=bool(shot.episode.terminated[0]),
        stride=stride,
        pay={printable(name): _rounded(values[start:stop]) for name, values in take.pay.items()},
        columns=[_rounded(values[frames.clip(max=stop - 1)]) for values in take.columns],
    )
    if take.poses is not None:
        replay.poses = _thousandths(take.poses[frames], whole.unit)
    if whole.board:
        taken = zip(rows.state.tolist(), rows.action.tolist(), strict=True)
        replay.states = np.append(rows.state, rows.next_state[-1])[frames].tolist()
        replay.policy = dict(shot.policy or taken)
    return replay


def _stride(scene: Scene | None, steps: int) -> int:
    """A short episode plays slowly, so it keeps every step."""
    assert scene is not None
    return max(1, min(round(FRAME_SECONDS / scene.seconds), steps // 100))


def _thousandths(frames: Array, unit: float) -> Any:
    values = frames * np.repeat([1000 / unit, 1000], [3, 4])
    values[:, 1:, :3] -= values[:, :1, :3]
    return values.reshape(len(frames), -1).T.clip(-1e15, 1e15).round().astype(int).tolist()


def _rounded(values: Array) -> Any:
    """To four digits each, since one spike must not cost the rest theirs. JSON has NaN as null."""
    return [float(f"{value:.4g}") for value in values.tolist()]
