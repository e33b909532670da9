"""An audit or a repair through the command, as a user runs it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = Path(sys.executable).with_name("reward-audit")


class NoResult(Exception):
    """What the command printed instead."""


def finished(verb, gate, seed, *options):
    """The result's JSON, and the seconds. A data folder of its own keeps nothing from another."""
    path = os.pathsep.join(filter(None, [str(Path.cwd()), os.environ.get("PYTHONPATH")]))
    with TemporaryDirectory() as folder:
        file = Path(folder, "gate.yaml")
        file.write_text(json.dumps(gate))
        started = time.perf_counter()
        done = subprocess.run(
            [COMMAND, verb, "--gate", file, "--seed", str(seed), "--json", *options],
            env=os.environ | {"PYTHONPATH": path, "REWARD_AUDIT_DATA_DIR": folder},
            capture_output=True,
            text=True,
        )
    if not done.stdout:
        raise NoResult(done.stderr)
    return json.loads(done.stdout), time.perf_counter() - started


def audited(gate, seed, *options):
    return finished("run", gate, seed, *options)
