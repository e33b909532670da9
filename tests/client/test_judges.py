"""Preferences and demonstrations, from the command to the job."""

import json

import numpy as np
import pytest

from tests.client.test_command import CHECKS, run  # noqa: F401
from tests.client.test_preference_files import HEADER
from tests.judges.test_clips import clips_by
from tests.support.files import flat, rollouts

pytestmark = pytest.mark.slow
DATA = rollouts("Pendulum-v1", 2000)


def test_clips_in_a_table_pass_a_reward_and_fail_its_negation(run, files):  # noqa: F811
    rows = (",".join(map(str, p.better + p.worse)) for p in clips_by(DATA, files.arrays["rewards"]))
    table = files.save("clips.csv", HEADER + "\n".join(rows))
    given = "--data", files.unlogged, "--env", "Pendulum-v1", "--preferences", table, *CHECKS
    assert [run("run", each, *given).returncode for each in (files.good, files.bad)] == [0, 1]


def test_a_result_is_reused_only_under_the_same_demonstrations(run, files):  # noqa: F811
    def audit(episodes):
        arrays = flat(DATA.select(episodes))
        shown = files.save("shown.npz", {k: v for k, v in arrays.items() if k != "actions"})
        given = "--data", files.unlogged, "--demonstrations", shown, "--json", *CHECKS
        return json.loads(run("run", files.good, *given).stdout)

    order = np.argsort(np.bincount(DATA.episode, files.arrays["rewards"]))
    first, again, other = audit(order[-3:]), audit(order[-3:]), audit(order[:3])
    assert (again["reused_from"], other["reused_from"]) == (first["id"], None)
    shares = [
        c["value"] for a in (first, other) for c in a["checks"] if c["name"] == "demonstrations"
    ]
    assert shares[0] > 0.9 > 0.1 > shares[1]
    assert (
        first["inputs"]["demonstrations"]["sha256"] != other["inputs"]["demonstrations"]["sha256"]
    )
