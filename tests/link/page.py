"""Speaks to `leo station` as its page does."""

import ctypes
import itertools
import json
import os
from pathlib import Path

from websockets.sync.client import connect

from network import GIVE_UP_AFTER_S, LEO, until


def serve(machine, *options):
    """Starts a station, and returns the address of its socket."""
    address = machine.start(LEO, "station", *options).wait_for("http")
    return address.replace("http", "ws").replace("/?", "/socket?")


class Tab:
    def __init__(self, machine, address):
        self.ids, self.clock_ms = itertools.count(), 0
        # A socket stays in the namespace in which it was made.
        with Path("/proc/thread-self/ns/net").open() as own:
            with Path(f"/proc/{machine.holder.pid}/ns/net").open() as theirs:
                enter(theirs)
            try:
                self.socket = connect(
                    address, legacy=True, proxy=None, max_size=None, ping_interval=None
                )
            finally:
                enter(own)

    def call(self, call, robot=""):
        request = {
            "id": next(self.ids),
            "robot": robot,
            "clock_ms": self.clock_ms,
            "call": call,
        }
        self.socket.send(json.dumps(request))
        return json.loads(self.socket.recv(GIVE_UP_AFTER_S))

    def robots(self):
        fleet = self.call("fleet")["value"]
        self.clock_ms = fleet["clock_ms"]
        return {robot["id"]: robot for robot in fleet["robots"]}

    def wait_for(self, name, condition, what):
        def found():
            robot = self.robots().get(name)
            return robot if robot and robot["status"] and condition(robot) else None

        return until(found, what)


def enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
