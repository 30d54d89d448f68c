"""Turns a measurement into the figures and the series that are stored."""

from collections.abc import Iterable, Mapping
from math import ceil

from fairlane.clients.java_terms import CODEC, as_number
from fairlane.model.metrics import LATENCIES
from fairlane.model.trial import PERCENTILES, Series
from fairlane.protocol.histograms import percentiles_ms, total
from fairlane.protocol.messages import Histogram
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.measurement import Measurement
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

_MEGA = 1e6
_MOST_POINTS = 600
_RECORD_FRAMING = 10


def figures_of(measurement: Measurement, group: WorkerGroup) -> dict[str, float]:
    usage, window_s = measurement.usage, measurement.window_s
    rate = measurement.messages / window_s
    figures = {
        "window_s": window_s,
        "cold_windows": group.context.warmup_limit.cold_windows,
        "turns": len(measurement.turns),
        "messages": round(measurement.messages),
        "msgs_per_s": rate,
        "mb_per_s": measurement.bytes / window_s / _MEGA,
        "rss_mb": sum(worker.rss_bytes for worker in usage.workers) / _MEGA,
        "orchestrator_cores": usage.orchestrator_cpu_ns / usage.host_ns,
        "orchestrator_rss_mb": usage.orchestrator_rss_bytes / _MEGA,
    }
    if rate:
        cores = sum(worker.cpu_ns / worker.timed_ns for worker in usage.workers)
        figures["cpu_s_per_million"] = cores / rate * _MEGA
    else:
        measurement.unavailable["cpu_s_per_million"] = "no message got through in the window"
    if group.evictions is not None:
        figures["evictions"] = group.evictions
    figures |= {f"{worker.name}_cores": usage.processes[worker.name].cores for worker in group.workers}
    if group.context.kind.sums("rss_mb"):
        figures |= {
            f"{each.name}_rss_mb": usage.processes[each.name].rss_bytes / _MEGA for each in group.workers
        }
    if group.context.workload.interleave:
        figures["waiting_cores"] = (
            sum(turn.waiting_cores * turn.seconds for turn in measurement.turns) / window_s
        )
    if usage.nodes:
        figures["broker_cores"] = sum(node.cores for node in usage.nodes)
    if group.context.workload.network:
        figures["relay_cores"] = usage.relay_cpu_ns / usage.host_ns
    if group.context.kind.measures_consumer:
        figures["peak_rss_mb"] = usage.processes["consumer"].peak_rss_bytes / _MEGA
    if per_poll := _records_per_poll(measurement, group.workers[-1]):
        figures["records_per_poll"] = per_poll
    if len(usage.nodes) > 1:
        figures["busiest_node_cores"] = max(node.cores for node in usage.nodes)
    if measurement.gc_s is not None:
        figures["gc_share"] = measurement.gc_s / window_s
    if (hello := group.workers[0].hello) and hello.startup_ms is not None:
        figures["startup_ms"] = hello.startup_ms
    latencies = latencies_of(measurement.histograms)
    if group.context.kind.is_paced:
        figures |= latencies
    elif "ack_p99_ms" in latencies:
        figures["saturated_ack_p99_ms"] = latencies["ack_p99_ms"]
    if predicted := _predicted_records_per_batch(group):
        figures["predicted_records_per_batch"] = predicted
        if "records_per_batch" in measurement.figures:
            figures["batch_fit"] = measurement.figures["records_per_batch"] / predicted
    return figures | measurement.figures


def latencies_of(histograms: Mapping[str, Histogram]) -> dict[str, float]:
    return {
        name: found[0]
        for name, (histogram, percent) in LATENCIES.items()
        if (found := percentiles_ms(histograms.get(histogram, []), [percent]))
    }


def transaction_figures(histograms: Mapping[str, Histogram], seconds: float) -> dict[str, float]:
    """Empty if no commit began in so many seconds."""
    commits = histograms.get("commit", [])
    if not total(commits):
        return {}
    return {"commit_p99_ms": percentiles_ms(commits, [99])[0], "transactions_per_s": total(commits) / seconds}


def _records_per_poll(measurement: Measurement, worker: Worker) -> float | None:
    spans = [span for turn in measurement.turns for span in turn.spans]
    records = Curve((point.at_ns, point.messages) for point in worker.points)
    polls = Curve((point.at_ns, point.polls) for point in worker.points)
    count = sum(polls.between(span.start_ns, span.end_ns) for span in spans)
    return sum(records.between(span.start_ns, span.end_ns) for span in spans) / count if count else None


def _predicted_records_per_batch(group: WorkerGroup) -> float | None:
    """The first record, and those that reach its partition while it lingers, as far as they fit."""
    workload, settings = group.context.workload, group.settings_of(group.workers[0])
    if (
        not workload.rate
        or workload.transaction
        or (linger_ms := as_number(settings.get("linger.ms", ""))) is None
    ):
        return None
    # Without keys a library's own partitioner feeds one partition at a time.
    fed = workload.partitions if workload.keys or workload.partitioner == "round-robin" else 1
    predicted = 1 + linger_ms / 1000 * workload.rate / max(workload.instances, workload.topics) / fed
    predicted = min(predicted, group.context.entry.outstanding_in(workload) or predicted)
    if (size := as_number(settings.get("batch.size", ""))) and settings.get(CODEC, "none") == "none":
        record = group.context.pool.mean_size + workload.headers.bytes + _RECORD_FRAMING
        return min(predicted, max(1, size // record))
    return predicted


def distributions_of(histograms: Mapping[str, Histogram]) -> dict[str, tuple[float, ...]]:
    found = {name: percentiles_ms(histogram, PERCENTILES) for name, histogram in histograms.items()}
    return {name: values for name, values in found.items() if values}


def series_of(measurement: Measurement, group: WorkerGroup) -> Series:
    def peaks(points: Iterable[tuple[int, float]]) -> tuple[tuple[float, float], ...]:
        """Thinned by the highest of each stretch, since a mean would hide a spike."""
        timed = ((measurement.timeline.seconds_at(at_ns), value) for at_ns, value in points)
        shown = [(round(at_s, 3), round(value, 4)) for at_s, value in timed if at_s is not None]
        step = max(1, ceil(len(shown) / _MOST_POINTS))
        return tuple(
            max(shown[at : at + step], key=lambda point: point[1]) for at in range(0, len(shown), step)
        )

    return Series(
        window_start_s=measurement.start_s,
        window_end_s=measurement.end_s,
        rate=measurement.curve.rates(measurement.end_s),
        p99_ms=peaks(group.workers[-1].p99_ms),
        jit_cores=peaks(group.jit_cores),
    )
