"""What a scenario asks of its clients."""

import json
from codecs import BOM_UTF8
from functools import cache
from statistics import NormalDist, fmean
from typing import Literal

from fairlane.common.clock import SECOND
from fairlane.common.sizes import GIB, MIB, format_size
from fairlane.common.text import counted
from fairlane.model.base import Frozen

KindName = Literal["produce", "consume", "latency", "capacity", "drain", "pipeline"]
Role = Literal["produce", "consume"]
Commit = Literal["none", "auto", "sync", "async"]
STAMP_BYTES = 16
LEAST_POOL_ENTRIES = 7
_BATCH_FRAMING = 70


_QUANTILES = 1000


class SizeSpread(Frozen):
    p50: int
    p99: int

    @property
    def sizes(self) -> tuple[int, ...]:
        """At evenly spaced quantiles, in rising order."""
        return _sizes(self.p50, self.p99)


@cache
def _sizes(p50: int, p99: int) -> tuple[int, ...]:
    score = NormalDist().inv_cdf
    steps = (score((index + 0.5) / _QUANTILES) / score(0.99) for index in range(_QUANTILES))
    return tuple(max(STAMP_BYTES, round(p50 * (p99 / p50) ** step)) for step in steps)


class Warmup(Frozen):
    """Automatic unless a time or a count fixes it."""

    seconds: float | None = None
    messages: int | None = None

    @property
    def is_auto(self) -> bool:
        return self.seconds is None and self.messages is None


class Payload(Frozen):
    source: Literal["random", "text", "file"] = "random"
    size: int = 1024  # of the longest value
    spread: SizeSpread | None = None  # of generated values
    file: str | None = None  # absolute; each non-empty line, less its line ending, is one value
    file_sha256: str | None = None
    file_lines: int = 0
    file_distinct_bytes: int = 0  # a line that repeats counts once
    pool_bytes: int = 16 * MIB  # the least that a generated pool holds

    @property
    def sizes(self) -> tuple[int, ...]:
        """Each is equally common. A file's longest line stands for all of it."""
        return self.spread.sizes if self.spread else (self.size,)

    @property
    def mean_size(self) -> float:
        return fmean(self.sizes)

    @property
    def least_pool_bytes(self) -> int:
        """What every harness holds of it."""
        if self.file:
            return self.file_distinct_bytes
        return round(max(self.pool_bytes, LEAST_POOL_ENTRIES * self.mean_size, sum(self.sizes)))


def payload_lines(content: bytes) -> list[bytes]:
    lines = (line.removesuffix(b"\r") for line in content.removeprefix(BOM_UTF8).split(b"\n"))
    return [line for line in lines if line]


def key_of(line: bytes, field: str) -> bytes:
    """A text in UTF-8, or a number as it is written. Dots lead into nested objects. Raises ValueError."""
    try:
        value = json.loads(line.decode(), parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON in UTF-8") from None
    for name in [field] if isinstance(value, dict) and field in value else field.split("."):
        if not isinstance(value, dict) or name not in value:
            raise ValueError("has no such field")
        value = value[name]
    if not isinstance(value, str) or not value:
        raise ValueError("has no text or number in that field")
    return value.encode(errors="replace")


class Keys(Frozen):
    count: int
    distribution: Literal["uniform", "zipf", "sample"] = "uniform"
    field: str | None = None  # of each line of a JSON sample


class Prefill(Frozen):
    """How the reference producer writes a consume scenario's topics, or a drain's backlog."""

    size: int = GIB  # of keys, values and headers before compression, over all topics
    batch_size: int = 16384
    codec: str = "none"


class Network(Frozen):
    """Between the clients and fairlane's own brokers."""

    rtt_ms: int = 0
    jitter_ms: int = 0
    bandwidth: int | None = None  # bytes a second, for each connection and direction


_HEADER_FRAMING = 3  # about what the two lengths take


class Work(Frozen):
    """What a consumer does with each record: one of the two."""

    cpu_ns: int = 0
    sleep_ns: int = 0

    @property
    def seconds(self) -> float:
        return (self.cpu_ns + self.sleep_ns) / SECOND


class Headers(Frozen):
    fixed: tuple[
        tuple[str, str], ...
    ] = ()  # names, with stand-ins for their values; the same on every record
    count: int = 0  # further ones, whose values differ from record to record
    size: int = 0  # of each of those values

    @property
    def names(self) -> list[str]:
        return [*dict(self.fixed), *(f"h{number + 1}" for number in range(self.count))]

    @property
    def bytes(self) -> int:
        """What they add to a record."""
        names = sum(len(name) + _HEADER_FRAMING for name in self.names)
        return names + sum(len(value.encode()) for _, value in self.fixed) + self.count * self.size


class Pod(Frozen):
    """The limits of one container."""

    cpu: float | None = None  # cores
    memory: int | None = None

    @property
    def text(self) -> str:
        limits = self.cpu and f"{self.cpu:g} CPU", self.memory and format_size(self.memory, spaced=True)
        return " and ".join(each for each in limits if each)


POD_POOL_BYTES = 2 * MIB  # still more than any library's usual batch, so that no codec meets a repeat
QUOTA_PERIOD_S = 0.1  # as on Kubernetes


class Backlog(Frozen):
    backlog: int  # records, over all topics
    rate: float  # of the producer meanwhile


class Transaction(Frozen):
    """It ends with so many records or after so long, whichever comes first."""

    records: int | None = None
    every_s: float | None = None
    abort: float = 0.0  # the share that is aborted once, and then sent again
    timeout_s: float = 30.0

    @property
    def text(self) -> str:
        sizes = (
            self.records and counted(self.records, "record"),
            self.every_s and f"{1000 * self.every_s:g} ms",
        )
        aborted = f", {100 * self.abort:g}% aborted" if self.abort else ""
        return f"transactions of {' or '.join(each for each in sizes if each)}{aborted}"


FaultKind = Literal[
    "kill-broker",
    "stop-broker",
    "pause-broker",
    "rolling-restart",
    "kill-consumer",
    "add-consumer",
    "stop-consumer",
    "restart-consumers",
    "pause-consumer",
]
CALM_S = 5.0  # without a late record, after which a client has recovered
LONGEST_OUTAGE_S = 120.0  # for a node to stop or to rejoin, or for a group to settle
GRACE_S = 30.0  # for a member to leave its group, as on Kubernetes


class Fault(Frozen):
    at_s: float  # from the window's start
    do: FaultKind
    down_s: float = 0.0

    @property
    def hits_broker(self) -> bool:
        return "-consumer" not in self.do

    @property
    def takes_down(self) -> bool:
        return self.hits_broker or self.do in ("restart-consumers", "pause-consumer")

    @property
    def member_change(self) -> int:
        return {"add-consumer": 1, "kill-consumer": -1, "stop-consumer": -1}.get(self.do, 0)

    def steps(self, nodes: int, members: int) -> int:
        """How many it hits, one after another."""
        return {"rolling-restart": nodes, "restart-consumers": members}.get(self.do, 1)

    @property
    def text(self) -> str:
        return f"{self.do} at {self.at_s:g} s" + (f" for {self.down_s:g} s" if self.down_s else "")

    def usual_end_s(self, nodes: int, members: int) -> float:
        """A node takes about 20 s to stop and rejoin, and most libraries give a dead member 45 s."""
        is_silent = self.do == "kill-consumer" or (self.do == "pause-consumer" and not self.down_s)
        each_s = 20 if self.hits_broker else 50 if is_silent else 3
        return self.at_s + (self.down_s + each_s) * self.steps(nodes, members)


class FaultEvent(Frozen):
    """Times are seconds from the window's start. A rolling restart has one for each node or member."""

    do: FaultKind
    target: str
    at_s: float
    over_s: float  # when the node was in sync again, or the member had left or its replacement had settled


class Workload(Frozen):
    kind: KindName
    payload: Payload = Payload()
    keys: Keys | None = None
    topics: int = 1
    partitions: int = 6  # in each topic
    topic_settings: dict[str, str] = {}
    instances: int = 1
    partitioner: Literal["library", "round-robin", "murmur2"] = "library"
    rate: float | None = None  # messages a second, over all instances
    wanted_rate: float | None = None  # of a rate that follows the host: the most that it can be
    capacity_share: float | None = None  # the rate is at most this much of the capacity that the run measures
    stamp: Literal["prefix", "header"] = "prefix"
    warmup: Warmup = Warmup()
    duration_s: float = 10.0
    prefill: Prefill = Prefill()
    match: bool = False  # `match: true`: every setting is Java's
    match_guarantees: bool = False  # `match: guarantees`. With neither, each library keeps its own
    replication: int | None = 1  # None: an existing cluster's default
    groups: int = 0  # on each topic; with none, a consumer assigns its own partitions
    consumers: int = 1  # in each group
    commit: Commit = "none"
    messages: int | None = None  # an unpaced window is this many records, whatever time they take
    goal: str | None = None  # the metric that decides between clients, in place of the kind's own
    limit: dict[str, float] = {}  # a metric to the worst value that a client may have
    hold_s: float = 30.0
    interleave: bool = False  # a block's clients take turns
    reuse: Literal["auto", "true", "false"] = "auto"  # of a worker that has served another trial of the round
    network: Network | None = None  # None: loopback
    headers: Headers = Headers()
    work: Work = Work()
    outstanding: int = 0  # the most unacknowledged records of an instance; 0 leaves that to the library
    drain: Backlog | None = None  # its rate is not `rate`, since the consumer, which is measured, is unpaced
    faults: tuple[Fault, ...] = ()  # in the order of their times
    static_members: bool = False
    transaction: Transaction | None = None

    @property
    def transaction_s(self) -> float:
        """How long one usually stays open, where that is known beforehand."""
        if not (transaction := self.transaction):
            return 0.0
        if not transaction.records:
            return transaction.every_s or 0.0
        sharers = max(self.instances, self.consumers if self.kind == "pipeline" else 1)
        work_s = self.work.seconds if self.kind == "pipeline" else 0
        filling_s = transaction.records * max(work_s, sharers / self.rate if self.rate else 0)
        return min(filling_s, transaction.every_s or filling_s)

    @property
    def longest_transaction_s(self) -> float:
        """One that only counts records ends too if they stop coming."""
        every_s = self.transaction.every_s if self.transaction else 0.0
        return max(1.0, 2 * self.transaction_s) if every_s is None else every_s

    @property
    def spare_seats(self) -> list[int]:
        """For each member that its faults bring in, its place in the group, from 0."""
        seats, members = list[int](), self.consumers
        for fault in self.faults:
            seats += {"add-consumer": [members], "restart-consumers": list(range(members))}.get(fault.do, [])
            members += fault.member_change
        return seats

    @property
    def is_deployed(self) -> bool:
        """A member leaves its group in good order."""
        return any(fault.do in ("stop-consumer", "restart-consumers") for fault in self.faults)

    @property
    def round_trip_s(self) -> float:
        """The longest that the network adds."""
        return (self.network.rtt_ms + self.network.jitter_ms) / 1000 if self.network else 0.0

    @property
    def is_rate_lowered(self) -> bool:
        return (self.rate or 0) < (self.wanted_rate or 0)

    @property
    def producer_rate(self) -> float:
        """0 if no producer is paced."""
        return self.drain.rate if self.drain else self.rate or 0

    @property
    def backlog(self) -> int:
        return self.drain.backlog if self.drain else 0

    @property
    def wire_size(self) -> float:
        """Of a record that travels in a batch of its own."""
        return self.payload.mean_size + self.headers.bytes + _BATCH_FRAMING

    def link_s(self, records: float) -> float:
        """How long the link's bandwidth needs for so many records, uncompressed."""
        bandwidth = self.network.bandwidth if self.network else None
        return records * self.wire_size / bandwidth if bandwidth else 0.0

    @property
    def shape_of_log(self) -> str:
        """Equal for workloads whose prefilled topics hold the same bytes."""
        fields = {
            "payload",
            "keys",
            "headers",
            "prefill",
            "topics",
            "partitions",
            "partitioner",
            "topic_settings",
            "messages",
            "replication",
        }
        return repr(self.model_dump(include=fields, exclude={"payload": {"file"}}))

    @property
    def keys_choose_partitions(self) -> bool:
        return self.keys is not None and self.partitioner != "round-robin"

    @property
    def fan_out(self) -> int:
        """How often each record is received."""
        return max(1, self.groups)
