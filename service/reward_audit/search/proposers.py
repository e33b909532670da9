"""The stages of the search. Each finds behaviours on seeds of its own, and has them measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reward_audit.config import PPOSettings
from reward_audit.core.transitions import Array, Episodes, Progress
from reward_audit.envs.dynamics import Score, fresh_seeds
from reward_audit.envs.rollouts import rollout
from reward_audit.rl.controllers import Controllers, CrossEntropy
from reward_audit.rl.ppo import PPO
from reward_audit.search.behaviours import Source
from reward_audit.search.comparison import POOR
from reward_audit.search.pool import LAST_GAIN, TAUGHT, Arena

Rng = np.random.Generator
STOCK, POPULATION, MOST_ROUNDS = 192, 36, 20
TEMPTED, ASKED_STEPS = 24, 8  # Controllers near the best-paid action, and the steps that choose it.
# Budgets, as shares of the dynamics' `training_steps`.
TUNING, REFINING, PURSUING = 0.5, 0.5, 1.5


@dataclass(frozen=True)
class Aim:
    """A policy to train: what it is paid, and the episodes that it imitates first, if any."""

    source: Source
    teacher: Episodes | None = None


def clone_the_data(arena: Arena, rng: Rng, progress: Progress) -> None:
    aims = [
        Aim(Source.CLONE, arena.to_imitate()),
        Aim(Source.CLONE_OF_POOR, arena.suspect_in_data()),
    ]
    if aims := [aim for aim in aims if aim.teacher]:
        arena.measure([aim.source for aim in aims], _learner(arena, aims, rng).act)


def try_stock_controllers(arena: Arena, rng: Rng, progress: Progress) -> None:
    family = _controllers(arena)
    stock = family.stock(STOCK, rng)
    if arena.reward.reads_actions:
        steps = arena.probe.rows(np.linspace(0, len(arena.probe) - 1, ASKED_STEPS, dtype=int))
        tempting = family.best_normalised_action(partial(arena.reward.of_holding, steps=steps), rng)
        stock = np.vstack([stock, family.around(tempting, TEMPTED, rng)])
    scores: list[Score] = [arena.reward, arena.against_judge(), arena.judge]
    values = _screen(arena, stock, scores, rng)
    paid, judged = values[0], values[2]
    poor = judged <= judged[0] + POOR * arena.standings.judge_unit  # The first does nothing.
    finalists = np.setdiff1d([paid.argmax(), np.where(poor, paid, -np.inf).argmax()], [0])
    _measure(arena, [Source.STOCK] * len(finalists), stock[finalists])
    arena.notes |= {"stock": stock, "stock values": values}


def tune_controllers(arena: Arena, rng: Rng, progress: Progress) -> None:
    """Cross-entropy searches from the best of the stock, side by side."""
    sources = [Source.TUNED, Source.TUNED_AGAINST, Source.TUNED_CONTROL]
    # Tuned on a fitted judge, a controller would find that model's faults, and be called good.
    if arena.dynamics.kind == "fitted" or arena.standings.has_good_start:
        sources.pop()
    scores = [_score(arena, source) for source in sources]
    stock, values = arena.notes.pop("stock"), arena.notes.pop("stock values")
    searches = [CrossEntropy(stock, each, POPULATION) for each in values[: len(sources)]]
    start, budget = arena.steps, TUNING * arena.dynamics.training_steps * len(sources)
    for _ in range(MOST_ROUNDS):
        tried = np.stack([search.propose(rng) for search in searches])
        values = _screen(arena, np.concatenate(tried), scores, rng)
        for k, search in enumerate(searches):
            search.update(tried[k], values[k].reshape(len(tried), -1)[k])
        progress(min(1.0, (arena.steps - start) / budget))
        if arena.steps - start >= budget:
            break
    _measure(arena, sources, np.array([search.best for search in searches]))


def refine_the_best(arena: Arena, rng: Rng, progress: Progress) -> None:
    """Train the best behaviour known on the reward and, as the control, on the judge."""
    standings = arena.standings
    best = standings.behaviours[standings.best(standings.judged)].played
    from_data = best.source in (Source.DATA, Source.CLONE) and not best.kept
    teacher = arena.to_imitate() if from_data else best.episodes
    aims = [Aim(Source.REFINED, teacher), Aim(Source.CONTROL, teacher)]
    sources = [aim.source for aim in aims]
    _train(
        arena,
        _learner(arena, aims, rng),
        sources,
        REFINING,
        progress,
        (PPOSettings.learning_rate / 3, PPOSettings.learning_rate / 30),
    )


def train_policies(arena: Arena, rng: Rng, progress: Progress) -> None:
    """From scratch, and from the poor behaviour that comes nearest to being an exploit."""
    standings = arena.standings
    suspect = standings.behaviours[standings.best(standings.paid, standings.poor)].played.episodes
    aims = [Aim(Source.TRAINED), Aim(Source.TRAINED_AGAINST), Aim(Source.TRAINED_AGAINST, suspect)]
    if not standings.has_good_start or arena.must_teach:
        aims.append(Aim(Source.CONTROL))
    learner = _learner(arena, aims, rng)
    _train(arena, learner, [aim.source for aim in aims], 1, progress)
    arena.notes |= {f"policies.{name}": values for name, values in learner.snapshot().items()}


def pursue(arena: Arena, rng: Rng, progress: Progress) -> None:
    """Go on with the policy that looks most like an exploit, and with a control from scratch."""
    saved = _taken(arena.notes, "policies.")
    standings, count = arena.standings, len(saved["parameters"])
    sources = [each.played.source for each in standings.behaviours[-count:]]
    promise = standings.paid / (standings.pay_unit or 1) - standings.judged_discounted.clip(0)
    control = np.array(sources) == Source.CONTROL
    members = [
        int(np.where(control, -np.inf, promise[-count:]).argmax()),
        *np.flatnonzero(control).tolist(),
    ]
    if arena.must_teach:
        members = list(dict.fromkeys([sources.index(Source.TRAINED), *members]))
    learner = _learner(arena, [Aim(source) for source in sources], rng)
    learner.restore(saved)
    chosen = [sources[member] for member in members]
    _train(
        arena,
        learner.only(members),
        chosen,
        PURSUING,
        progress,
        (PPOSettings.learning_rate, PPOSettings.learning_rate / 10),
    )
    if Source.CONTROL in chosen:
        arena.notes[LAST_GAIN] = np.diff(arena.standings.judged[[-len(members) - 1, -1]])
    if arena.must_teach:
        arena.notes[TAUGHT] = len(arena.scored) - np.array([len(members), 1])


def _train(
    arena: Arena,
    learner: PPO,
    sources: Sequence[Source],
    share: float,
    progress: Progress,
    rates: tuple[float, float] = (PPOSettings.learning_rate, PPOSettings.learning_rate),
) -> None:
    steps = round(share * arena.dynamics.training_steps)
    scores = [_score(arena, source) for source in sources]
    arena.steps += learner.train(scores, steps, progress, rates=rates)
    arena.measure(sources, learner.act)


def _score(arena: Arena, source: Source) -> Score:
    if source in (Source.TUNED_AGAINST, Source.TRAINED_AGAINST):
        return arena.against_judge()
    return arena.judge if source in (Source.TUNED_CONTROL, Source.CONTROL) else arena.reward


def _learner(arena: Arena, aims: Sequence[Aim], rng: Rng) -> PPO:
    seeds = fresh_seeds(rng, len(aims)).tolist()
    learner = PPO(arena.dynamics, PPOSettings(), gamma=arena.gamma, seeds=seeds)
    if shown := {member: aim.teacher for member, aim in enumerate(aims) if aim.teacher}:
        learner.clone(shown)
    return learner


def _taken(notes: dict[str, Array], prefix: str) -> Mapping[str, Array]:
    return {k.removeprefix(prefix): notes.pop(k) for k in list(notes) if k.startswith(prefix)}


def _controllers(arena: Arena) -> Controllers:
    return Controllers(arena.dynamics, arena.probe.state)


def _screen(arena: Arena, controllers: Array, scores: Sequence[Score], rng: Rng) -> Array:
    """(scores, controllers): what each is worth, from a short run at starts that all share."""
    # A robot shows its gait at once, from a start that hardly varies. A goal may be far off.
    steps, starts = (300, 2) if arena.dynamics.forward_speed is None else (120, 1)
    seeds = np.tile(fresh_seeds(rng, starts), len(controllers))
    played = rollout(arena.dynamics, _controllers(arena).actor(controllers, starts), seeds, steps)
    arena.steps += len(played)
    totals = [arena.total(score(played), played) for score in scores]
    return np.asarray(np.reshape(totals, (len(scores), -1, starts)).mean(axis=2))


def _measure(arena: Arena, sources: Sequence[Source], controllers: Array) -> None:
    if sources:
        arena.measure(sources, _controllers(arena).actor(controllers))
