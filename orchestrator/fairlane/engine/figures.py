"""Turns a measurement into the figures and the series that are stored."""

from collections.abc import Iterable
from math import ceil

from fairlane.engine.crew import Crew
from fairlane.engine.measurement import Measurement
from fairlane.model.trial import PERCENTILES, Series
from fairlane.protocol.histograms import percentiles_ms

_MEGA = 1e6
_MOST_POINTS = 600
# A figure, the histogram that it comes from, and its percentile.
_PACED = (
    ("ack_p50_ms", "ack", 50),
    ("ack_p99_ms", "ack", 99),
    ("e2e_p50_ms", "e2e", 50),
    ("e2e_p99_ms", "e2e", 99),
    ("e2e_p999_ms", "e2e", 99.9),
    ("send_delay_p99_ms", "delay", 99),
)
_UNPACED = (("saturated_ack_p99_ms", "ack", 99),)


def figures_of(measurement: Measurement, crew: Crew) -> dict[str, float]:
    usage, window_s = measurement.usage, measurement.window_s
    rate = measurement.messages / window_s
    figures = {
        "warmup_s": measurement.phases_s["warmup"],
        "window_s": window_s,
        "messages": round(measurement.messages),
        "msgs_per_s": rate,
        "mb_per_s": measurement.bytes / window_s / _MEGA,
        "cpu_s_per_million": sum(worker.cores for worker in usage.workers) / rate * _MEGA,
        "rss_mb": sum(worker.rss_bytes for worker in usage.workers) / _MEGA,
        "orchestrator_cores": usage.orchestrator_cpu_ns / usage.host_ns,
        "orchestrator_rss_mb": usage.orchestrator_rss_bytes / _MEGA,
    }
    figures |= {f"{name}_cores": process.cores for name, process in usage.processes.items()}
    if measurement.gc_s is not None:
        figures["gc_share"] = measurement.gc_s / window_s
    if (hello := crew.workers[0].hello) and hello.startup_ms is not None:
        figures["startup_ms"] = hello.startup_ms
    for name, histogram, percent in _PACED if crew.setting.workload.rate else _UNPACED:
        if found := percentiles_ms(measurement.histograms.get(histogram, []), [percent]):
            figures[name] = found[0]
    return figures | measurement.figures


def distributions_of(measurement: Measurement) -> dict[str, tuple[float, ...]]:
    found = {
        name: percentiles_ms(histogram, PERCENTILES) for name, histogram in measurement.histograms.items()
    }
    return {name: values for name, values in found.items() if values}


def series_of(measurement: Measurement, crew: Crew) -> Series:
    def peaks(points: Iterable[tuple[int, float]]) -> tuple[tuple[float, float], ...]:
        """Thinned by the highest of each stretch, since a mean would hide a spike."""
        timed = [(round(measurement.clock(at_ns), 3), round(value, 4)) for at_ns, value in points]
        shown = [point for point in timed if 0 <= point[0] <= measurement.end_s]
        step = max(1, ceil(len(shown) / _MOST_POINTS))
        return tuple(
            max(shown[at : at + step], key=lambda point: point[1]) for at in range(0, len(shown), step)
        )

    return Series(
        window_start_s=measurement.start_s,
        window_end_s=measurement.end_s,
        rate=measurement.curve.rates(measurement.end_s),
        p99_ms=peaks(crew.workers[-1].p99_ms),
        jit_cores=peaks(crew.jit_cores),
    )
