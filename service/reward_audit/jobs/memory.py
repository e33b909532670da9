"""A job's limit on memory. It counts what is resident, which no limit of the kernel's does.

RLIMIT_DATA counts address space, of which MuJoCo's arenas reserve far more than they ever touch.
"""

import mmap
from contextlib import suppress
from pathlib import Path

from reward_audit_client.resources.common import Problem


def exceeded(limit: int) -> Problem:
    return Problem(
        code="out_of_memory",
        detail=f"The job needed more than its {limit / 2**30:g} GiB of memory. Use less data or a "
        "smaller model, or raise REWARD_AUDIT_JOB_MEMORY_BYTES.",
    )


def most_resident(pid: int) -> int:
    """The bytes of a process or of its largest descendant, less mapped files. 0 without /proc."""
    sizes = [0]
    with suppress(FileNotFoundError, ProcessLookupError):  # Any of them may end meanwhile.
        resident, mapped = map(int, Path(f"/proc/{pid}/statm").read_text().split()[1:3])
        sizes.append((resident - mapped) * mmap.PAGESIZE)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            sizes += [most_resident(int(child)) for child in children.read_text().split()]
    return max(sizes)
