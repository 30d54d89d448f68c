"""A producer and perhaps its consumer: what produce, latency and capacity trials do alike."""

import time
from dataclasses import dataclass
from math import inf

from fairlane.kafka.admin import skew_of, total_of
from fairlane.model.clock import SECOND, ns, seconds_since
from fairlane.model.study import ROLES_OF_KIND
from fairlane.protocol.messages import Done, Follow, Histogram, Measure, Offsets, Produce
from fairlane.trials.errors import DisturbedError, InvalidError
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.measurement import Measurement, TrafficWatch
from fairlane.trials.measure.usage import Snapshot, Usage
from fairlane.trials.measure.warmup import FIRST_STRETCH_S, WarmupGauge, why_cold
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import check_commits, join_groups
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

NOTICE_S = 0.1  # how far ahead the workers hear of a window
_LATEST_SAMPLE_S = 1.0
_ARRIVAL_PATIENCE_S = 5.0
_REPLICATION_PATIENCE_S = 10.0

Counted = list[tuple[int, float]]  # a monotonic time, and the messages until then


@dataclass(frozen=True)
class Window:
    edges_ns: tuple[int, int]
    usage: Usage
    traffic: TrafficWatch


class Flow:
    def __init__(self, group: WorkerGroup) -> None:
        self._group = group
        self._context = group.context
        self._workload = group.context.workload
        self.producer, *consumers = group.start(*ROLES_OF_KIND[self._workload.kind])
        self.consumer = consumers[0] if consumers else None
        self.unacknowledged = group.settings_of(self.producer).get("acks") == "0"
        self._skipped = 0  # deliveries that the consumer was moved past
        self._has_measured = False
        self.lost_share = 0.0  # of the records reported as sent; above 0 only with acks=0
        self._figures = join_groups(group, self.consumer) if self.consumer else {}
        self.move_consumer(self._context.end_offsets())
        self.origin_ns = time.monotonic_ns()

    def clock(self, at_ns: int) -> float:
        return (at_ns - self.origin_ns) / SECOND

    def warm_at(self, rate: float | None, longest_s: float = FIRST_STRETCH_S) -> None:
        producer, before = self.producer, self.producer.messages
        producer.send(Produce(at_ns=time.monotonic_ns(), rate=rate))
        gauge = WarmupGauge(self._group, longest_s)
        if not self._group.wait_while_moving(
            producer,
            lambda: producer.counts.failed or gauge.is_over(producer.messages - before),
            patience_s=30 + (2 / rate if rate else 0),
            limit_s=inf,
        ):
            raise producer.fault("had no record acknowledged for 30 s")
        self.fail_early()

    def announce(self, start_ns: int, end_ns: int) -> None:
        """Tells the workers of a window, which replaces any that was discarded."""
        for worker in self._group.workers:
            worker.send(Measure(start_ns=start_ns, end_ns=end_ns, reset=self._has_measured))
        self._has_measured = True

    def discards(self, window: Window) -> bool:
        """True if the window was cold, and these workers are to measure another."""
        libraries = [self._context.harness_of(worker.role).library for worker in self._group.workers]
        return (
            why_cold(window.usage) is not None
            and all("repeats" in library.features for library in libraries)
            and self._context.warmup_limit.discard_window()
        )

    def fail_early(self) -> None:
        if self.producer.counts.failed:
            checks.check_sends(self._group.stop(self.producer, drain_s=1))

    def halt(self) -> int:
        """Has the producer send nothing more, and gives the time."""
        asked_ns = time.monotonic_ns()
        self.producer.send(Produce(at_ns=asked_ns, rate=0))
        return asked_ns

    def drain_producer(self, halted_ns: int) -> Offsets:
        """Gives the topics' ends."""
        producer = self.producer
        self._group.await_ticks_after(halted_ns + ns(NOTICE_S))
        if not self._group.wait_while_moving(
            producer, lambda: producer.counts.attempted <= producer.messages + producer.counts.failed
        ):
            raise producer.fault("did not drain its queue")
        self.fail_early()
        return self._settled_ends()

    def pause(self) -> None:
        self.move_consumer(self.drain_producer(self.halt()))

    def move_consumer(self, ends: Offsets) -> None:
        if self.consumer:
            self.consumer.send(Follow(offsets=ends))
            if total_of(ends) or self._workload.groups:
                self._group.await_ticks_after(time.monotonic_ns() + ns(0.5))
            self._skipped = total_of(ends) * self._workload.fan_out - self.consumer.messages

    def await_arrivals(self, ends: Offsets) -> int:
        """Gives how many deliveries are still missing when the consumer's count has come to rest."""
        if not (consumer := self.consumer):
            return 0
        expected = total_of(ends) * self._workload.fan_out - self._skipped
        self._group.wait_while_moving(
            consumer, lambda: consumer.messages >= expected, patience_s=_ARRIVAL_PATIENCE_S
        )
        return max(0, expected - consumer.messages)

    def require_arrivals(self, ends: Offsets) -> None:
        if missing := self.await_arrivals(ends):
            raise InvalidError(
                f"{missing:,} stored records were lost: they never reached the consumer, "
                "or it fell so far behind that retention took them"
            )

    def edge(self, at_ns: int) -> Snapshot:
        self._group.wait_until(at_ns)
        snapshot = self._group.snapshot()
        if (late_s := seconds_since(at_ns)) > _LATEST_SAMPLE_S:
            raise DisturbedError(
                f"the orchestrator was held up, and read the window's edge {late_s:.1f} s late"
            )
        return snapshot

    def finish(self) -> Done:
        """Stops both workers and verifies their work. Gives the producer's `done`."""
        done = self._group.stop(self.producer)
        checks.check_sends(done)
        ends, hashed = self._settled_ends(), self._context.harness.library.hashed
        stored, verified = total_of(ends), self._group.verified
        if not self.unacknowledged:
            checks.check_stored(done.acknowledged, stored)
        verified.append("counts")
        self.lost_share = max(0, done.acknowledged - stored) / max(1, done.acknowledged)
        if self.consumer:
            self.require_arrivals(ends)
            checks.check_delivery(
                self._context, done, self._group.stop(self.consumer), stored - done.acknowledged
            )
            verified.append("delivery")
            check_commits(self._group)
        if hashed and checks.check_read_back(self._context, ends):
            verified.append("read-back")
        if hashed:  # a stock tool is ended, not drained, so its count trails the topic's
            self._figures["excess_records"] = stored - done.acknowledged
        if stored:
            self._figures["partition_skew"] = skew_of(ends)
        return done

    def counted(self, worker: Worker) -> Counted:
        """Each record once, however many groups receive it."""
        copies = self._workload.fan_out if worker is self.consumer else 1
        return [(point.at_ns, point.messages / copies) for point in worker.points]

    def measurement(
        self, counts: Counted, window: Window, histograms: dict[str, Histogram], messages: float | None = None
    ) -> Measurement:
        """After `finish`. Without `messages`, they are read from the counts at the window's edges."""
        window_ns = window.edges_ns
        start_s, end_s = map(self.clock, window_ns)
        counter = self.consumer or self.producer
        curve = Curve((self.clock(at_ns), count) for at_ns, count in counts)
        messages = curve.between(start_s, end_s) if messages is None else messages
        measurement = Measurement(
            curve=curve,
            start_s=start_s,
            end_s=end_s,
            messages=messages,
            bytes=messages * self._mean_size(counter, *window_ns),
            usage=window.usage,
            clock=self.clock,
            phases_s={"warmup": start_s, "window": end_s - start_s, "drain": seconds_since(window_ns[1])},
            gc_s=self._longest_gc_s(*window_ns),
            histograms=histograms,
            figures=dict(self._figures),
        )
        if self.unacknowledged:
            histograms.pop("ack", None)
            names = ("ack_p50_ms", "ack_p99_ms", "saturated_ack_p99_ms")
            measurement.unavailable |= dict.fromkeys(names, "with acks=0 the broker acknowledges nothing")
        if cold := why_cold(window.usage):
            measurement.flags["cold"] = cold
        return measurement

    def _settled_ends(self) -> Offsets:
        """After the last report, a broker may still be storing records (acks=0), or its followers may."""
        ends, moved_ns = self._context.end_offsets(), time.monotonic_ns()
        patience_s = _REPLICATION_PATIENCE_S if self._workload.replication != 1 else 0.3 * self.unacknowledged
        while total_of(ends) < self.producer.messages and seconds_since(moved_ns) < patience_s:
            self._group.wait_until(time.monotonic_ns() + ns(0.1))
            earlier, ends = ends, self._context.end_offsets()
            moved_ns = moved_ns if ends == earlier else time.monotonic_ns()
        return ends

    def _mean_size(self, worker: Worker, start_ns: int, end_ns: int) -> float:
        messages = Curve((point.at_ns, point.messages) for point in worker.points).between(start_ns, end_ns)
        size = Curve((point.at_ns, point.bytes) for point in worker.points).between(start_ns, end_ns)
        # A tick's two counts may be a record apart, which shows where records are few and large.
        sizes_vary = self._workload.payload.source == "file"
        is_counted = sizes_vary and messages and size and self._context.harness.library.hashed
        return size / messages if is_counted else self._context.pool.mean_size

    def _longest_gc_s(self, start_ns: int, end_ns: int) -> float | None:
        pauses = [
            Curve(points).between(start_ns, end_ns) / SECOND
            for worker in self._group.workers
            if (points := [(point.at_ns, point.gc_ns) for point in worker.points if point.gc_ns is not None])
        ]
        return max(pauses, default=None)
