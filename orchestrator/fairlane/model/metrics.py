"""Every figure that a trial can carry. Their order is that of the tables' columns, so a new one goes last."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

# Decides which conditions can distort a figure: a full broker distorts a rate, but no amount of memory.
Nature = Literal[
    "throughput", "capacity", "latency", "duration", "outage", "cpu", "memory", "bytes", "audit", "other"
]


class Words(NamedTuple):
    topic: str  # no clear gap in ...
    verb: str
    less: str
    more: str
    noun: str  # follows `less` or `more`
    best: str  # the ... client
    states: str  # follows a client's name, with {} for the figure and {verb} for the kind's


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: str = ""
    good: Literal["high", "low"] | None = None  # None: it describes a trial and gets no verdict
    nature: Nature = "other"
    own_words: Words | None = None
    _: KW_ONLY
    margin: float = 0.03
    is_whole: bool = False  # its column holds integers
    traffic_column: int = 0  # its place in the report's table of the broker's traffic, from 1
    percentile: tuple[str, float] | None = None  # of which histogram

    @property
    def words(self) -> Words:
        """For sentences that compare it."""
        return self.own_words or _level(self.label, "best")

    @property
    def bound_words(self) -> str:
        """How a limit on it reads."""
        return "at least" if self.good == "high" else "at most"


_TAIL_MARGIN = 0.10


def _level(topic: str, best: str) -> Words:
    return Words(topic, "has", "lower", "higher", topic, best, f"has a {topic} of {{}}")


def _latency(name: str, label: str, topic: str, histogram: str, percent: float) -> Metric:
    words = _level(topic, "quickest")
    margin = _TAIL_MARGIN if percent > 50 else Metric.margin
    return Metric(name, label, "ms", "low", "latency", words, margin=margin, percentile=(histogram, percent))


def _audit_count(name: str, label: str) -> Metric:
    """Mostly 0, so it has no ratio, and a gate takes the worst round."""
    return Metric(name, label, nature="audit", is_whole=True)


def _less(topic: str, best: str, states: str, noun: str = "") -> Words:
    return Words(topic, states.split()[0], "less", "more", noun or topic, best, states)


_SPEED = Words("throughput", "is", "slower", "faster", "", "fastest", "{verb} {}")
_BYTES = Words("bytes a second", "moves", "fewer", "more", "bytes a second", "fastest", "moves {}")
_CAPACITY = _level("capacity", "fastest")
_CPU = _less("CPU", "cheapest", "uses {} of CPU a million messages")
_MEMORY = _less("memory", "smallest", "uses {} of memory")
_PEAK = _less("peak memory", "smallest", "needs {} of memory at its peak", "memory at its peak")
_WIRE = Words(
    "wire bytes", "needs", "fewer", "more", "wire bytes", "leanest", "needs {} a message on the wire"
)
_CATCH_UP = _less("time to catch up", "quickest", "needs {} to catch up")
_STALL = Words("longest stall", "has", "shorter", "longer", "stalls", "steadiest", "stalls for up to {}")
_RECOVERY = _less("time to recover", "quickest", "needs {} to recover")
_PAUSE = Words("longest pause", "has", "shorter", "longer", "pauses", "steadiest", "pauses for up to {}")
_HANDOVER = _less("time to hand over", "quickest", "needs {} to hand a partition over", "time to hand over")
_POD_CPU = _less("CPU per pod", "cheapest", "uses {} in its busiest pod")
_POD_MEMORY = _less("memory per pod", "smallest", "needs {} in its largest pod")

_ALL = (
    Metric("warmup_s", "warm-up", "s"),
    Metric("window_s", "window", "s"),
    Metric("messages", "messages", is_whole=True),
    Metric("msgs_per_s", "throughput", "msg/s", "high", "throughput", _SPEED),
    Metric("mb_per_s", "key and value bytes", "MB/s", "high", "throughput", _BYTES),
    _latency("ack_p50_ms", "median acknowledgement latency", "median ack latency", "ack", 50),
    _latency("ack_p99_ms", "p99 acknowledgement latency", "p99 ack latency", "ack", 99),
    _latency("e2e_p50_ms", "median end-to-end latency", "median latency", "e2e", 50),
    _latency("e2e_p99_ms", "p99 end-to-end latency", "p99 latency", "e2e", 99),
    _latency("e2e_p999_ms", "p99.9 end-to-end latency", "p99.9 latency", "e2e", 99.9),
    Metric("saturated_ack_p99_ms", "p99 acknowledgement latency with a full queue", "ms"),
    Metric("max_rate", "highest sustained rate", "msg/s", "high", "capacity", _CAPACITY),
    Metric("cpu_s_per_million", "client CPU a million messages", "s", "low", "cpu", _CPU),
    Metric("producer_cores", "producer CPU", "cores", nature="cpu"),
    Metric("consumer_cores", "consumer CPU", "cores", nature="cpu"),
    Metric("broker_cores", "broker CPU", "cores", traffic_column=9),
    Metric("rss_mb", "resident memory", "MB", "low", "memory", _MEMORY),
    Metric("gc_share", "share of the window in GC pauses"),
    Metric("batches_per_request", "batches a request", traffic_column=2),
    Metric("records_per_batch", "records a batch", traffic_column=3),
    Metric("wire_bytes_per_msg", "wire bytes a message", "B", "low", "bytes", _WIRE, traffic_column=7),
    Metric("requests_per_s", "requests a second", "/s", traffic_column=1),
    Metric("handler_idle_share", "idle share of the broker's request handlers", traffic_column=11),
    Metric("network_idle_share", "idle share of the broker's busiest network thread", traffic_column=12),
    Metric(
        "send_delay_p99_ms",
        "p99 delay behind the send schedule",
        "ms",
        None,
        "latency",
        percentile=("delay", 99),
    ),
    Metric("startup_ms", "start-up time", "ms"),
    Metric("excess_records", "records stored beyond those acknowledged", is_whole=True),
    Metric("ceiling_share", "share of the harness's own ceiling"),
    Metric("orchestrator_cores", "orchestrator CPU", "cores"),
    Metric("orchestrator_rss_mb", "orchestrator memory", "MB"),
    Metric("join_ms", "time to join the groups", "ms"),
    Metric("join_share", "share of joining in joining and reading"),
    Metric("partition_skew", "records in the fullest partition, over the mean", traffic_column=8),
    Metric(
        "predicted_records_per_batch", "records a batch, predicted from linger and rate", traffic_column=4
    ),
    Metric("batch_fit", "records a batch, over the prediction", traffic_column=5),
    Metric("busiest_node_cores", "the busiest node's CPU", "cores", traffic_column=10),
    Metric("search_steps", "steps of the search", is_whole=True),
    Metric("cold_windows", "cold windows discarded", is_whole=True),
    Metric("turns", "turns in the window"),
    Metric("waiting_cores", "CPU of the busiest client that waited meanwhile", "cores"),
    Metric("rtt_ms", "round trip of the idle network", "ms", traffic_column=13),
    Metric("relay_cores", "CPU of the network's relay", "cores", traffic_column=14),
    Metric("drain_s", "time to catch up", "s", "low", "duration", _CATCH_UP),
    Metric("peak_rss_mb", "the consumer's peak memory", "MB", "low", "memory", _PEAK),
    Metric("records_per_poll", "records a poll", traffic_column=6),
    Metric("evictions", "evictions from the group"),
    _audit_count("lost", "lost records"),
    _audit_count("duplicated", "duplicated records"),
    _audit_count("reordered", "reordered records"),
    _audit_count("failed_sends", "failed sends"),
    _audit_count("unknown_sends", "sends of unknown outcome"),
    _audit_count("skipped_records", "skipped records"),
    Metric("unread_records", "records that a consumer had yet to reach"),
    _audit_count("redelivered", "redelivered records"),
    Metric("stall_ms", "longest stall", "ms", "low", "outage", _STALL, margin=_TAIL_MARGIN),
    Metric("recovery_ms", "time to recover", "ms", "low", "outage", _RECOVERY, margin=_TAIL_MARGIN),
    Metric("producer_rss_mb", "the producer's memory", "MB"),
    Metric("consumer_rss_mb", "the consumer's memory", "MB"),
    Metric("pod_cores", "the busiest pod's CPU", "cores", "low", "cpu", _POD_CPU),
    Metric("pod_rss_mb", "the largest pod's peak memory", "MB", "low", "memory", _POD_MEMORY),
    Metric("throttled_share", "share of periods in which a pod was throttled"),
    Metric("oom_kills", "out-of-memory kills", is_whole=True),
    Metric("rebalances", "rebalances", is_whole=True),
    Metric(
        "pause_ms",
        "longest pause of a partition that stayed",
        "ms",
        "low",
        "outage",
        _PAUSE,
        margin=_TAIL_MARGIN,
    ),
    Metric(
        "handover_ms",
        "longest handover of a partition",
        "ms",
        "low",
        "outage",
        _HANDOVER,
        margin=_TAIL_MARGIN,
    ),
    Metric("shutdown_ms", "time for a member to leave", "ms"),
    Metric("process_start_ms", "time for a new member's process to start", "ms"),
    Metric(
        "commit_p99_ms",
        "p99 time to commit a transaction",
        "ms",
        "low",
        "latency",
        _level("p99 commit time", "quickest"),
        margin=_TAIL_MARGIN,
    ),
    Metric("transactions_per_s", "committed transactions a second", "/s"),
    _audit_count("aborted_reads", "deliveries of aborted records"),
)


def metrics_of(*natures: Nature) -> tuple[str, ...]:
    return tuple(metric.name for metric in _ALL if metric.nature in natures)


METRICS = {metric.name: metric for metric in _ALL}
JUDGED = tuple(metric.name for metric in _ALL if metric.good)
LATENCIES = {metric.name: metric.percentile for metric in _ALL if metric.percentile}
THROUGHPUTS = metrics_of("throughput")
AUDIT_COUNTS = metrics_of("audit")
AUDIT = (*metrics_of("audit", "outage"), "rebalances")
# Mostly 0, so a gate takes the worst round.
COUNTS = (*AUDIT_COUNTS, "evictions", "rebalances", "oom_kills")
OF_TRANSACTIONS = ("commit_p99_ms", "transactions_per_s")
OF_PODS = ("pod_cores", "pod_rss_mb", "throttled_share", "oom_kills")
OF_MEMBER_FAULTS = ("rebalances", "pause_ms", "handover_ms", "shutdown_ms", "process_start_ms")
CPU, MEMORY = COSTS = ("cpu_s_per_million", "rss_mb")  # shown and judged beside every headline
# A process that has served another trial would give other values of these.
OF_FRESH_PROCESS = ("startup_ms", "join_ms", "join_share", "peak_rss_mb")
RESIDENT = (MEMORY, "producer_rss_mb", "consumer_rss_mb")
BY_PROCESS = {
    CPU: {"producer": "producer_cores", "consumer": "consumer_cores"},
    MEMORY: {"producer": "producer_rss_mb", "consumer": "consumer_rss_mb"},
}


def for_each_pod(metric: str) -> str:
    """A limit on memory holds for each pod, and not for their sum."""
    return "pod_rss_mb" if METRICS[metric].nature == "memory" else metric
