"""The files of one process or thread. They are read thousands of times a second, so with bare calls."""

import os
import re
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from fairlane.model.cpus import parse_cpus

TICK_NS = 1_000_000_000 // os.sysconf("SC_CLK_TCK")
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_STATUS = re.compile(
    rb"\nCpus_allowed_list:\t(\S+).*\nvoluntary_ctxt_switches:\t(\d+)\nnonvoluntary_ctxt_switches:\t(\d+)",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class ThreadSample:
    name: str
    run_ns: int
    wait_ns: int
    user_ticks: int = 0
    system_ticks: int = 0
    voluntary_switches: int = 0
    involuntary_switches: int = 0
    cpus: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class ProcessSample:
    """A program and its descendants. Its counters are cumulative, so usage is the difference of two.

    A quick sample holds only each thread's name, run_ns and wait_ns.
    """

    at_ns: int  # CLOCK_MONOTONIC
    cpu_ns: int  # threads that ended included
    rss_bytes: int
    stopped: bool  # by SIGSTOP or a debugger
    threads: dict[int, ThreadSample]
    throttled_ns: int | None = None  # by a CPU limit that the study did not ask for
    throttled_periods: int = 0  # by its pod's
    parts: tuple["ProcessSample", ...] = ()  # where it stands for several pods

    @property
    def pods(self) -> tuple["ProcessSample", ...]:
        return self.parts or (self,)


@dataclass(frozen=True, slots=True)
class CpuTimes:
    idle_ns: int  # waiting for I/O included
    softirq_ns: int  # hard interrupts included
    steal_ns: int
    tasks_ns: int = 0  # user and system time; on most hosts only sampled at the scheduler's tick


@dataclass(frozen=True, slots=True)
class HostSample:
    at_ns: int
    cpus: dict[int, CpuTimes]
    swapped_pages: int  # in and out


class Holdings(NamedTuple):
    threads: list[str]  # by name
    connections: int  # over TCP


class Stat(NamedTuple):
    name: str
    state: bytes
    parent: int
    user_ticks: int
    system_ticks: int
    reaped_ticks: int  # of the children that it waited for
    started: int  # tells it from a later process with the same id
    rss_bytes: int

    @property
    def ended(self) -> bool:
        return self.state in (b"Z", b"X")

    @property
    def stopped(self) -> bool:
        return self.state in (b"T", b"t")


def read_file(path: str) -> bytes:
    """Empty once its process or thread is gone. No file stays open, however many threads there are."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 16384)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def list_ids(folder: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdecimal()]  # noqa: PTH208
    except (FileNotFoundError, ProcessLookupError):
        return []


def read_stat(folder: str) -> Stat | None:
    # A name may hold spaces and brackets, so the fields start after the last one.
    head, bracket, tail = read_file(f"{folder}/stat").rpartition(b")")
    if not bracket:
        return None
    fields = tail.split(None, 22)
    return Stat(
        head.partition(b"(")[2].decode(errors="replace"),
        fields[0],
        int(fields[1]),
        int(fields[11]),
        int(fields[12]),
        int(fields[13]) + int(fields[14]),
        int(fields[19]),
        int(fields[21]) * _PAGE_BYTES,
    )


def read_name(folder: str) -> str | None:
    name = read_file(f"{folder}/comm")
    return name[:-1].decode(errors="replace") if name else None


def read_thread(folder: str, run_ns: int, wait_ns: int) -> ThreadSample | None:
    stat, status = read_stat(folder), _STATUS.search(read_file(f"{folder}/status"))
    if stat is None or status is None:
        return None
    cpus, voluntary, involuntary = status.groups()
    ticks = stat.user_ticks, stat.system_ticks
    return ThreadSample(stat.name, run_ns, wait_ns, *ticks, int(voluntary), int(involuntary), _cpus(cpus))


def process_clock_ns(pid: int) -> int | None:
    """The CPU time of all its threads, ended ones too. The clock's id is clock_getcpuclockid's."""
    try:
        return time.clock_gettime_ns(~pid << 3 | 2)
    except OSError:
        return None


@lru_cache(maxsize=64)
def _cpus(text: bytes) -> frozenset[int]:
    return parse_cpus(text.decode())
