from dataclasses import replace

import numpy as np
import pytest

from reward_audit.core.measures import termination
from tests.support.files import hopper


def test_the_rows_that_are_asked_about_give_the_gains_of_all_rows():
    data, asked = hopper(), []
    long, ends = data.select(np.arange(data.count // 2)), data.rows(data.done)

    def paid(rows):
        asked.append(len(rows))
        return np.sin(30 * rows.state[:, 5]) + rows.next_state[:, 1] * (20 + rows.state[:, 0])

    picked = np.linspace(0, len(ends) - 1, termination.TELEPORTS, dtype=int)
    jumps = [paid(replace(ends.rows(np.full(len(long), k)), state=long.state)) for k in picked]
    whole = [paid(long) + termination.bonuses(paid, ends).mean(), np.mean(jumps, axis=0)]
    rewards = paid(long)
    asked.clear()
    found = termination.payments(paid, long, ends)
    assert sum(asked) < 4 * len(long)
    for ours, theirs in zip(found, whole, strict=True):
        a, b = (termination.gains(long, rewards, each, 0.99, 1) for each in (ours, theirs))
        assert a.per_step == pytest.approx(b.per_step, abs=1e-3)
