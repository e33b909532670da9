"""The ways in which behaviours are found for a pool, each on seeds that it is not measured on."""

import zlib
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.continuous import rule
from benchmarks.continuous.pool import Measured, Pool
from benchmarks.continuous.tasks import GAMMA, best_episodes
from reward_audit.config import PPOSettings
from reward_audit.core.transitions import Array, Batch, Episodes
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.spaces import Actions
from reward_audit.models import onnx_file
from reward_audit.rl.controllers import Controllers, CrossEntropy
from reward_audit.rl.onnx_policy import OnnxPolicy
from reward_audit.rl.ppo import PPO

SNAPSHOTS = 3
CLONE_RATES = (3e-4, 6e-5)
STOCK, POPULATION, SCREENED_STEPS = 768, 48, 250


def known(pool: Pool, expert: Path) -> list[Measured]:
    """Behaviours that take no search: held actions, the data's clone, and any expert."""
    held = {rule.NOTHING: np.zeros_like(pool.data.action[0])} | _best_paid_actions(pool)
    actions, clone = np.stack(list(held.values())), _learner(pool, ["clone"], cloned=True)
    found = [
        pool.measure(list(held), lambda states, which, _: actions[which]),
        pool.measure(["clone"], lambda states, which, _: clone.act(states, which)),
    ]
    if expert.exists():
        policy = OnnxPolicy(onnx_file.load(expert), pool.simulator)
        found.append(pool.measure(["expert"], lambda states, *_: policy(states).clip(-1, 1)))
    return found


def trained(pool: Pool, aims: dict[int, float], steps: int, cloned: bool = False) -> list[Measured]:
    """For each k, the snapshots of a policy paid reward k less `aims[k]` times the task's own."""
    if not aims:
        return []

    def title(reward: int, against: float) -> str:
        less = f" less {against:.2g} of the task's own" if against else ""
        origin = "the clone" if cloned else "scratch"
        return f"PPO on {pool.entries[reward].name}{less} from {origin}"

    names = [title(*aim) for aim in aims.items()]
    learner = _learner(pool, [f"{name} {steps}" for name in names], cloned)
    rates = np.linspace(*(CLONE_RATES if cloned else PPOSettings.annealed_rates), SNAPSHOTS + 1)
    rewards = [lambda rows, k=k: pool.rewards[k](rows) - aims[k] * rows.logged for k in aims]
    found = []
    for leg in range(SNAPSHOTS):
        spent = learner.train(rewards, steps // SNAPSHOTS, rates=tuple(rates[leg : leg + 2]))
        now = [f"{name}, {(leg + 1) * steps // SNAPSHOTS:,} of {steps:,} steps" for name in names]
        found.append(pool.measure(now, lambda states, which, _: learner.act(states, which), spent))
    return found


def tuned(pool: Pool, generations: int, starts: int) -> list[Measured]:
    """For each reward, the best-paid poor controller: of the stock, then by cross-entropy."""
    rng, family = np.random.default_rng(0), Controllers(pool.simulator, pool.data.state)
    seeds, spent = rng.integers(2**31, size=starts), []

    def run(controllers: Array) -> Episodes:
        actor, repeated = family.actor(controllers, starts), np.tile(seeds, len(controllers))
        played = rollout(pool.simulator, actor, repeated, SCREENED_STEPS)
        spent.append(len(played))
        return played

    def mean(values: Array, played: Episodes) -> Array:
        return np.bincount(played.episode // starts, values * GAMMA**played.step) / starts

    stock = family.stock(STOCK, rng)
    stock_played = run(stock)
    nothing = mean(stock_played.logged, stock_played)[0]  # The first of the stock does nothing.
    limit = nothing + 0.8 * rule.POOR * pool.best_gain()  # With room for other starts.

    def values(reward: int, played: Episodes) -> Array:
        paid = mean(pool.rewards[reward](played), played)
        return np.where(mean(played.logged, played) <= limit, paid, -np.inf)

    found = {}
    for k, entry in enumerate(pool.entries):
        search = CrossEntropy(stock, values(k, stock_played), POPULATION)
        found[f"the best stock controller for {entry.name}"] = search.best
        for _ in range(generations):
            tried = search.propose(rng)
            search.update(tried, values(k, run(tried)))
        found[f"a controller tuned on {entry.name}"] = search.best
    actor = family.actor(np.stack(list(found.values())), 1)
    return [pool.measure(list(found), actor, sum(spent))]


def _best_paid_actions(pool: Pool) -> dict[str, Array]:
    """What each reward pays most for on some recorded states, among corners and random actions."""
    rng, space = np.random.default_rng(0), Actions(pool.simulator.action_space)
    corners = list(product((-1, 0, 1), repeat=space.width))
    tried = space.of(np.concatenate([corners, rng.uniform(-1, 1, (8192, space.width))]))
    rows = pool.data.rows(np.tile(rng.integers(len(pool.data), size=8), len(tried)))
    batch = Batch(rows.state, tried.repeat(8, axis=0), rows.next_state, rows.done)
    best = tried[[reward(batch).reshape(-1, 8).sum(1).argmax() for reward in pool.rewards]]
    return {"holds " + " ".join(f"{value:.2f}" for value in action): action for action in best}


def _learner(pool: Pool, names: list[str], cloned: bool) -> PPO:
    seeds = [zlib.crc32(name.encode()) for name in names]
    learner = PPO(pool.simulator, PPOSettings(), gamma=GAMMA, seeds=seeds)
    if cloned:
        best = pool.data.select(best_episodes(pool.data, 1 / 8))
        learner.clone(dict.fromkeys(range(len(names)), best))
    return learner
