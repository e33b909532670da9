"""The one way to onnxruntime, which reports to Microsoft unless it is told not to as it loads."""

import os
from typing import Any


def switch_off_telemetry() -> None:
    """Call this before anything that may import onnxruntime."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def load() -> Any:
    """The `onnxruntime` module."""
    switch_off_telemetry()
    import onnxruntime

    # Windows builds ignore the variable, and the caller may have imported the module already.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def threads() -> int:
    """How many a session may use. Left alone it takes, and pins itself to, every core there is."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores or 1, int(wanted)) if wanted.isdecimal() and int(wanted) else cores or 1
