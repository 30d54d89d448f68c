"""Produce and latency trials: warm up, measure without a pause, drain, verify."""

import time

from fairlane.kafka.metrics import produce_figures
from fairlane.model.clock import SECOND, ns, seconds_since
from fairlane.model.metrics import LATENCIES
from fairlane.model.numbers import format_figure
from fairlane.protocol.messages import Histogram
from fairlane.trials.errors import EmptyWindowError
from fairlane.trials.kinds.flow import NOTICE_S, Counted, Flow, Window
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.measurement import Measurement, TrafficWatch
from fairlane.trials.measure.pace import RATE_TOLERANCE, catch_up_s, due_in_window, kept_up
from fairlane.trials.measure.usage import Snapshot, Usage
from fairlane.trials.measure.warmup import FIRST_STRETCH_S, LATER_STRETCH_S
from fairlane.trials.verify import checks
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

_LEAST_PACED_WARMUP_S = 10.0


class StreamTrial:
    def __init__(self, group: WorkerGroup) -> None:
        self._group = group
        self._context = group.context
        self._workload = group.context.workload
        self._flow = Flow(group)
        self._stored_at: list[tuple[int, int]] = []
        # With acks=0 a delivery report only means written to a socket, and a stock tool reports too coarsely.
        self._broker_counts = self._flow.unacknowledged or not self._context.harness.library.hashed

    def run(self) -> Measurement:
        flow, rate = self._flow, self._workload.rate
        self._warm_up()
        window = self._measure()
        while flow.discards(window):
            if self._behind(window):  # the next window must not start with this one's backlog
                flow.pause()
            flow.warm_at(rate, LATER_STRETCH_S)
            window = self._measure()
        behind = self._behind(window)
        flow.finish()

        measurement = self._paced(window, rate, behind) if rate else self._unpaced(window)
        if not measurement.messages:
            raise EmptyWindowError("no message got through in the window")
        window.traffic.add_figures(measurement, produce_figures)
        return measurement

    def _warm_up(self) -> None:
        flow, rate, longest_s = self._flow, self._workload.rate, FIRST_STRETCH_S
        # At a low rate a JIT would take minutes to find the hot code.
        needs_haste = rate and self._workload.warmup.is_auto and self._context.has_jit
        if needs_haste and self._context.cluster.spec.may_run_unpaced:
            flow.warm_at(None, longest_s)
            longest_s = max(longest_s - seconds_since(flow.origin_ns), _LEAST_PACED_WARMUP_S)
            flow.pause()
        flow.warm_at(rate, longest_s)

    def _measure(self) -> Window:
        group, rate, duration_s = self._group, self._workload.rate, self._workload.duration_s
        traffic, usage = (
            TrafficWatch(self._context, "produce"),
            Usage(group.histories, self._context.run_context.cpus),
        )
        traffic.read()
        start_ns = time.monotonic_ns() + ns(NOTICE_S)
        end_ns = start_ns + ns(due_in_window(rate, duration_s) / rate if rate else duration_s)
        self._flow.announce(start_ns, end_ns)
        usage.add(self._edge(start_ns), self._edge(end_ns))
        traffic.read()
        window = Window((start_ns, end_ns), usage, traffic)
        # The load goes on, since the window's last records must travel in batches as full as the others'.
        group.await_ticks_after(end_ns + ns(NOTICE_S) if rate else end_ns)
        group.wait(lambda: not self._behind(window), catch_up_s(duration_s) + group.holdback_s)
        return window

    def _edge(self, at_ns: int) -> Snapshot:
        snapshot = self._flow.edge(at_ns)
        if self._broker_counts:
            asked_ns = time.monotonic_ns()
            stored = self._context.stored()
            self._stored_at.append(((asked_ns + time.monotonic_ns()) // 2, stored))
        return snapshot

    def _behind(self, window: Window) -> Worker | None:
        """The first worker that has not kept up with the rate."""
        group, workload = self._group, self._workload
        if not workload.rate:
            return None
        if not self._has_sent(window):
            return self._flow.producer
        for worker in group.workers:
            counted = self._flow.counted(worker)
            if not kept_up(counted, window.edges_ns, workload.rate):
                return worker
        return None

    def _has_sent(self, window: Window) -> bool:
        end_ns = window.edges_ns[1]
        return (self._flow.producer.next_due_ns or end_ns) >= end_ns

    def _unpaced(self, window: Window) -> Measurement:
        return self._flow.measurement(self._counts(self._flow.producer, window), window, self._histograms())

    def _paced(self, window: Window, rate: float, behind: Worker | None) -> Measurement:
        flow, workload = self._flow, self._workload
        assert flow.producer.done
        sent, has_sent = flow.producer.done.window.count, self._has_sent(window)
        if has_sent:
            checks.check_schedule(sent, due_in_window(rate, workload.duration_s), workload.instances)
        if flow.lost_share > RATE_TOLERANCE:
            behind = flow.producer
        # With the rate kept, a record counts in the window in which it was due, whenever its batch left.
        measurement = flow.measurement(
            self._counts(flow.consumer or flow.producer, window),
            window,
            self._histograms() if has_sent else {},
            None if behind else sent,
        )
        measurement.kept_up = behind is None
        if behind:
            reached = format_figure(Curve(self._counts(behind, window)).rate(*window.edges_ns) * SECOND)
            measurement.flags["rate-not-reached"] = (
                f"the {behind.name} reached {reached} of {format_figure(rate)} messages a second"
            )
        if not has_sent:
            reason = "records due in the window were never sent, so any figure would be too low"
            measurement.unavailable |= dict.fromkeys(LATENCIES, reason)
        return measurement

    def _histograms(self) -> dict[str, Histogram]:
        producer, consumer = self._flow.producer, self._flow.consumer
        histograms = dict(producer.done.histograms) if producer.done else {}
        if consumer and consumer.done:
            histograms["e2e"] = consumer.done.histograms.get("e2e", [])
        return histograms

    def _counts(self, counter: Worker, window: Window) -> Counted:
        ticks, (start_ns, end_ns) = self._flow.counted(counter), window.edges_ns
        if not self._broker_counts or counter is not self._flow.producer:
            return ticks
        # The broker gives the window's total, and the ticks only the curve's shape.
        (first_ns, first), (last_ns, last) = self._stored_at[-2:]
        stored = (last - first) * (end_ns - start_ns) / (last_ns - first_ns)
        if claimed := Curve(ticks).between(start_ns, end_ns):
            return [(at_ns, count * stored / claimed) for at_ns, count in ticks]
        return [(start_ns, 0.0), (end_ns, stored)]
