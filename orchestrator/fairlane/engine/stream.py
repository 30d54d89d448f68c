"""Produce and latency trials: warm up, measure without a pause, drain, verify."""

import time
from math import inf

from fairlane.engine import checks
from fairlane.engine.crew import Crew
from fairlane.engine.curve import Curve
from fairlane.engine.faults import DisturbedError, EmptyWindowError, InvalidError
from fairlane.engine.ledger import LOOK_BACK_S
from fairlane.engine.measurement import Measurement, TrafficWatch
from fairlane.engine.usage import Snapshot, Usage
from fairlane.engine.warmup import LONGEST_AUTO_S, WarmupGauge
from fairlane.engine.worker import Worker
from fairlane.kafka.admin import total_of
from fairlane.kafka.metrics import produce_figures
from fairlane.model.clock import SECOND, ns, seconds_since
from fairlane.model.study import ROLES_OF_KIND
from fairlane.protocol.messages import Done, Follow, Measure, Offsets, Produce

_NOTICE_S = 0.1  # how far ahead the workers hear of the window
_LATEST_SAMPLE_S = 1.0
_CATCH_UP_S = 5.0
_ARRIVAL_PATIENCE_S = 5.0
# A pause this long at a window's edge moves the count without showing that the rate is too high.
_RATE_SLACK_S = 0.05


class StreamTrial:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._setting = crew.setting
        self._workload = crew.setting.workload
        self._producer, *consumers = crew.start(*ROLES_OF_KIND[self._workload.kind])
        self._consumer = consumers[0] if consumers else None
        self._traffic = TrafficWatch(crew.setting, "produce")
        self._stored_at: list[tuple[int, int]] = []
        self._skipped = 0  # stored records that the consumer was moved past without receiving them
        self._gave_up = False
        self._unacknowledged = crew.settings_of(self._producer).get("acks") == "0"
        # With acks=0 a delivery report only means written to a socket, and a stock tool reports too coarsely.
        self._broker_counts = self._unacknowledged or not self._setting.harness.library.hashed

    def run(self) -> Measurement:
        self._move_consumer(self._setting.end_offsets())
        origin_ns = time.monotonic_ns()
        self._warm_up()
        self._traffic.read()
        start_ns = time.monotonic_ns() + ns(_NOTICE_S)
        end_ns = start_ns + ns(self._workload.duration_s)
        usage = self._measure(start_ns, end_ns)
        self._traffic.read()
        done = self._drain(end_ns)
        drain_s = seconds_since(end_ns)
        excess = self._verify(done, end_ns)

        def clock(at_ns: int) -> float:
            return (at_ns - origin_ns) / SECOND

        start_s, end_s = clock(start_ns), clock(end_ns)
        counter = self._consumer or self._producer
        measurement = Measurement(
            curve=Curve((clock(at_ns), count) for at_ns, count in self._counts(counter, start_ns, end_ns)),
            start_s=start_s,
            end_s=end_s,
            bytes=Curve((clock(point.at_ns), point.bytes) for point in counter.points).between(
                start_s, end_s
            ),
            usage=usage,
            clock=clock,
            phases_s={"warmup": start_s, "window": end_s - start_s, "drain": drain_s},
            gc_s=self._longest_gc_s(start_ns, end_ns),
            # A stock tool is ended, not drained, so its count trails the topic's.
            figures={"excess_records": excess} if self._setting.harness.library.hashed else {},
        )
        if self._broker_counts and not self._consumer:
            measurement.bytes = measurement.messages * self._setting.pool.mean_size
        if not measurement.messages:
            raise EmptyWindowError("no message got through in the window")
        self._traffic.add_figures(measurement, produce_figures)
        self._add_latency(measurement, done, start_ns, end_ns)
        if self._gave_up:
            measurement.flags["cold"] = f"a JIT was still busy after {LONGEST_AUTO_S:.0f} s of warm-up"
        return measurement

    def _warm_up(self) -> None:
        rate, longest_s = self._workload.rate, LONGEST_AUTO_S
        if rate and self._workload.warmup.is_auto and self._setting.harness.library.jit:
            # At a low rate a JIT would take minutes to find the hot code.
            began_ns = time.monotonic_ns()
            self._warm_at(None, longest_s)
            longest_s = max(longest_s - seconds_since(began_ns), 5 * LOOK_BACK_S)
            self._pause()
        self._warm_at(rate, longest_s)

    def _warm_at(self, rate: float | None, longest_s: float) -> None:
        producer, before = self._producer, self._producer.messages
        producer.send(Produce(at_ns=time.monotonic_ns(), rate=rate))
        gauge = WarmupGauge(self._crew, longest_s)
        if not self._crew.wait_while_moving(
            producer,
            lambda: producer.counts.failed or gauge.is_over(producer.messages - before),
            patience_s=30 + (2 / rate if rate else 0),
            limit_s=inf,
        ):
            raise producer.fault("had no record acknowledged for 30 s")
        self._fail_early()
        self._gave_up = gauge.gave_up

    def _fail_early(self) -> None:
        if self._producer.counts.failed:
            checks.check_sends(self._crew.stop(self._producer, drain_s=1))

    def _pause(self) -> None:
        producer, asked_ns = self._producer, time.monotonic_ns()
        producer.send(Produce(at_ns=asked_ns, rate=0))
        self._crew.await_ticks_after(asked_ns + ns(_NOTICE_S))
        if not self._crew.wait_while_moving(
            producer, lambda: producer.counts.attempted <= producer.messages + producer.counts.failed
        ):
            raise producer.fault("did not drain its queue after the warm-up")
        self._fail_early()
        self._move_consumer(self._settled_ends())

    def _settled_ends(self) -> Offsets:
        ends = self._setting.end_offsets()
        # With acks=0 the broker is still storing records after the last delivery report.
        while self._unacknowledged and total_of(ends) < self._producer.messages:
            self._crew.wait_until(time.monotonic_ns() + ns(0.3))
            earlier, ends = ends, self._setting.end_offsets()
            if ends == earlier:
                break
        return ends

    def _move_consumer(self, ends: Offsets) -> None:
        if self._consumer:
            self._consumer.send(Follow(offsets=ends))
            if total_of(ends):
                self._crew.await_ticks_after(time.monotonic_ns() + ns(0.5))
            self._skipped = total_of(ends) - self._consumer.messages

    def _measure(self, start_ns: int, end_ns: int) -> Usage:
        for worker in self._crew.workers:
            worker.send(Measure(start_ns=start_ns, end_ns=end_ns))
        usage = Usage(self._crew.ledgers, self._setting.rig.cpus)
        usage.add(self._edge(start_ns), self._edge(end_ns))
        return usage

    def _edge(self, at_ns: int) -> Snapshot:
        self._crew.wait_until(at_ns)
        snapshot = self._crew.snapshot()
        if (late_s := seconds_since(at_ns)) > _LATEST_SAMPLE_S:
            raise DisturbedError(
                f"the orchestrator was held up, and read the window's edge {late_s:.1f} s late"
            )
        if self._broker_counts:
            asked_ns = time.monotonic_ns()
            stored = self._setting.stored()
            self._stored_at.append(((asked_ns + time.monotonic_ns()) // 2, stored))
        return snapshot

    def _drain(self, end_ns: int) -> Done:
        producer = self._producer
        if self._workload.rate:
            # The window's last records must travel in batches as full as the others'.
            self._crew.await_ticks_after(end_ns + ns(_NOTICE_S))
            self._crew.wait(lambda: self._has_sent_through(end_ns), _CATCH_UP_S)
        self._crew.await_ticks_after(end_ns)
        done = self._crew.stop(producer)
        checks.check_sends(done)
        return done

    def _has_sent_through(self, at_ns: int) -> bool:
        return (self._producer.next_due_ns or at_ns) >= at_ns

    def _verify(self, done: Done, end_ns: int) -> int:
        """Gives the number of records stored beyond those acknowledged."""
        ends = self._settled_ends()
        stored, verified = total_of(ends), self._crew.verified
        if not self._unacknowledged:
            checks.check_stored(done.acknowledged, stored)
        verified.append("counts")
        if self._workload.rate and self._has_sent_through(end_ns):
            due = self._workload.rate * self._workload.duration_s
            checks.check_schedule(done.window.count, due, self._workload.instances)
        if self._consumer:
            checks.check_delivery(
                done, self._await_arrivals(self._consumer, stored), stored - done.acknowledged
            )
            verified.append("delivery")
        if self._setting.harness.library.hashed and checks.check_read_back(self._setting, ends):
            verified.append("read-back")
        return stored - done.acknowledged

    def _await_arrivals(self, consumer: Worker, stored: int) -> Done:
        expected = stored - self._skipped
        self._crew.wait_while_moving(
            consumer, lambda: consumer.messages >= expected, patience_s=_ARRIVAL_PATIENCE_S
        )
        done = self._crew.stop(consumer)
        if done.received < expected:
            raise InvalidError(
                f"{expected - done.received:,} stored records were lost: they never reached the consumer, "
                "or it fell so far behind that retention took them"
            )
        return done

    def _counts(self, counter: Worker, start_ns: int, end_ns: int) -> list[tuple[int, float]]:
        ticks = [(point.at_ns, float(point.messages)) for point in counter.points]
        if not self._broker_counts or counter is not self._producer:
            return ticks
        # The broker gives the window's total, and the ticks only the curve's shape.
        (first_ns, first), (last_ns, last) = self._stored_at
        stored = (last - first) * (end_ns - start_ns) / (last_ns - first_ns)
        if claimed := Curve(ticks).between(start_ns, end_ns):
            return [(at_ns, count * stored / claimed) for at_ns, count in ticks]
        return [(start_ns, 0.0), (end_ns, stored)]

    def _longest_gc_s(self, start_ns: int, end_ns: int) -> float | None:
        pauses = [
            Curve(points).between(start_ns, end_ns) / SECOND
            for worker in self._crew.workers
            if (points := [(point.at_ns, point.gc_ns) for point in worker.points if point.gc_ns is not None])
        ]
        return max(pauses, default=None)

    def _add_latency(self, measurement: Measurement, done: Done, start_ns: int, end_ns: int) -> None:
        histograms = dict(done.histograms)
        if self._consumer and self._consumer.done:
            histograms["e2e"] = self._consumer.done.histograms.get("e2e", [])
        if self._unacknowledged:
            histograms.pop("ack", None)
            reason = "with acks=0 the broker acknowledges nothing"
            measurement.unavailable |= dict.fromkeys(
                ("ack_p50_ms", "ack_p99_ms", "saturated_ack_p99_ms"), reason
            )
        if rate := self._workload.rate:
            achieved = Curve(self._counts(self._producer, start_ns, end_ns)).between(start_ns, end_ns)
            due = rate * measurement.window_s
            shortfall = due - achieved > max(0.01 * due, rate * _RATE_SLACK_S + 1)
            if shortfall or not self._has_sent_through(end_ns):
                reached = achieved / measurement.window_s
                measurement.flags["rate-not-reached"] = f"{reached:,.0f} of {rate:,.0f} messages a second"
            if not self._has_sent_through(end_ns):
                histograms = {}
                reason = "records due in the window were never sent, so any figure would be too low"
                names = ("ack_p50_ms", "ack_p99_ms", "e2e_p50_ms", "e2e_p99_ms", "e2e_p999_ms")
                measurement.unavailable |= dict.fromkeys(names, reason)
        measurement.histograms = histograms
