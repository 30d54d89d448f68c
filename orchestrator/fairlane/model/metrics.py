"""Every figure that a trial can carry."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: str
    good: Literal["high", "low"] | None = None  # None: it describes a trial and gets no verdict
    margin: float = 0.03

    @property
    def bound_words(self) -> str:
        """How a limit on it reads."""
        return "at least" if self.good == "high" else "at most"


SATURATED = 0.9  # of a core, a CPU set or a pool of threads
_TAIL_MARGIN = 0.10

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Metric("warmup_s", "warm-up", "s"),
        Metric("window_s", "window", "s"),
        Metric("messages", "messages", ""),
        Metric("msgs_per_s", "throughput", "msg/s", "high"),
        Metric("mb_per_s", "key and value bytes", "MB/s", "high"),
        Metric("ack_p50_ms", "median acknowledgement latency", "ms", "low"),
        Metric("ack_p99_ms", "p99 acknowledgement latency", "ms", "low", _TAIL_MARGIN),
        Metric("e2e_p50_ms", "median end-to-end latency", "ms", "low"),
        Metric("e2e_p99_ms", "p99 end-to-end latency", "ms", "low", _TAIL_MARGIN),
        Metric("e2e_p999_ms", "p99.9 end-to-end latency", "ms", "low", _TAIL_MARGIN),
        Metric("saturated_ack_p99_ms", "p99 acknowledgement latency with a full queue", "ms"),
        Metric("max_rate", "highest sustained rate", "msg/s", "high"),
        Metric("cpu_s_per_million", "client CPU a million messages", "s", "low"),
        Metric("producer_cores", "producer CPU", "cores"),
        Metric("consumer_cores", "consumer CPU", "cores"),
        Metric("broker_cores", "broker CPU", "cores"),
        Metric("rss_mb", "resident memory", "MB", "low"),
        Metric("gc_share", "share of the window in GC pauses", ""),
        Metric("batches_per_request", "batches a request", ""),
        Metric("records_per_batch", "records a batch", ""),
        Metric("wire_bytes_per_msg", "wire bytes a message", "B", "low"),
        Metric("requests_per_s", "requests a second", "/s"),
        Metric("handler_idle_share", "idle share of the broker's request handlers", ""),
        Metric("network_idle_share", "idle share of the broker's busiest network thread", ""),
        Metric("send_delay_p99_ms", "p99 delay behind the send schedule", "ms"),
        Metric("startup_ms", "start-up time", "ms"),
        Metric("excess_records", "records stored beyond those acknowledged", ""),
        Metric("ceiling_share", "share of the harness's own ceiling", ""),
        Metric("orchestrator_cores", "orchestrator CPU", "cores"),
        Metric("orchestrator_rss_mb", "orchestrator memory", "MB"),
        Metric("join_ms", "time to join the groups", "ms"),
        Metric("join_share", "share of joining in joining and reading", ""),
        Metric("partition_skew", "records in the fullest partition, over the mean", ""),
        Metric("predicted_records_per_batch", "records a batch, predicted from linger and rate", ""),
        Metric("batch_fit", "records a batch, over the prediction", ""),
        Metric("busiest_node_cores", "the busiest node's CPU", "cores"),
        Metric("search_steps", "steps of the search", ""),
        Metric("cold_windows", "cold windows discarded", ""),
        Metric("turns", "turns in the window", ""),
        Metric("waiting_cores", "CPU of the busiest client that waited meanwhile", "cores"),
        Metric("rtt_ms", "round trip of the idle network", "ms"),
        Metric("relay_cores", "CPU of the network's relay", "cores"),
        Metric("drain_s", "time to catch up", "s", "low"),
        Metric("peak_rss_mb", "the consumer's peak memory", "MB", "low"),
        Metric("records_per_poll", "records a poll", ""),
        Metric("evictions", "evictions from the group", ""),
        Metric("lost", "lost records", ""),
        Metric("duplicated", "duplicated records", ""),
        Metric("reordered", "reordered records", ""),
        Metric("failed_sends", "failed sends", ""),
        Metric("unknown_sends", "sends of unknown outcome", ""),
        Metric("skipped_records", "skipped records", ""),
        Metric("unread_records", "records that a consumer had yet to reach", ""),
        Metric("redelivered", "redelivered records", ""),
        Metric("stall_ms", "longest stall", "ms", "low", _TAIL_MARGIN),
        Metric("recovery_ms", "time to recover", "ms", "low", _TAIL_MARGIN),
    )
}

JUDGED = tuple(name for name, metric in METRICS.items() if metric.good)
THROUGHPUTS = ("msgs_per_s", "mb_per_s")
CPU, MEMORY = COSTS = ("cpu_s_per_million", "rss_mb")

# Of a trial with faults. The counts are mostly 0, so they have no ratio, and a gate takes the worst round.
AUDIT_COUNTS = (
    *("lost", "duplicated", "reordered", "failed_sends", "unknown_sends"),
    *("skipped_records", "redelivered"),
)
AUDIT = (*AUDIT_COUNTS, "stall_ms", "recovery_ms")

# The latencies of a paced trial: each with the histogram that it comes from, and its percentile.
LATENCIES = {
    "ack_p50_ms": ("ack", 50.0),
    "ack_p99_ms": ("ack", 99.0),
    "e2e_p50_ms": ("e2e", 50.0),
    "e2e_p99_ms": ("e2e", 99.0),
    "e2e_p999_ms": ("e2e", 99.9),
    "send_delay_p99_ms": ("delay", 99.0),
}
_KINDS_THAT_MEASURE = {"max_rate": ("capacity",), "drain_s": ("drain",), "peak_rss_mb": ("consume", "drain")}


def is_measured(metric: str, kind: str, *, is_paced: bool, has_faults: bool) -> bool:
    """Whether such a scenario can tell clients apart by it. At a fixed rate, throughput cannot."""
    if has_faults or metric in AUDIT:
        return has_faults and metric in (*AUDIT, *LATENCIES)
    if metric in _KINDS_THAT_MEASURE:
        return kind in _KINDS_THAT_MEASURE[metric]
    if metric.startswith("e2e_"):
        return kind in ("latency", "capacity")
    return not is_paced if metric in THROUGHPUTS else is_paced or metric not in LATENCIES
