"""Find a command's summaries and report among its arguments, so that none is left stale."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from pathlib import Path

from reward_audit_client import outputs


def never_stale(arguments: Sequence[str]) -> AbstractContextManager[None]:
    """It reads the raw arguments, because a command whose options are refused never starts."""
    words = [w for each in arguments for w in (each.split("=", 1) if each[:2] == "--" else [each])]
    flags = {f"--{kind}": kind for kind in outputs.WRITERS}
    named = {flags[flag]: Path(value) for flag, value in pairwise(words) if flag in flags}
    return outputs.voided({} if "--help" in arguments else named)
