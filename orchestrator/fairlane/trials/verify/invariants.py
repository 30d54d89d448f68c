"""The arithmetic that every trial's figures must obey. A trial that breaks it is invalid. Pure."""

from collections.abc import Iterator, Mapping
from math import isfinite

from fairlane.common.clock import SECOND
from fairlane.model.cpus import format_cpus
from fairlane.model.workload import Workload
from fairlane.protocol.histograms import percentiles_ms
from fairlane.trials.measure.measurement import Measurement
from fairlane.trials.measure.pace import RATE_TOLERANCE
from fairlane.trials.outcome import InvalidError

# With acks=0 the broker can store fewer records than were reported as sent.
_MAY_BE_NEGATIVE = ("excess_records",)
_ROUNDING = 1.002  # of a histogram's buckets


def check_invariants(
    measurement: Measurement, figures: Mapping[str, float], workload: Workload, elapsed_s: float
) -> None:
    for broken in (
        *_of_values(figures),
        *_of_rate(measurement, figures, workload),
        *_of_cpu(measurement),
        *(_of_latencies(measurement, 1000 * elapsed_s) if workload.rate else ()),
    ):
        raise InvalidError(f"its figures cannot be right: {broken}")


def _of_values(figures: Mapping[str, float]) -> Iterator[str]:
    for name, value in figures.items():
        if not isfinite(value) or (value < 0 and name not in _MAY_BE_NEGATIVE):
            yield f"{name} is {value:g}"


def _of_rate(measurement: Measurement, figures: Mapping[str, float], workload: Workload) -> Iterator[str]:
    rate = figures["msgs_per_s"]
    if workload.rate and measurement.kept_up and abs(rate / workload.rate - 1) > RATE_TOLERANCE:
        yield f"it kept up with {workload.rate:,.10g} messages a second, and counts {rate:,.4g}"
    if workload.messages and figures["messages"] != workload.messages:
        yield f"the window has {workload.messages:,} messages, and it counts {figures['messages']:,}"


def _of_cpu(measurement: Measurement) -> Iterator[str]:
    for cpus, (used_ns, available_ns) in measurement.usage.used_and_available().items():
        if used_ns > available_ns:
            yield (
                f"what is pinned to CPUs {format_cpus(cpus)} used {used_ns / SECOND:.2f} s of CPU time, "
                f"and they had {available_ns / SECOND:.2f} s"
            )


def _of_latencies(measurement: Measurement, elapsed_ms: float) -> Iterator[str]:
    """Each record is sent before it is acknowledged or received, and all that within the trial."""
    histograms = measurement.histograms
    delay_ms = next(iter(percentiles_ms(histograms.get("delay", []), [50])), 0.0)
    for name in ("ack", "e2e"):
        if found := percentiles_ms(histograms.get(name, []), [50, 100]):
            median_ms, longest_ms = found
            if median_ms * _ROUNDING < delay_ms:
                yield f"the median `{name}` is {median_ms:g} ms, below the median `delay` of {delay_ms:g}"
            if longest_ms > elapsed_ms * _ROUNDING:
                yield f"the longest `{name}` is {longest_ms:,.0f} ms, in a trial of {elapsed_ms:,.0f} ms"
