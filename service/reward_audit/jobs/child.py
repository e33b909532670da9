"""The warm process that forks one limited process for each job.

It starts with no credentials in its environment and imports torch once, so that a job does not
pay for that. It never computes or touches CUDA: threads and GPU contexts do not survive a fork.
"""

import gc
import os
import re
import resource
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from typing import NoReturn

import msgspec

from reward_audit.jobs import memory
from reward_audit.jobs.work_order import Ended, Event, Reporter, Started, WorkOrder
from reward_audit_client.resources.common import Problem

PROOF_SECONDS = 120
# What torch and MuJoCo say when the kernel refuses them memory.
REFUSED = re.compile("(can't|could not) allocate memory", re.IGNORECASE)


def serve(control: socket.socket) -> None:
    """Each message from the worker is the socket of a new job."""
    gc.disable()  # Imports make little garbage, and looking for it is a sixth of their time.
    from reward_audit.jobs import kinds

    kinds.warm_up()
    gc.freeze()  # A job's collections would copy the pages that it shares with this process.
    gc.enable()
    control.sendall(b"G" if has_gpu() else b"C")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while channels := socket.recv_fds(control, 1, 1)[1]:
        if os.fork() == 0:
            control.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            run(socket.socket(fileno=channels[0]))
        os.close(channels[0])


def has_gpu() -> bool:
    """Whether a fork computes there. Even to ask for a GPU here would spoil CUDA in every fork."""
    import torch

    from reward_audit.core.devices import why_unusable
    from reward_audit.models.onnx_file import why_not_on_gpu

    if (pid := os.fork()) == 0:
        reason: str | None = "there is none"
        try:
            signal.alarm(PROOF_SECONDS)
            if torch.cuda.is_available() and (reason := why_unusable("cuda") or why_not_on_gpu()):
                print(f"The device cuda is left unused: {reason}.", file=sys.stderr, flush=True)
        finally:
            os._exit(bool(reason))
    return os.waitpid(pid, 0)[1] == 0


def run(channel: socket.socket) -> NoReturn:
    try:
        os.setsid()

        def send(event: Event) -> None:
            channel.sendall(msgspec.json.encode(event) + b"\n")

        send(Started(os.getpid()))
        order = msgspec.json.decode(channel.makefile("rb").readline(), type=WorkOrder)
        threading.Thread(target=_die_with_worker, args=(channel,), daemon=True).start()
        os.chdir(order.folder)
        os.environ["TMPDIR"] = order.folder
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        send(_outcome(order, Reporter(order, send)))
        # The worker ends this process, so that the pid is still ours when it does.
        threading.Event().wait()
    finally:
        os._exit(1)


def _die_with_worker(channel: socket.socket) -> None:
    with suppress(OSError):
        channel.recv(1)
    os.killpg(0, signal.SIGKILL)


def _outcome(order: WorkOrder, reporter: Reporter) -> Ended:
    import torch

    from reward_audit.core.errors import InputError
    from reward_audit.jobs import kinds

    try:
        kinds.RUNNERS[order.kind](order, reporter)
        reporter.save()
    except InputError as error:
        problem = Problem(code=error.code, detail=str(error))
        if error.code == "limit_exceeded":
            problem.status, problem.title = 413, "Content Too Large"
        return Ended(problem)
    except torch.OutOfMemoryError:
        detail = "The GPU ran out of memory, even with smaller tiles. Use less data, or the CPU."
        return Ended(Problem(code="out_of_gpu_memory", detail=detail))
    except Exception as error:
        if isinstance(error, MemoryError) or REFUSED.search(str(error)):
            return Ended(memory.exceeded(order.memory_bytes))
        code = "storage_failed" if isinstance(error, OSError) else "internal_error"
        detail = (
            f"The worker could not use its disk ({error.strerror})."
            if isinstance(error, OSError)
            else "The job hit a fault in Reward Audit."
        )
        problem = Problem(
            code=code,
            detail=f"{detail} The worker's log has the details.",
            status=500,
            title="Internal Server Error",
        )
        return Ended(problem, traceback.format_exc())
    return Ended()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
