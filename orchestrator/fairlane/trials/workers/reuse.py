"""Workers that serve several trials of a round, so that a JIT need not start from nothing for each."""

import select
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from fairlane.common.clock import wait_until
from fairlane.common.sizes import GIB
from fairlane.host.facts import available_memory
from fairlane.model.trial import ThreadRole
from fairlane.protocol.messages import Idle, Reset, decode, encode
from fairlane.runtimes.base import WorkerHandle
from fairlane.trials.scheduler import QUIET_CORES

_RESET_S = 10.0
_SETTLING_S = 2.0
_LOOK_S = 0.1
_LEAST_ROOM = 1.5 * GIB  # for a new worker, whose queue alone can hold 1 GiB
_MEMORY_MARGIN = 1.5


@dataclass(frozen=True)
class Lease:
    """What the plan says of one trial's workers."""

    scenario: str
    needs_fresh: bool  # the study asks for a figure that only a new process gives


@dataclass(frozen=True)
class Terms:
    scenario: str
    program: str  # equal for workers that are started alike
    shape: str  # equal for trials that run the same code in the library
    takes: Literal["none", "alike", "any"]  # which used processes, by the shapes that they have run
    role_of: Callable[[str], ThreadRole]


@dataclass
class WorkerProcess:
    handle: WorkerHandle
    log: Path
    program: str = ""
    scenarios: list[str] = field(default_factory=list)
    shapes: set[str] = field(default_factory=set)
    threads: Counter[str] | None = None  # when it was first idle, less the JIT's and the collector's
    rss_bytes: int = 0


class IdleWorkers:
    def __init__(self) -> None:
        self._idle: list[WorkerProcess] = []  # the longest idle first
        self._round = 0

    def begin_round(self, number: int) -> None:
        """Each round has its own processes, so that one JVM's luck stays inside the interval."""
        if number != self._round:
            self.clear()
        self._round = number

    def clear(self) -> None:
        while self._idle:
            self._idle.pop().handle.kill()

    def take(self, terms: Terms, log: Path) -> WorkerProcess | None:
        for process in reversed(self._idle) if terms.takes != "none" else ():
            is_alike = terms.takes == "any" or process.shapes == {terms.shape}
            if process.program == terms.program and is_alike and process.handle.ending() is None:
                self._idle.remove(process)
                with suppress(OSError):
                    log.write_text(f"This trial's worker goes on logging to {process.log.name}.\n")
                return process
        return None

    def keep(self, process: WorkerProcess, terms: Terms) -> bool:
        """False if anything of its job is left, by its own word or by /proc. Its owner then ends it."""
        if not _has_reset(process.handle) or not wait_until(
            lambda: _is_clean(process, terms), _SETTLING_S, 0
        ):
            return False
        process.program = terms.program
        process.scenarios.append(terms.scenario)
        process.shapes.add(terms.shape)
        self._idle.append(process)
        return True

    def make_room(self, reserved: int) -> None:
        """For another worker, beside the bytes that are `reserved`."""
        largest = max((each.rss_bytes for each in self._idle), default=0)
        self.has_room(reserved + max(_LEAST_ROOM, _MEMORY_MARGIN * largest))

    def has_room(self, needed: float) -> bool:
        """Idle workers go first."""
        while self._idle and available_memory() < needed:
            self._idle.pop(0).handle.kill()
        return available_memory() >= needed


def _has_reset(handle: WorkerHandle) -> bool:
    heard, deadline = b"", time.monotonic() + _RESET_S
    with suppress(OSError, ValidationError):
        handle.write(encode(Reset()))
        while select.select([handle], [], [], max(0, deadline - time.monotonic()))[0]:
            if (more := handle.read()) is None:
                break
            if (heard := heard + more).endswith(b"\n"):
                return isinstance(decode(heard), Idle)
    return False


def _is_clean(process: WorkerProcess, terms: Terms) -> bool:
    """No connection, no thread of the library or beyond those of its first rest, and no work."""
    before = process.handle.sample(quick=True)
    time.sleep(_LOOK_S)
    after, held = process.handle.sample(quick=True), process.handle.holdings()
    if not (before and after and held):
        return False
    threads = Counter(name for name in held.threads if terms.role_of(name) not in ("jit", "gc"))
    has_leaked = any(terms.role_of(name) == "network" for name in threads) or threads - (
        process.threads or threads
    )
    if (
        held.connections
        or has_leaked
        or after.cpu_ns - before.cpu_ns > QUIET_CORES * (after.at_ns - before.at_ns)
    ):
        return False
    process.threads, process.rss_bytes = process.threads or threads, after.rss_bytes
    return True
