"""Raises the flags of model/flags.py from a trial's evidence."""

from collections.abc import Iterator, Mapping, Sequence
from math import log
from statistics import median
from typing import NamedTuple

from fairlane.common.clock import SECOND
from fairlane.common.text import format_figure
from fairlane.trials.measure.measurement import Measurement
from fairlane.trials.measure.usage import Usage
from fairlane.trials.scheduler import QUIET_CORES
from fairlane.trials.workers.group import WorkerGroup

_DRIFT = log(1.2)
_SHORT_WINDOW_S = 2.0
_FEW_MESSAGES = 1000
_HARNESS_BOUND_SHARE = 0.2
_NOISE_SHARE = 0.05
_MOST_SHARED_NOISE = 0.2  # beyond this the figure itself is off, although the ratio may hold
_NOISE_LEAST_S = 0.05  # /proc/stat counts in hundredths of a second
_SWAPPED_PAGES = 256

Raised = Iterator[tuple[str, str]]


class Disturbance(NamedTuple):
    """What clients that took turns may have had in common."""

    drift: float  # the log of the last third's rate over the first's
    lost_share: float | None  # of a CPU set; None if something else disturbed the trial too


def flags_of(measurement: Measurement, figures: Mapping[str, float], group: WorkerGroup) -> dict[str, str]:
    """Each flag with its first cause."""
    flags = dict(measurement.flags)
    for name, cause in (
        *_of_window(measurement),
        *_of_disturbances(measurement),
        *_of_lost_time(measurement.usage),
        *_of_harness(figures, group),
        *(() if group.steps else of_evictions(group)),  # in a search, an eviction only fails its step
    ):
        flags.setdefault(name, cause)
    return flags


def of_host(usage: Usage) -> Raised:
    """Without signals, which a planned fault sends too."""
    yield from _of_limits(usage)
    yield from _of_lost_time(usage)


def of_evictions(group: WorkerGroup) -> Raised:
    if group.evictions:
        yield "evicted", group.why_evicted()


def disturbance_of(measurement: Measurement) -> Disturbance:
    lost = max(cpus.lost for cpus in measurement.usage.cpu_sets().values())
    return Disturbance(_drift(measurement), None if any(_of_disturbances(measurement)) else lost)


def without_shared_noise(
    flags: dict[str, str], own: Disturbance | None, others: Sequence[Disturbance]
) -> dict[str, str]:
    """What the other clients met in the same turns does not move a ratio, and the interval holds the rest."""
    if not own or not others:
        return flags
    least_lost = min(other.lost_share or 0 for other in others)
    is_shared = {
        "drifting": abs(own.drift - median(other.drift for other in others)) <= _DRIFT,
        "noisy-host": own.lost_share is not None
        and own.lost_share <= min(least_lost + _NOISE_SHARE, _MOST_SHARED_NOISE),
    }
    return {name: cause for name, cause in flags.items() if not is_shared.get(name)}


def _thirds(measurement: Measurement) -> list[float]:
    start_s, third_s = measurement.start_s, measurement.window_s / 3
    return [measurement.curve.rate(start_s + at * third_s, start_s + (at + 1) * third_s) for at in range(3)]


def _drift(measurement: Measurement) -> float:
    first, _, last = _thirds(measurement)
    return log((last + 1e-9) / (first + 1e-9))


def _of_window(measurement: Measurement) -> Raised:
    first, middle, last = _thirds(measurement)
    is_trend = min(first, last) <= middle <= max(first, last)
    # At a pace that was kept, the thirds differ only by where the batches fell.
    if not measurement.kept_up and is_trend and abs(_drift(measurement)) > _DRIFT:
        rates = format_figure(first), format_figure(last)
        yield "drifting", "{} messages a second in the first third, {} in the last".format(*rates)
    # Passes add up to a hair less than the time asked for.
    if measurement.window_s < 0.99 * _SHORT_WINDOW_S or measurement.messages < _FEW_MESSAGES:
        yield "short-window", f"{measurement.messages:,.0f} messages in {measurement.window_s:.2g} s"


def _of_disturbances(measurement: Measurement) -> Raised:
    usage = measurement.usage
    for stopped, process in usage.processes.items():
        if process.was_stopped:
            yield "noisy-host", f"the {stopped} was stopped by a signal for a while"
    yield from _of_limits(usage)
    if (cores := max(turn.waiting_cores for turn in measurement.turns)) > QUIET_CORES:
        yield "noisy-host", f"a waiting client used {cores:.0%} of a core in a turn; set `interleave: false`"


def _of_limits(usage: Usage) -> Raised:
    for name, cpu_set in usage.cpu_sets().items():
        if cpu_set.throttled_s and cpu_set.throttled_s >= _NOISE_SHARE * usage.host_ns / SECOND:
            yield "noisy-host", f"a cgroup limit throttled the {name} for {cpu_set.throttled_s:.2g} s"
    if usage.swapped_pages > _SWAPPED_PAGES:
        yield "noisy-host", f"the host swapped {usage.swapped_pages:,} pages"


def _of_lost_time(usage: Usage) -> Raised:
    least_share = max(_NOISE_SHARE, _NOISE_LEAST_S * SECOND / usage.host_ns)
    for name, cpu_set in usage.cpu_sets().items():
        whose = f"the {name}'s {'busy ' if cpu_set.cpus > 1 else ''}CPUs"
        if (stolen := cpu_set.of_work(cpu_set.steal)) > least_share:
            yield "noisy-host", f"the hypervisor stole {stolen:.0%} of {whose}"
        if (used := cpu_set.of_work(cpu_set.foreign)) > least_share:
            yield "noisy-host", f"other programs used {used:.0%} of {whose}"


def _of_harness(figures: Mapping[str, float], group: WorkerGroup) -> Raised:
    context = group.context
    if figures.get("ceiling_share", 0.0) > _HARNESS_BOUND_SHARE:
        yield "harness-bound", f"{figures['ceiling_share']:.0%} of the harness's ceiling"
    if not context.harness.library.hashed:
        yield "unhashed", "a stock tool"
    if context.run_context.profilers:
        yield "profiled", "by `fairlane profile`"
    elif any(context.entry.of(worker.role).options.get("profile") for worker in group.workers):
        yield "profiled", f"the profile is under logs/{context.stem}/"
