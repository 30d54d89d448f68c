"""Produce and latency trials: warm up, measure without a pause, drain, verify."""

import time

from fairlane.engine import checks
from fairlane.engine.crew import Crew
from fairlane.engine.curve import Curve
from fairlane.engine.faults import EmptyWindowError
from fairlane.engine.flow import NOTICE_S, Counted, Flow
from fairlane.engine.ledger import LOOK_BACK_S
from fairlane.engine.measurement import Measurement, TrafficWatch
from fairlane.engine.usage import Snapshot, Usage
from fairlane.engine.warmup import LONGEST_AUTO_S
from fairlane.engine.worker import Worker
from fairlane.kafka.metrics import produce_figures
from fairlane.model.clock import ns, seconds_since
from fairlane.model.metrics import LATENCIES
from fairlane.protocol.messages import Measure

_CATCH_UP_S = 5.0
# A pause this long at a window's edge moves the count without showing that the rate is too high.
_RATE_SLACK_S = 0.05


class StreamTrial:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._setting = crew.setting
        self._workload = crew.setting.workload
        self._flow = Flow(crew)
        self._stored_at: list[tuple[int, int]] = []
        # With acks=0 a delivery report only means written to a socket, and a stock tool reports too coarsely.
        self._broker_counts = self._flow.unacknowledged or not self._setting.harness.library.hashed

    def run(self) -> Measurement:
        flow, workload, traffic = self._flow, self._workload, TrafficWatch(self._setting, "produce")
        self._warm_up()
        traffic.read()
        start_ns = time.monotonic_ns() + ns(NOTICE_S)
        end_ns = start_ns + ns(workload.duration_s)
        usage = self._measure(start_ns, end_ns)
        traffic.read()
        self._await_last_records(end_ns)
        done = flow.finish()
        if workload.rate and self._has_sent_through(end_ns):
            checks.check_schedule(done.window.count, workload.rate * workload.duration_s, workload.instances)

        histograms = dict(done.histograms)
        if flow.consumer and flow.consumer.done:
            histograms["e2e"] = flow.consumer.done.histograms.get("e2e", [])
        counts = self._counts(flow.consumer or flow.producer, start_ns, end_ns)
        measurement = flow.measurement(counts, (start_ns, end_ns), usage, histograms)
        if not measurement.messages:
            raise EmptyWindowError("no message got through in the window")
        traffic.add_figures(measurement, produce_figures)
        if workload.rate:
            self._judge_rate(measurement, workload.rate, start_ns, end_ns)
        return measurement

    def _warm_up(self) -> None:
        flow, rate, longest_s = self._flow, self._workload.rate, LONGEST_AUTO_S
        # At a low rate a JIT would take minutes to find the hot code.
        needs_haste = rate and self._workload.warmup.is_auto and self._setting.has_jit
        if needs_haste and self._setting.cluster.spec.may_run_unpaced:
            flow.warm_at(None, longest_s)
            longest_s = max(longest_s - seconds_since(flow.origin_ns), 5 * LOOK_BACK_S)
            flow.pause()
        flow.warm_at(rate, longest_s)

    def _measure(self, start_ns: int, end_ns: int) -> Usage:
        for worker in self._crew.workers:
            worker.send(Measure(start_ns=start_ns, end_ns=end_ns))
        usage = Usage(self._crew.ledgers, self._setting.rig.cpus)
        usage.add(self._edge(start_ns), self._edge(end_ns))
        return usage

    def _edge(self, at_ns: int) -> Snapshot:
        snapshot = self._flow.edge(at_ns)
        if self._broker_counts:
            asked_ns = time.monotonic_ns()
            stored = self._setting.stored()
            self._stored_at.append(((asked_ns + time.monotonic_ns()) // 2, stored))
        return snapshot

    def _await_last_records(self, end_ns: int) -> None:
        if self._workload.rate:
            # The window's last records must travel in batches as full as the others'.
            self._crew.await_ticks_after(end_ns + ns(NOTICE_S))
            self._crew.wait(lambda: self._has_sent_through(end_ns), _CATCH_UP_S)
        self._crew.await_ticks_after(end_ns)

    def _has_sent_through(self, at_ns: int) -> bool:
        return (self._flow.producer.next_due_ns or at_ns) >= at_ns

    def _counts(self, counter: Worker, start_ns: int, end_ns: int) -> Counted:
        ticks = self._flow.counted(counter)
        if not self._broker_counts or counter is not self._flow.producer:
            return ticks
        # The broker gives the window's total, and the ticks only the curve's shape.
        (first_ns, first), (last_ns, last) = self._stored_at
        stored = (last - first) * (end_ns - start_ns) / (last_ns - first_ns)
        if claimed := Curve(ticks).between(start_ns, end_ns):
            return [(at_ns, count * stored / claimed) for at_ns, count in ticks]
        return [(start_ns, 0.0), (end_ns, stored)]

    def _judge_rate(self, measurement: Measurement, rate: float, start_ns: int, end_ns: int) -> None:
        achieved = Curve(self._counts(self._flow.producer, start_ns, end_ns)).between(start_ns, end_ns)
        due = rate * measurement.window_s
        shortfall = due - achieved > max(0.01 * due, rate * _RATE_SLACK_S + 1)
        if shortfall or not self._has_sent_through(end_ns):
            reached = achieved / measurement.window_s
            measurement.flags["rate-not-reached"] = f"{reached:,.0f} of {rate:,.0f} messages a second"
        if not self._has_sent_through(end_ns):
            measurement.histograms = {}
            reason = "records due in the window were never sent, so any figure would be too low"
            measurement.unavailable |= dict.fromkeys(LATENCIES, reason)
