"""What one trial leaves on record."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from fairlane.model.base import Frozen
from fairlane.model.study import Entry
from fairlane.model.workload import FaultEvent, Role, Workload

Status = Literal["ok", "failed", "invalid", "skipped"]
Purpose = Literal["measure", "preflight", "ceiling", "capacity"]
ProcessName = Literal["producer", "consumer", "broker"]
ThreadRole = Literal["application", "network", "gc", "jit", "other"]

# The points of every stored latency distribution.
PERCENTILES = (0.0, 25.0, 50.0, 75.0, 90.0, 95.0, 99.0, 99.5, 99.9, 99.95, 99.99, 100.0)
# The row that holds the CPU time of threads that ended before they could be read.
ENDED_THREADS = "(ended threads)"


FLAGS: dict[str, str] = {
    "cold": "A JIT compiler of the client or the broker was still at work, so the figure may be too poor.",
    "drifting": "The rate rose or fell by over a fifth in the course of the window.",
    "short-window": "The window was under 2 s or held under 1,000 messages, too little to rely on.",
    "rate-not-reached": "The producer or the consumer fell behind the asked rate by over 1%.",
    "evicted": "A consumer was put out of its group, as when a poll's work outlasts max.poll.interval.ms.",
    "out-of-memory": "A pod passed its memory limit, which ended the trial.",
    "busy-when-idle": "A timer or a loop of the client ran while it was idle, so it could not take turns.",
    "not-converged": "The capacity search did not narrow the highest rate down to 5%.",
    "harness-bound": "The rate was over a fifth of what the harness reaches with a client that does nothing.",
    "noisy-host": "Something outside the trial took time from it: steal, swap, a pause or foreign load.",
    "guarantees-differ": "The clients differ in acks, idempotence, codec, isolation, CRC checks or commits.",
    "unhashed": "A stock tool that makes its own calls: its bytes are not proven to be the pool's.",
    "profiled": "A profiler ran in this trial, so it enters no verdict.",
    # Only runs of 0.1.0 hold these two.
    "broker-bound": "The broker had no time to spare, so a faster client could not have shown it.",
    "shared-cpus": "Processes that should run apart shared a CPU, because the host has too few.",
}


class ThreadUsage(Frozen):
    """One thread over the window. Threads that never ran in it are left out."""

    process: ProcessName
    thread: str
    role: ThreadRole
    user_s: float
    system_s: float
    cores: float
    wait_s: float = 0.0  # runnable, but waiting for a CPU
    voluntary_switches: int = 0
    involuntary_switches: int = 0
    node: int | None = None  # of a broker, where there are several

    @property
    def owner(self) -> str:
        return self.process if self.node is None else f"{self.process} {self.node}"


class CpuSetUsage(Frozen):
    """Shares of one CPU set's time over the window."""

    busy: float
    softirq: float
    steal: float
    foreign: float
    throttled_s: float | None = None
    cpus: int = 1

    @property
    def lost(self) -> float:
        """The share that other programs and the hypervisor took."""
        return self.of_work(self.steal + self.foreign)

    def of_work(self, share: float) -> float:
        """As a share of the CPUs in use, and of one at least. A large set's idle CPUs would hide any loss."""
        return share / max(self.busy, 1 / self.cpus)

    @property
    def own(self) -> float:
        """The share that the trial itself kept busy: neither other programs nor the hypervisor."""
        return max(0.0, self.busy - self.foreign - self.steal)


class PodUsage(Frozen):
    name: str  # producer, consumer, or one of several: "consumer 2"
    start_rss_mb: float | None = None  # once connected: its runtime, library, harness and pool
    rss_mb: float | None = None  # the most in its life, warm-up included
    cores: float | None = None  # over the window, while it was in its group
    throttled_share: float | None = None
    was_killed: bool = False  # for memory

    @property
    def role(self) -> Role:
        return "produce" if self.name == "producer" else "consume"


class WorkerRecord(Frozen):
    role: Role
    cpus: str  # read back from /proc
    versions: dict[str, str] = {}
    effective: dict[str, str] = {}  # the library's own names, after its own adjustments
    common: dict[str, str] = {}  # the same in Java's names, plus `partitioner`, to compare across libraries
    metrics: dict[str, float] = {}  # the client's own
    ran_before: tuple[str, ...] = ()  # the scenarios that its process had served, in their order


class Step(Frozen):
    """One rate that a capacity search tried."""

    rate: float
    achieved: float
    is_hold: bool = False
    figures: dict[str, float] = {}  # its latencies, by the names in metrics.METRICS
    failure: str | None = None
    limited_by: ProcessName | None = None  # of a step that failed
    evidence: str = ""  # for limited_by

    @property
    def passed(self) -> bool:
        return self.failure is None

    def repeats(self, earlier: "Step") -> bool:
        return (self.rate, self.is_hold) == (earlier.rate, earlier.is_hold)


def deciding_steps(steps: Sequence[Step]) -> list[Step]:
    """A step that fails is tried once more, and the second try decides."""
    return [step for step, later in zip_longest(steps, steps[1:]) if not (later and later.repeats(step))]


class Trial(Frozen):
    scenario: str
    client: str
    round: int  # from 1; 0 outside the rounds
    order: int  # from 1, the position in the whole run; 0 outside the rounds
    block: int  # from 1; 0 outside the rounds
    attempt: int = 1
    purpose: Purpose = "measure"
    status: Status
    reason: str | None = None
    blame: Literal["client", "host"] | None = None  # of a failed or invalid trial
    voids_attempt: bool = False  # the host disturbed it or lost the broker, so the whole block runs again
    started_at: str = ""  # UTC, ISO 8601
    elapsed_s: float = 0.0
    phases_s: dict[str, float] = {}  # of elapsed_s: warmup, window, drain, overhead
    workload: Workload
    entry: Entry
    payload_sha256: str | None = None
    client_cpus: str | None = None  # read back from /proc
    broker_cpus: str | None = None
    verified: tuple[str, ...] = ()  # checks that held: hash, pinning, counts, read-back, digest, delivery...
    figures: dict[str, float] = {}  # by the names in metrics.METRICS; empty unless the status is ok
    unavailable: dict[str, str] = {}  # a figure that could not be had, and why
    flags: dict[str, str] = {}  # a name in flags.FLAGS, and what raised it here
    percentiles_ms: dict[str, tuple[float, ...]] = {}  # ack, e2e or delay, at PERCENTILES
    threads: tuple[ThreadUsage, ...] = ()
    cpu_sets: dict[str, CpuSetUsage] = {}  # client, broker
    workers: tuple[WorkerRecord, ...] = ()
    pods: tuple[PodUsage, ...] = ()
    steps: tuple[Step, ...] = ()
    faults: tuple[FaultEvent, ...] = ()
    send_errors: dict[str, int] = {}  # under faults: the library's errors, each with its records
    host: str | None = None  # in a shard or a merged run: a key of the manifest's `hosts`
    files: str | None = None  # the stem of its files in series/ and logs/

    @property
    def is_measured(self) -> bool:
        """A trial that ran out of memory is ok, and has no other figure."""
        return self.status == "ok" and not self.figures.get("oom_kills")

    @property
    def limiting_step(self) -> Step | None:
        """The lowest rate that failed."""
        failed = [step for step in deciding_steps(self.steps) if not step.passed]
        return min(failed, key=lambda step: step.rate, default=None)


class Tenure(NamedTuple):
    """From a member's first record of a partition to its last, before another read it."""

    partition: int  # counted on over the topics
    member: int  # from 1, in the order in which they started
    start_s: float
    end_s: float


class Series(Frozen):
    """A trial over time, in seconds from its first message. Pauses between passes are cut out."""

    window_start_s: float
    window_end_s: float
    rate: tuple[tuple[float, float], ...] = ()  # time, messages a second since the point before
    p99_ms: tuple[tuple[float, float], ...] = ()  # end to end in a latency trial, else to acknowledgement
    jit_cores: tuple[tuple[float, float], ...] = ()  # the workers' JIT threads
    missing: tuple[tuple[float, float], ...] = ()  # under faults: records due then that never arrived
    tenures: tuple[Tenure, ...] = ()  # under faults of a group
