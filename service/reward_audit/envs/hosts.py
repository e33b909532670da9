"""Where an environment is made and stepped: in this process, or in an interpreter of its own."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from reward_audit.config import HostSettings
from reward_audit.core.errors import InputError
from reward_audit.envs import host
from reward_audit.envs.host import wire
from reward_audit.envs.host.calls import Host
from reward_audit.envs.physics import quietly

# It loads the folder `host` as a package, without ours above it or the working folder on the path.
BOOT = """import sys
sys.path[:] = filter(None, sys.path)
from importlib import import_module, util
spec = util.spec_from_file_location("reward_audit_host", sys.argv[1])
sys.modules[spec.name] = util.module_from_spec(spec)
import_module(spec.name + ".serving").serve(*sys.argv[2:])"""
# Its input ends when this process does, however that happens. It then kills its process group.
GUARD = "trap '' USR1; read _; kill -s KILL 0"
POLL_SECONDS = 0.25
LAST_WORDS, MOST_OUTPUT = 2000, 2**20  # In bytes.
MAKING = "open", "grow"


class Fault(Exception):
    """What an environment did, such as "raised ...". `lane` is the one that did it, if known."""

    def __init__(
        self, what: str, details: str = "", lane: int | None = None, lacks_module: bool = False
    ) -> None:
        super().__init__(what)
        self.details, self.lane = details, lane
        self.advice = (
            "Install that module, or give `python=`, the interpreter that has it."
            if lacks_module
            else "Fix the environment."
        )


class Connection(Protocol):
    """One `Host`. Each `send` is followed by a `receive`, so that several can work at once."""

    busy: bool = False  # An answer is still to come.

    def send(self, call: str, *arguments: Any) -> None: ...

    def receive(self) -> Any: ...

    def close(self) -> None: ...


class InProcess(Connection):
    def __init__(self, make: Callable[[], Any]) -> None:
        self._host = Host(make)

    def send(self, call: str, *arguments: Any) -> None:
        self._call = call, arguments

    def receive(self) -> Any:
        try:
            with quietly():
                return self._host.answer(*self._call)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise _error(self._host.fault(error) | {"traceback": ""}) from error

    def close(self) -> None:
        # This may follow its fault, which must not be hidden by another.
        with suppress(Exception), quietly():
            self._host.close()


class Subprocess(Connection):
    """`entry` made by `python`, with `path` first on its `sys.path`."""

    def __init__(
        self, entry: str, python: str, path: Sequence[str], settings: HostSettings
    ) -> None:
        self._settings = settings
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(POLL_SECONDS)
        # In a group of their own, they are spared a Ctrl-C, and all that they start ends with them.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", GUARD], stdin=subprocess.PIPE, process_group=0
        )
        command = [python, "-u", "-c", BOOT, str(Path(host.__file__)), str(theirs.fileno()), entry]
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [*command, *path],
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=self._output,
                    pass_fds=[theirs.fileno()],
                    process_group=self._guard.pid,
                )
            except OSError as error:
                self._release()
                raise InputError(
                    "invalid_environment",
                    f"The interpreter {python} cannot be run: {error.strerror}.",
                ) from error

    def send(self, call: str, *arguments: Any) -> None:
        settings, left = self._settings, memoryview(wire.encode([call, arguments]))
        self._limit = settings.make_seconds if call in MAKING else settings.step_seconds
        self.busy = True
        while left:
            left = left[self._patiently(self._channel.send, left) :]

    def receive(self) -> Any:
        reply = wire.decode(lambda into: self._patiently(self._channel.recv_into, into))
        self.busy = False
        if os.fstat(self._output.fileno()).st_size > MOST_OUTPUT:
            self._output.truncate(0)
        if "fault" in reply:
            raise _error(reply["fault"])
        return reply["value"]

    def close(self) -> None:
        """An idle environment is given a moment to close itself."""
        if self._output.closed:
            return
        try:
            if not self.busy:
                self._channel.settimeout(self._settings.close_seconds)
                with suppress(OSError, EOFError):
                    self._channel.sendall(wire.encode(["close", []]))
                    wire.decode(self._channel.recv_into)
        finally:
            self._release()
            self._process.kill()  # In case it has left the group.
            self._process.wait()

    def _release(self) -> None:
        os.killpg(self._guard.pid, signal.SIGKILL)
        self._guard.communicate()
        self._channel.close()
        self._output.close()

    def _patiently(self, transfer: Callable[[memoryview], int], data: memoryview) -> int:
        """Polls are counted, not timed, so that a machine that slept does not see a hang."""
        for _ in range(max(1, round(self._limit / POLL_SECONDS))):
            try:
                if count := transfer(data):
                    return count
            except TimeoutError:
                # A process that it forked may hold the socket open after it has died.
                if self._process.poll() is None:
                    continue
            except OSError:
                pass
            raise Fault(self._death(), self._last_words())
        os.killpg(self._guard.pid, signal.SIGUSR1)  # It then prints where it is.
        time.sleep(POLL_SECONDS)
        raise Fault(f"gave no answer for {self._limit:g} seconds", self._last_words())

    def _death(self) -> str:
        try:
            code = self._process.wait(self._settings.close_seconds)
        except subprocess.TimeoutExpired:
            return "closed its connection"
        if code < 0:
            return f"died of signal {-code} ({signal.strsignal(-code)})"
        return f"ended its process with exit code {code}"

    def _last_words(self) -> str:
        if self._output.closed:
            return ""
        size = os.fstat(self._output.fileno()).st_size
        said = os.pread(self._output.fileno(), MOST_OUTPUT, max(0, size - MOST_OUTPUT))
        text = said.decode(errors="replace").partition("\nExtension modules:")[0].rstrip()
        return text and f"Its last output:\n{text[-LAST_WORDS:]}"


def _error(fault: dict[str, Any]) -> Exception:
    if "refusal" in fault:
        return InputError("invalid_environment", fault["refusal"])
    trace = fault["traceback"] and f"Its traceback:\n{fault['traceback']}"
    what = f"raised {fault['summary']}{fault['place']}"
    return Fault(what, trace, fault["lane"], fault["lacks_module"])
