"""CPU and memory over a window, from samples at its edges. A window of passes has many pairs of edges."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Self, cast

from fairlane.common.clock import SECOND
from fairlane.host.procfs import HostSample, ProcessSample, ThreadSample
from fairlane.model.cpus import CpuLayout
from fairlane.model.trial import ENDED_THREADS, CpuSetUsage, ProcessName, ThreadRole, ThreadUsage
from fairlane.trials.workers.thread_history import JitUse, ThreadHistory

_COUNTERS = ("run_ns", "wait_ns", "user_ticks", "system_ticks", "voluntary_switches", "involuntary_switches")
_OF_POD = ("cpu_ns", "throttled_periods")
_CPU_STATES = ("idle_ns", "softirq_ns", "steal_ns", "tasks_ns")
_NOT_YET_STARTED = ThreadSample("", 0, 0)
# The kernel updates a running thread's time only at its scheduler's tick, so the sum can trail the total.
_TICK_LAG_SHARE = 0.005
_TICK_LAG_NS = 30_000_000  # at most, over the two samples of a span
_SHORTEST_TIMED_NS = 100_000_000
# /proc/stat counts in hundredths of a second, so over less than this only our own processes can be seen.
_SHORTEST_HOST_NS = 200_000_000


def is_broker(name: str) -> bool:
    """A process is named producer, consumer, broker, or as one of several: "broker 2"."""
    return name.startswith("broker")


def timed_if_long(timed_ns: int) -> int | None:
    """In a shorter window, most of what samples around it show is background work."""
    return timed_ns if timed_ns >= _SHORTEST_TIMED_NS else None


@dataclass(frozen=True)
class Snapshot:
    began_ns: int
    processes: Mapping[str, ProcessSample]
    host: HostSample
    orchestrator_cpu_ns: int
    orchestrator_rss_bytes: int
    relay_cpu_ns: int = 0
    compiled_bytes: Mapping[str, int] = field(default_factory=dict)  # by worker


@dataclass
class ProcessUsage:
    wall_ns: int = 0  # over which its CPU time is spread
    timed_ns: int = 0  # in which the messages that it was spent on were counted
    cpu_ns: int = 0
    rss_bytes: int = 0  # at the edges
    peak_rss_bytes: int = 0  # between them too
    throttled_ns: int | None = None
    was_stopped: bool = False
    compiled_bytes: int = 0
    threads: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    pods: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def cores(self) -> float:
        return self.cpu_ns / self.wall_ns

    def add(self, before: ProcessSample, after: ProcessSample, history: ThreadHistory) -> None:
        self.cpu_ns += after.cpu_ns - before.cpu_ns
        self.rss_bytes = max(self.rss_bytes, before.rss_bytes, after.rss_bytes)
        self.peak_rss_bytes = max(self.peak_rss_bytes, history.peak_rss_since(before.at_ns))
        self.was_stopped |= any(at_ns >= before.at_ns for at_ns in history.stopped_at_ns)
        if before.throttled_ns is not None and after.throttled_ns is not None:
            self.throttled_ns = (self.throttled_ns or 0) + after.throttled_ns - before.throttled_ns
        for index, (start, end) in enumerate(zip(before.pods, after.pods, strict=True)):
            self.pods[index].update({name: getattr(end, name) - getattr(start, name) for name in _OF_POD})
        for thread_id, last in history.threads.items():
            if thread_id in before.threads or history.last_seen_ns[thread_id] > before.at_ns:
                first = before.threads.get(thread_id, _NOT_YET_STARTED)
                # The last reading of a thread that ended may be a quick one, which has fewer counters.
                self.threads[thread_id] += {
                    name: max(0, getattr(last, name) - getattr(first, name)) for name in _COUNTERS
                }

    def include(self, other: "ProcessUsage") -> None:
        self.wall_ns += other.wall_ns
        self.timed_ns += other.timed_ns
        self.cpu_ns += other.cpu_ns
        self.compiled_bytes += other.compiled_bytes
        self.rss_bytes = max(self.rss_bytes, other.rss_bytes)
        self.peak_rss_bytes = max(self.peak_rss_bytes, other.peak_rss_bytes)
        self.was_stopped |= other.was_stopped
        if other.throttled_ns is not None:
            self.throttled_ns = (self.throttled_ns or 0) + other.throttled_ns
        for index, spent in other.pods.items():
            self.pods[index].update(spent)
        for thread_id, spent in other.threads.items():
            self.threads[thread_id] += spent


class Usage:
    def __init__(self, histories: Mapping[str, ThreadHistory], layout: CpuLayout) -> None:
        self._histories = histories
        self._layout = layout
        self.processes = {name: ProcessUsage() for name in histories}
        self.swapped_pages = 0
        self.host_ns = 0
        self._longest_possible_ns = 0
        self.orchestrator_cpu_ns = 0
        self.orchestrator_rss_bytes = 0
        self.relay_cpu_ns = 0
        self._cpu_times: defaultdict[int, Counter[str]] = defaultdict(Counter)

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        total = cls(parts[0]._histories, parts[0]._layout)
        for part in parts:
            for name, usage in part.processes.items():
                total.processes[name].include(usage)
            for cpu, times in part._cpu_times.items():
                total._cpu_times[cpu].update(times)
            total.swapped_pages += part.swapped_pages
            total.host_ns += part.host_ns
            total._longest_possible_ns += part._longest_possible_ns
            total.orchestrator_cpu_ns += part.orchestrator_cpu_ns
            total.relay_cpu_ns += part.relay_cpu_ns
            total.orchestrator_rss_bytes = max(total.orchestrator_rss_bytes, part.orchestrator_rss_bytes)
        return total

    def add(self, before: Snapshot, after: Snapshot, timed_ns: int | None = None) -> None:
        """`timed_ns` is the span's length where everything idles between it and its samples."""
        for name, usage in self.processes.items():
            first, last = before.processes[name], after.processes[name]
            sampled_ns = last.at_ns - first.at_ns
            usage.add(first, last, self._histories[name])
            usage.compiled_bytes += after.compiled_bytes.get(name, 0) - before.compiled_bytes.get(name, 0)
            usage.timed_ns += timed_ns or sampled_ns
            usage.wall_ns += timed_if_long(timed_ns or 0) or sampled_ns
        self._spread_work_outside_the_window()
        self._longest_possible_ns += after.host.at_ns - before.began_ns + _TICK_LAG_NS
        self.host_ns += after.host.at_ns - before.host.at_ns
        self.swapped_pages += after.host.swapped_pages - before.host.swapped_pages
        self.orchestrator_cpu_ns += after.orchestrator_cpu_ns - before.orchestrator_cpu_ns
        self.relay_cpu_ns += after.relay_cpu_ns - before.relay_cpu_ns
        self.orchestrator_rss_bytes = max(self.orchestrator_rss_bytes, after.orchestrator_rss_bytes)
        for cpu in before.host.cpus.keys() & after.host.cpus.keys():
            for state in _CPU_STATES:
                spent_ns = getattr(after.host.cpus[cpu], state) - getattr(before.host.cpus[cpu], state)
                self._cpu_times[cpu][state] += spent_ns

    def _spread_work_outside_the_window(self) -> None:
        """Samples lie just outside the window, so CPU time that cannot fit in it took a longer span."""
        for cpus, members in self._by_cpu_set().items():
            needed_ns = ceil(sum(usage.cpu_ns for usage in members) / len(cpus))
            for usage in members:
                of_threads = (spent["run_ns"] for spent in usage.threads.values())
                usage.wall_ns = max(usage.wall_ns, needed_ns, *of_threads)

    def used_and_available(self) -> dict[frozenset[int], tuple[int, int]]:
        """For each set of CPUs, the time that its processes used, and the most that they can have."""
        return {
            cpus: (sum(usage.cpu_ns for usage in members), len(cpus) * self._longest_possible_ns)
            for cpus, members in self._by_cpu_set().items()
        }

    def _by_cpu_set(self) -> dict[frozenset[int], list[ProcessUsage]]:
        layout = self._layout
        split = {"producer": layout.producer, "consumer": layout.consumer} if len(self.workers) > 1 else {}
        members = defaultdict(list)
        for name, usage in self.processes.items():
            members[layout.broker if is_broker(name) else split.get(name, layout.client)].append(usage)
        return members

    @property
    def workers(self) -> list[ProcessUsage]:
        return [usage for name, usage in self.processes.items() if not is_broker(name)]

    @property
    def nodes(self) -> list[ProcessUsage]:
        return [usage for name, usage in self.processes.items() if is_broker(name)]

    def threads(self) -> tuple[ThreadUsage, ...]:
        rows = []
        for name, usage in self.processes.items():
            history = self._histories[name]
            busiest_first = sorted(usage.threads.items(), key=lambda item: -item[1]["run_ns"])
            for thread_id, spent in busiest_first:
                thread = history.threads[thread_id].name
                if spent["run_ns"]:
                    rows.append(_row(name, thread, history.role_of(thread), spent, usage.wall_ns))
            unseen_ns = usage.cpu_ns - sum(spent["run_ns"] for spent in usage.threads.values())
            if unseen_ns > _TICK_LAG_SHARE * usage.wall_ns:
                rows.append(_row(name, ENDED_THREADS, "other", Counter(run_ns=unseen_ns), usage.wall_ns))
        return tuple(rows)

    def jit_use(self) -> dict[str, JitUse]:
        rows = [row for row in self.threads() if row.role == "jit"]
        return {
            name: JitUse(
                sum(row.cores for row in rows if row.owner == name),
                sum(row.wait_s for row in rows if row.owner == name) * SECOND / usage.wall_ns,
            )
            for name, usage in self.processes.items()
        }

    def cpu_sets(self) -> dict[str, CpuSetUsage]:
        layout = self._layout
        residents = [
            (layout.broker, sum(usage.cpu_ns for usage in self.nodes) + self.relay_cpu_ns),
            (layout.client, sum(usage.cpu_ns for usage in self.workers)),
            (layout.orchestrator, self.orchestrator_cpu_ns),
        ]
        sets = {"client": (layout.client, self.workers), "broker": (layout.broker, self.nodes)}
        return {
            name: self._cpu_set(cpus, sum(used for home, used in residents if home <= cpus), members)
            for name, (cpus, members) in sets.items()
            if members
        }

    def _cpu_set(self, cpus: frozenset[int], ours_ns: int, members: list[ProcessUsage]) -> CpuSetUsage:
        capacity_ns = self.host_ns * len(cpus)
        idle, softirq, steal, tasks = (
            sum(self._cpu_times[cpu][name] for cpu in cpus) / capacity_ns for name in _CPU_STATES
        )
        if self.host_ns < _SHORTEST_HOST_NS:
            idle = 1 - sum(usage.cpu_ns for usage in members) / capacity_ns
            softirq = steal = tasks = 0.0
        throttled = [usage.throttled_ns for usage in members if usage.throttled_ns is not None]
        ours = ours_ns / capacity_ns
        # Waking from idle takes time that is nobody's, and ticks are coarse: both must see foreign work.
        foreign = max(0.0, min(tasks, 1 - idle - softirq - steal) - ours)
        # Run times are exact. Some kernels count idle time by ticks, which a paced load can keep step with.
        busy = min(max(1 - idle, ours), ours + foreign + softirq + steal)
        return CpuSetUsage(
            busy=min(1.0, busy),
            softirq=softirq,
            steal=steal,
            foreign=foreign,
            cpus=len(cpus),
            throttled_s=sum(throttled) / SECOND if throttled else None,
        )


def _row(owner: str, thread: str, role: ThreadRole, spent: Counter[str], wall_ns: int) -> ThreadUsage:
    # schedstat is exact, but only stat's coarse ticks tell user from system time.
    ticks = spent["user_ticks"] + spent["system_ticks"]
    system_ns = round(spent["run_ns"] * spent["system_ticks"] / ticks) if ticks else 0
    process, _, node = owner.partition(" ")
    return ThreadUsage(
        process=cast(ProcessName, process),
        node=int(node) if node else None,
        thread=thread,
        role=role,
        user_s=(spent["run_ns"] - system_ns) / SECOND,
        system_s=system_ns / SECOND,
        cores=spent["run_ns"] / wall_ns,
        wait_s=spent["wait_ns"] / SECOND,
        voluntary_switches=spent["voluntary_switches"],
        involuntary_switches=spent["involuntary_switches"],
    )
