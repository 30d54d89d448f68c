"""Sampling processes and the host from /proc, and pinning this process."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import psutil

from fairlane.common.errors import HostError
from fairlane.host.kernel import ROOT, allowed_cpus, cgroup_folders, read_table, read_text
from fairlane.host.procfs import (
    TICK_NS,
    CpuTimes,
    Holdings,
    HostSample,
    ProcessSample,
    Stat,
    ThreadSample,
    list_ids,
    process_clock_ns,
    read_file,
    read_name,
    read_stat,
    read_thread,
)
from fairlane.model.cpus import format_cpus

# A broker starts and ends threads all night; without a bound their last readings would pile up.
_ENDED_THREADS_KEPT = 512


class ProcessSampler:
    """Samples a process and its descendants.

    A thread that ended stays in later samples with its last reading. In a quick sample only a thread's
    name, run_ns and wait_ns are fresh.
    """

    def __init__(self, pid: int, root: Path = ROOT, *, has_quota: bool = False) -> None:
        """With `has_quota`, its own cgroup's CPU limit was asked for, and is counted apart."""
        require_thread_times(root)
        self._has_quota = has_quota
        self._pid = pid
        self._root = root
        self._proc = str(root / "proc")
        self._family = Family(pid, self._proc)
        self._live: dict[int, ThreadSample] = {}
        self._ended: dict[int, ThreadSample] = {}

    def sample(self, quick: bool = False) -> ProcessSample | None:
        """None once the process has ended."""
        members = self._family.refresh()
        if not members:
            return None
        folders = {
            tid: f"{self._proc}/{pid}/task/{tid}"
            for pid in members
            for tid in list_ids(f"{self._proc}/{pid}/task")
        }
        # The times come first and unparsed, so that together they are close to one instant.
        times = {tid: read_file(f"{folder}/schedstat") for tid, folder in folders.items()}
        cpu_ns = self._family.cpu_ns()
        at_ns = time.monotonic_ns()
        readings = (
            (tid, self._thread(tid, folders[tid], line, quick)) for tid, line in times.items() if line
        )
        self._remember({tid: thread for tid, thread in readings if thread})
        own, others = self._cgroups[: self._has_quota], self._cgroups[self._has_quota :]
        return ProcessSample(
            at_ns=at_ns,
            cpu_ns=cpu_ns,
            rss_bytes=sum(stat.rss_bytes for stat in members.values()),
            stopped=any(stat.stopped for stat in members.values()),
            threads=self._ended | self._live,
            throttled_ns=sum(_throttled_in(each) or 0 for each in others) if others else None,
            throttled_periods=sum(int(read_table(each / "cpu.stat").get("nr_throttled", 0)) for each in own),
        )

    def holdings(self) -> Holdings | None:
        try:
            connections = sum(
                len(psutil.Process(pid).net_connections("tcp")) for pid in self._family.refresh()
            )
        except psutil.Error:
            return None
        return (
            Holdings([each.name for each in self._live.values()], connections)
            if self.sample(quick=True)
            else None
        )

    def pin_threads(self, cpus_of: Callable[[str], frozenset[int]]) -> None:
        pinned: set[int] = set()
        # A thread that is not pinned yet may start another meanwhile.
        while self.sample(quick=True) and (threads := self._live.keys() - pinned):
            for tid in threads:
                with suppress(ProcessLookupError):
                    _pin(tid, cpus_of(self._live[tid].name))
            pinned |= threads
        # A thread that ends keeps its last reading, whose CPUs would pass for those of a later window.
        for known in (self._live, self._ended):
            known.update({tid: replace(thread, cpus=frozenset()) for tid, thread in known.items()})

    def _thread(self, tid: int, folder: str, schedstat: bytes, quick: bool) -> ThreadSample | None:
        run, wait, _ = schedstat.split()
        run_ns, wait_ns = int(run), int(wait)
        last = self._live.get(tid)
        if last is None or run_ns < last.run_ns:  # new, perhaps under an ended thread's id
            return read_thread(folder, run_ns, wait_ns)
        if not quick and (thread := read_thread(folder, run_ns, wait_ns)):
            return thread
        if run_ns == last.run_ns and wait_ns == last.wait_ns:
            return last
        # Threads name themselves some time after they start, so one that has run may have a new name.
        return replace(last, name=read_name(folder) or last.name, run_ns=run_ns, wait_ns=wait_ns)

    def _remember(self, live: dict[int, ThreadSample]) -> None:
        if ended := self._live.keys() - live.keys():
            self._ended.update((tid, self._live[tid]) for tid in ended)
            self._ended = dict(list(self._ended.items())[-_ENDED_THREADS_KEPT:])
        self._live = live

    @cached_property
    def _cgroups(self) -> list[Path]:
        """Its own comes first."""
        folders = cgroup_folders("cpu", self._pid, self._root)
        return [folder for folder in folders if _throttled_in(folder) is not None]


def _throttled_in(cgroup: Path) -> int | None:
    stat = read_table(cgroup / "cpu.stat")
    if "throttled_usec" in stat:
        return int(stat["throttled_usec"]) * 1000
    return int(stat["throttled_time"]) if "throttled_time" in stat else None


def require_thread_times(root: Path = ROOT) -> None:
    if not (root / "proc/self/schedstat").exists():
        raise HostError(
            "This host has no /proc/self/schedstat, from which fairlane reads each thread's CPU time. "
            "Use a Linux kernel with CONFIG_SCHED_INFO, which the usual distributions have."
        )


def sample_host(root: Path = ROOT) -> HostSample:
    lines = (read_text(root / "proc/stat") or "").splitlines()
    at_ns = time.monotonic_ns()
    cpus, exact_ns = {}, _exact_tasks_ns(root)
    for name, *ticks in (line.split() for line in lines if line.startswith("cpu") and line[3].isdecimal()):
        user, nice, system, idle, iowait, irq, softirq, steal = (int(count) * TICK_NS for count in ticks[:8])
        cpu = int(name[3:])
        cpus[cpu] = CpuTimes(idle + iowait, irq + softirq, steal, exact_ns.get(cpu, user + nice + system))
    paging = read_table(root / "proc/vmstat")
    return HostSample(at_ns, cpus, int(paging.get("pswpin", 0)) + int(paging.get("pswpout", 0)))


def _exact_tasks_ns(root: Path) -> dict[int, int]:
    """If offered. /proc/stat samples at the kernel's tick, and a paced client can be in step with that."""
    folder = root / "sys/fs/cgroup/cpuacct"
    if not (folder / "release_agent").exists():  # only the host's root cgroup has one
        return {}
    return dict(enumerate(map(int, (read_text(folder / "cpuacct.usage_percpu") or "").split())))


def pin_self(cpus: Iterable[int]) -> None:
    """Pins every thread of this process, those that libraries started included."""
    wanted = frozenset(cpus)
    pinned: set[int] = set()
    # A thread that is not pinned yet may start another meanwhile.
    while threads := set(list_ids("/proc/self/task")) - pinned:
        for tid in threads:
            with suppress(ProcessLookupError):
                _pin(tid, wanted)
        pinned |= threads


@contextmanager
def pinned_thread(cpus: Iterable[int]) -> Iterator[None]:
    """Pins the calling thread for a while. A program that it starts is then pinned from birth."""
    before = frozenset(os.sched_getaffinity(0))
    _pin(0, frozenset(cpus))
    try:
        yield
    finally:
        _pin(0, before)


def _pin(tid: int, cpus: frozenset[int]) -> None:
    allowed = allowed_cpus()
    try:
        os.sched_setaffinity(tid, cpus)
    except ProcessLookupError:
        raise
    except OSError as error:
        raise HostError(
            f"Cannot pin to CPUs {format_cpus(cpus)} ({error.strerror}). "
            f"This host allows {format_cpus(allowed)}; choose among those, or write cpus: auto."
        ) from error


class Family:
    def __init__(self, pid: int, proc: str) -> None:
        self._pid = pid
        self._proc = proc
        founder = read_stat(f"{proc}/{pid}")
        self._members: dict[int, Stat] = {pid: founder} if founder else {}
        self._seen: set[int] = set()
        self._used_ns: dict[int, int] = {}
        self._orphans_ns = 0
        self._total_ns = 0

    def refresh(self) -> dict[int, Stat]:
        """Every member by its id; none once the first has ended."""
        self._update()
        if self._pid not in self._members or self._members[self._pid].ended:
            self._members = {}
        else:
            self._adopt()
        return self._members

    def cpu_ns(self) -> int:
        """Of the members as last refreshed, and of all that they have waited for."""
        for pid, stat in self._members.items():
            if (own_ns := process_clock_ns(pid)) is not None:
                self._used_ns[pid] = own_ns + stat.reaped_ticks * TICK_NS
        # A child's time is rounded down to ticks as it moves to its parent. The total must not fall.
        self._total_ns = max(self._total_ns, self._orphans_ns + sum(self._used_ns.values()))
        return self._total_ns

    def _update(self) -> None:
        before, self._members = self._members, {}
        for pid, last in before.items():
            stat = read_stat(f"{self._proc}/{pid}")
            if stat and stat.started == last.started:
                self._members[pid] = stat
            else:
                used_ns = self._used_ns.pop(pid, 0)
                if last.parent not in before:  # no member will inherit its time
                    self._orphans_ns += used_ns

    def _adopt(self) -> None:
        """Reads only processes that are new since the last look, so a busy host costs little."""
        present = set(list_ids(self._proc))
        new = {pid: stat for pid in present - self._seen if (stat := read_stat(f"{self._proc}/{pid}"))}
        self._seen = present
        while children := [pid for pid, stat in new.items() if stat.parent in self._members]:
            self._members.update((pid, new.pop(pid)) for pid in children)
