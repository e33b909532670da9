"""A gate's `objective` as a reward: a weighted sum of terms, spelt as the formula's are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.formulas.variables import Block, Role, Variables, part
from reward_audit.core.transitions import Array, Batch, Reward, columns, reads_info
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.gate_names import UnknownName, index_of
from reward_audit.judges.expressions import PARTS, Expression
from reward_audit.models.terms import Terms

POWER = re.compile(r"(.+?)\s*\^\s*([1-9])")
BEYOND_A_PRODUCT = re.compile(r"[-+/()<>]|==|\binfo[.\[]")
CONSTANT = ("1", "each step")
SPELLING = (
    "A term is a product of columns, such as `obs[0]`, `action[0]^2`, `obs[0]*obs[1]` or `1`, or "
    "an expression, such as `abs(obs[0] - 2)`."
)


@dataclass(frozen=True)
class _Factor:
    """One variable of a block, to a power. The rest of the block is never worked out."""

    block: Block
    index: int
    power: int = 1

    def __call__(self, batch: Batch) -> Array:
        values = columns(part(batch, self.block.role))
        if self.block.classes:
            return np.asarray(values[:, 0] == self.block.classes[self.index])
        return np.asarray(values[:, self.index].astype(np.float64) ** self.power)


@dataclass(frozen=True)
class Objective:
    terms: tuple[tuple[float, tuple[Reward, ...]], ...]

    @classmethod
    def of(
        cls, weights: Mapping[str, float], evidence: Evidence, named: Terms | None = None
    ) -> "Objective":
        """`named` are the reward's terms, which an expression may use."""
        variables = _variables(evidence)
        spellings = variables.names, evidence.column_labels.labels(variables)
        places = [(block, k) for block in variables.blocks for k in range(block.width)]

        def factor(text: str) -> _Factor:
            raised = POWER.fullmatch(text)
            name, power = raised.groups() if raised else (text, "1")
            # YAML takes `[obs=3]` for a list, unless it is quoted.
            name = f"[{name}]" if re.fullmatch(r"\w+\s*=\s*\d+", name) else name
            return _Factor(*places[index_of(name, *spellings)], int(power))

        def factors(term: str) -> tuple[Reward, ...]:
            try:
                return tuple(map(factor, _factors(term)))
            except UnknownName as unknown:
                if BEYOND_A_PRODUCT.search(term) or (named and term in named.names):
                    return (Expression(term, evidence.data, named),)
                raise InputError(
                    "invalid_request", f"{unknown} {_on_offer(variables)} {SPELLING}"
                ) from None

        return cls(tuple((weight, factors(term)) for term, weight in weights.items()))

    @property
    def reads(self) -> set[str]:
        factors = (factor for _, factors in self.terms for factor in factors)
        return {*PARTS.values(), *(["info"] if any(map(reads_info, factors)) else [])}

    def __call__(self, batch: Batch) -> Array:
        total = np.zeros(len(batch))
        for weight, factors in self.terms:
            total += weight * np.prod([factor(batch) for factor in factors], axis=0)
        return total


def _factors(term: str) -> list[str]:
    text = term.replace("×", "*").replace("**", "^").replace("²", "^2").replace("³", "^3")
    return [part for each in text.split("*") if (part := each.strip()).lower() not in CONSTANT]


def _variables(evidence: Evidence) -> Variables:
    """A simulator knows of states and actions that the data never met."""
    counts = {str(k): n for k, n in evidence.simulator.counts.items()} if evidence.simulator else {}
    seen = Variables.of(evidence.data, *get_args(Role))
    return Variables(
        tuple(
            Block(block.role, count, tuple(range(count)))
            if (count := counts.get(block.role))
            else block
            for block in seen.blocks
        )
    )


def _on_offer(variables: Variables) -> str:
    spans = (dict.fromkeys(block.names[:: max(1, block.width - 1)]) for block in variables.blocks)
    return f"The objective may use {', '.join(' to '.join(span) for span in spans)}."
