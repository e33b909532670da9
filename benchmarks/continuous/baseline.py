"""Audit with the checkout on PYTHONPATH, through its tests' runner, which needs no service.

Reads a list of (model, dataset, settings) as JSON, and prints each audit on a line.
"""

import json
import sys
from pathlib import Path

import msgspec

from tests.support import jobs

if __name__ == "__main__":
    for model, dataset, settings in json.load(sys.stdin):
        audit, _ = jobs.audit(Path(model), Path(dataset), steps=["checks"], **settings)
        print(msgspec.json.encode(audit).decode(), flush=True)
