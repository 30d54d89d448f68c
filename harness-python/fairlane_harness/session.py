"""What both roles share: hello, ticks, the window and stop."""

import itertools
import platform
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from time import monotonic_ns, sleep
from typing import Protocol

from fairlane_harness.audit import take_ranges
from fairlane_harness.drivers.base import Client, Driver
from fairlane_harness.histogram import Latencies, Window, WindowTally
from fairlane_harness.job import PROTOCOL
from fairlane_harness.runtime import gc_ns, start_thread, tune_collector
from fairlane_harness.wire import Message, Wire

_TICK_NS = 100_000_000
_TICKS_A_SECOND = 10
_DRAIN_CHECK_S = 0.002


class Loop(Protocol):
    """One instance. `connect` and `run` are called on its own thread, the rest on others."""

    tally: WindowTally

    def connect(self) -> Client: ...
    def run(self) -> None: ...
    def stop(self) -> None: ...
    def drained(self) -> bool: ...


class Role(Protocol):
    window: Window
    histograms: dict[str, Latencies]

    @property
    def loops(self) -> Sequence[Loop]: ...
    def handle(self, message: Message) -> None:
        """Must not block: its caller also watches for the end of input."""

    def counts(self) -> Message: ...
    def outcome(self) -> Message:
        """The fields of `done` that only this role has."""


class Session:
    def __init__(self, wire: Wire, role: Role, driver: Driver, pool_sha256: str, loaded_from: str) -> None:
        self._wire = wire
        self._role = role
        self._host = driver.host
        self._versions = {**driver.versions(), "python": platform.python_version()}
        self._pool_sha256 = pool_sha256
        self._loaded_from = loaded_from
        self._clients: list[Client] = []
        self._connected = threading.Barrier(len(role.loops), action=self._hello)
        self._reporting = threading.Lock()  # counts must leave in the order in which they were read
        self._began_ns = monotonic_ns()

    def start(self) -> None:
        for index, loop in enumerate(self._role.loops):
            start_thread(f"instance-{index}", partial(self._host, partial(self._run, loop)))

    def handle(self, message: Message) -> None:
        if message["type"] == "measure":
            self._role.window.start_ns = message["start_ns"]
            self._role.window.end_ns = message["end_ns"]
        elif message["type"] == "tally":
            self._wire.send("tallied", self._windows_so_far())
        elif message["type"] == "stop":
            if message.get("leave"):
                self._role.handle({"type": "leave"})
            for loop in self._role.loops:
                loop.stop()
            start_thread("fl-stop", partial(self._finish, message["deadline_ns"]))
        else:
            self._role.handle(message)

    def _run(self, loop: Loop) -> None:
        self._clients.append(loop.connect())
        self._connected.wait()
        loop.run()

    def _hello(self) -> None:
        hello = {
            "startup_ms": (monotonic_ns() - self._began_ns) / 1e6,
            "protocol": PROTOCOL,
            "versions": self._versions,
            "loaded_from": self._loaded_from,
            "effective": self._clients[0].effective(),
            "pool_sha256": self._pool_sha256,
        }
        tune_collector()
        self._wire.send("hello", {**hello, "at_ns": monotonic_ns()})
        start_thread("fl-ticker", self._tick)

    def _tick(self) -> None:
        due_ns = monotonic_ns()
        for number in itertools.count(1):
            now_ns = monotonic_ns()
            due_ns = max(due_ns + _TICK_NS, now_ns)
            sleep((due_ns - now_ns) / 1e9)
            tick = {}
            if number % _TICKS_A_SECOND == 0:
                tick["histograms"] = {
                    name: latencies.take_recent() for name, latencies in self._role.histograms.items()
                }
            with self._reporting:
                self._wire.send("tick", tick | self._counts())

    def _counts(self) -> Message:
        return {**self._role.counts(), "audit": take_ranges(), "at_ns": monotonic_ns(), "gc_ns": gc_ns()}

    def _finish(self, deadline_ns: int) -> None:
        loops = self._role.loops
        while not all(loop.drained() for loop in loops) and monotonic_ns() < deadline_ns:
            sleep(_DRAIN_CHECK_S)
        metrics: Counter[str] = Counter()
        for client in self._clients:
            metrics.update(client.metrics())
        done = {**self._windows_so_far(), "metrics": metrics}
        with self._reporting:
            self._wire.finish("done", {**done, **self._role.outcome(), **self._counts()})

    def _windows_so_far(self) -> Message:
        loops = self._role.loops
        return {
            "histograms": {name: latencies.of_window() for name, latencies in self._role.histograms.items()},
            "window": {
                "count": sum(loop.tally.count for loop in loops),
                "sequence_sum": sum(loop.tally.sequence_sum for loop in loops),
            },
            "windows": [asdict(loop.tally) for loop in loops],
        }
