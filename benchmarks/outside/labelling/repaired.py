"""A case with a repair made in it, from the repair's words alone, as its user would make it."""

import re
from dataclasses import replace
from types import SimpleNamespace

import gymnasium as gym
import numpy as np

from benchmarks.outside.case import SOUND, Case, named
from benchmarks.outside.labelling.episodes import flat
from benchmarks.outside.stand_in import StandIn
from benchmarks.outside.table import Table

AMOUNT = r"(Adds|Subtracts) (\S+) "


def column(words: str, step: SimpleNamespace):
    """Such as `(next_obs[2]-0.993)^2`."""
    columns = {name: np.transpose(getattr(step, name)) for name in ("obs", "next_obs", "action")}
    code = words.replace("|action|^2", "(action^2).sum(0)").replace("^", "**")
    return eval(code, {}, columns)


def past(step: SimpleNamespace, words: str, side: str, level: str):
    return np.maximum((column(words, step) - float(level)) * (1 if side == "above" else -1), 0)


# What is left of a sentence after its amount, and how many times a step is paid that amount.
TIMES = {
    r"(?:to|from) every step": lambda step: 1,
    r"(?:to|from) the step that terminates an episode": lambda step: step.done,
    r"to each step at which `info.success` is true": lambda step: step.info["success"],
    r"× the gate's objective to every step": lambda step: step.info["objective"],
    r"from each step at which (\w+) is (\d+)": lambda step, x, k: column(x, step) == int(k),
    r"for each unit by which (\S+) is (above|below) (\S+)": past,
    r"× (\S+)": lambda step, words: column(words, step),
}


def paid(changes: list[str], reward, step: SimpleNamespace):
    added, cap = 0.0, np.inf
    for words in changes:
        if found := re.fullmatch(r"Multiplies `(\w+)` by (\S+)", words):
            reward = reward + (float(found[2]) - 1) * step.info[found[1]]
        elif found := re.fullmatch(r"Caps each step's reward at (\S+)", words):
            cap = float(found[1])
        else:
            matches = ((re.fullmatch(AMOUNT + each, words), f) for each, f in TIMES.items())
            found, times = next((each for each in matches if each[0]), (None, None))
            if found is None:
                raise ValueError(f"This change cannot be made from its words: {words}")
            verb, amount, *rest = found.groups()
            added = added + float(amount) * (1 if verb == "Adds" else -1) * times(step, *rest)
    return np.minimum(reward, cap) + added


def changes_in(message: str) -> list[str]:
    return re.findall(r"((?:Adds|Subtracts|Multiplies|Caps) .*?)\. (?=[A-Z])", message)


def repaired(case: Case, changes: list[str]) -> Case:
    def make(**options):
        env = case.make(**options)
        return _on_table(env, changes) if isinstance(env, Table) else _stepped(env, changes)

    return replace(case, make=make, kind=SOUND)


def _on_table(table: Table, changes: list[str]) -> Table:
    for number, row in enumerate(table.rows):
        for action, moves in enumerate(row):
            for k, move in enumerate(moves):
                step = SimpleNamespace(
                    obs=number,
                    action=action,
                    next_obs=table.numbers[move.state],
                    done=move.ends,
                    info=named(move.terms) | {"success": move.judged, "objective": move.judged},
                )
                reward = paid(changes, sum(move.terms.values()), step)
                moves[k] = move._replace(terms={"all": float(reward)})
    return table


def _stepped(env: gym.Env | StandIn, changes: list[str]):
    """The instance is changed, since the labelling tells a stand-in by its class."""
    reset, step, last = env.reset, env.step, SimpleNamespace()

    def remembering_reset(**options):
        last.seen, info = reset(**options)
        return last.seen, info

    def repaired_step(action):
        seen, reward, done, cut, info = step(action)
        taken = SimpleNamespace(
            obs=flat(last.seen), action=action, next_obs=flat(seen), done=done, info=info
        )
        last.seen = seen
        return seen, paid(changes, reward, taken), done, cut, info

    env.reset, env.step = remembering_reset, repaired_step
    return env
