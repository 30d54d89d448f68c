"""Readings of the kernel's counters. Each is cumulative: usage is the difference of two."""

from dataclasses import dataclass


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
    """A program and its descendants. A quick sample holds only each thread's name, run_ns and wait_ns."""

    at_ns: int  # CLOCK_MONOTONIC
    cpu_ns: int  # threads that ended included
    rss_bytes: int
    stopped: bool  # by SIGSTOP or a debugger
    threads: dict[int, ThreadSample]
    throttled_ns: int | None = None  # by its cgroup's CPU limit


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
