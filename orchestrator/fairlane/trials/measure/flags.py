"""Raises the flags of model/flags.py from a trial's evidence."""

from collections.abc import Iterator, Mapping

from fairlane.model.clock import SECOND
from fairlane.model.numbers import format_figure
from fairlane.trials.measure.measurement import Measurement
from fairlane.trials.workers.group import WorkerGroup

_DRIFT = 1.2
_SHORT_WINDOW_S = 2.0
_FEW_MESSAGES = 1000
_SATURATED = 0.9
# A broker's thread adds up its idle time only when it wakes, at least every 0.3 s.
_SHORTEST_IDLE_SHARE_S = 1.0
_HARNESS_BOUND_SHARE = 0.2
_NOISE_SHARE = 0.05
_NOISE_LEAST_S = 0.05  # /proc/stat counts in hundredths of a second
_SWAPPED_PAGES = 256

Raised = Iterator[tuple[str, str]]


def flags_of(measurement: Measurement, figures: Mapping[str, float], group: WorkerGroup) -> dict[str, str]:
    """Each flag with its first cause."""
    flags = dict(measurement.flags)
    for name, cause in (
        *_of_window(measurement),
        *_of_limits(measurement, figures),
        *_of_host(measurement),
        *_of_setup(group),
    ):
        flags.setdefault(name, cause)
    return flags


def _of_window(measurement: Measurement) -> Raised:
    start_s, end_s, third_s = measurement.start_s, measurement.end_s, measurement.window_s / 3
    rates = (
        measurement.curve.rate(start_s, start_s + third_s),
        measurement.curve.rate(end_s - third_s, end_s),
    )
    # At a pace that was kept, the thirds differ only by where the batches fell.
    if not measurement.kept_up and max(rates) > _DRIFT * min(rates):
        first, last = map(format_figure, rates)
        yield "drifting", f"{first} messages a second in the first third, {last} in the last"
    # Passes add up to a hair less than the time asked for.
    if measurement.window_s < 0.99 * _SHORT_WINDOW_S or measurement.messages < _FEW_MESSAGES:
        yield "short-window", f"{measurement.messages:,.0f} messages in {measurement.window_s:.2g} s"


def _of_limits(measurement: Measurement, figures: Mapping[str, float]) -> Raised:
    cpus = measurement.usage.cpu_sets().get("broker")
    if cpus and cpus.own >= _SATURATED:
        yield "broker-bound", f"its CPUs were {cpus.own:.0%} busy"
    # A thread that waits for a CPU which other programs hold is not idle either.
    if cpus and cpus.busy - cpus.own < 1 - _SATURATED and measurement.window_s >= _SHORTEST_IDLE_SHARE_S:
        for name, what in (
            ("network_idle_share", "busiest network thread was"),
            ("handler_idle_share", "handlers were"),
        ):
            if figures.get(name, 1.0) <= 1 - _SATURATED:
                yield "broker-bound", f"its {what} {figures[name]:.0%} idle"
    if figures.get("ceiling_share", 0.0) > _HARNESS_BOUND_SHARE:
        yield "harness-bound", f"{figures['ceiling_share']:.0%} of the harness's ceiling"


def _of_host(measurement: Measurement) -> Raised:
    usage = measurement.usage
    for stopped, process in usage.processes.items():
        if process.was_stopped:
            yield "noisy-host", f"the {stopped} was stopped by a signal for a while"
    least_share = max(_NOISE_SHARE, _NOISE_LEAST_S * SECOND / usage.host_ns)
    for name, cpu_set in usage.cpu_sets().items():
        if cpu_set.steal > least_share:
            yield "noisy-host", f"the hypervisor stole {cpu_set.steal:.0%} of the {name}'s CPUs"
        if cpu_set.foreign > least_share:
            yield "noisy-host", f"other programs used {cpu_set.foreign:.0%} of the {name}'s CPUs"
        if cpu_set.throttled_s:
            yield "noisy-host", f"a cgroup limit throttled the {name} for {cpu_set.throttled_s:.2g} s"
    if usage.swapped_pages > _SWAPPED_PAGES:
        yield "noisy-host", f"the host swapped {usage.swapped_pages:,} pages"


def _of_setup(group: WorkerGroup) -> Raised:
    context, layout = group.context, group.context.run_context.cpus
    if layout.client & (layout.broker | layout.orchestrator):
        yield "shared-cpus", "the client shared a CPU with the broker"
    if context.workload.is_followed and layout.producer & layout.consumer:
        yield "shared-cpus", "the producer and the consumer shared a CPU"
    if (nodes := len(context.cluster.nodes)) > layout.broker_cores:
        yield "shared-cpus", f"{nodes} nodes had fewer cores than one each"
    if not context.harness.library.hashed:
        yield "unhashed", "a stock tool"
    if any(context.entry.of(worker.role).options.get("profile") for worker in group.workers):
        yield "profiled", f"the profile is under logs/{context.stem}/"
