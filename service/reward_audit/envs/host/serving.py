"""The main loop of an environment's own process."""

from __future__ import annotations

import faulthandler
import signal
import socket
import sys
from functools import reduce
from importlib import import_module
from typing import Any

from . import wire
from .calls import Host


class Entry:
    """`module:function`, or `module:Env-v0` for an id that the module registers."""

    def __init__(self, entry: str) -> None:
        self._module, _, self._name = entry.partition(":")
        self.description: Any = {}

    def __call__(self) -> Any:
        module, path = import_module(self._module), self._name.split(".")
        if all(part.isidentifier() for part in path):
            make: Any = reduce(getattr, path, module)
            self.description = getattr(make, "description", {})
            env = make()
        else:
            env = import_module("gymnasium").make(self._name, disable_env_checker=True)
        if "mujoco" in sys.modules:  # Or it writes MUJOCO_LOG.TXT in the working folder.
            sys.modules["mujoco"].set_mju_user_warning(print)
        return env


def serve(descriptor: str, entry: str, *path: str) -> None:
    """Answer calls on a socket, which nothing that the environment prints can reach."""
    del sys.argv[1:]  # Isaac Lab's launcher parses them.
    sys.path[:0] = path
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1, all_threads=False)
    channel, host, call = socket.socket(fileno=int(descriptor)), Host(Entry(entry)), None
    channel.set_inheritable(False)
    while call != "close":
        call, arguments = wire.decode(channel.recv_into)
        try:
            reply = wire.encode({"value": host.answer(call, arguments)})
        except (Exception, SystemExit) as error:
            reply = wire.encode({"fault": host.fault(error)})
        channel.sendall(reply)
