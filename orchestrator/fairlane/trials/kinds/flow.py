"""A producer and perhaps its consumer: what all trials but consume do alike."""

import time
from collections.abc import Callable, Sequence
from math import inf

from fairlane.clients.library import Feature
from fairlane.clients.polls import poll_share
from fairlane.common.clock import SECOND, ns, seconds_since
from fairlane.common.sizes import GIB
from fairlane.kafka.admin import skew_of, total_of
from fairlane.kafka.metrics import load_figures, produce_figures
from fairlane.model.kinds import LONGEST_CATCH_UP_S
from fairlane.protocol.messages import Done, Histogram, Measure, Offsets, Produce, Tallied, Tally
from fairlane.trials.kinds import ramp
from fairlane.trials.kinds.follower import Follower
from fairlane.trials.measure.curve import Counted, Curve
from fairlane.trials.measure.figures import transaction_figures
from fairlane.trials.measure.measurement import Measurement, Span, Tallies, Turn
from fairlane.trials.measure.usage import Snapshot
from fairlane.trials.measure.warmup import FIRST_STRETCH_S, LATER_STRETCH_S, WarmupGauge
from fairlane.trials.outcome import DisturbedError, InvalidError
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import check_commits, join_groups
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

NOTICE_S = 0.1  # how far ahead the workers hear of a window
_LATEST_SAMPLE_S = 1.0
_REPORT_PATIENCE_S = 20.0
_DEEP_QUEUE_S = 5.0
_REPLICATION_PATIENCE_S = 10.0
_ANSWER_S = 10.0
_CATCH_UP_S = 0.2
_LEAST_PACED_WARMUP_S = 10.0
_MOST_UNPACED_INSTANCES = 4  # whose buffers of 32 MiB fit the usual heap


class Flow:
    def __init__(self, group: WorkerGroup) -> None:
        self._group = group
        self._context = group.context
        self._workload = group.context.workload
        self.producer, *consumers = group.start(*self._context.kind.roles)
        self.consumer = consumers[0] if consumers else None
        self.unacknowledged = group.settings_of(self.producer).get("acks") == "0"
        self.follower = Follower(group, self.producer, self.consumer) if self.consumer else None
        self._backlog_written = 0  # by the reference producer
        self._backlog_ends: Offsets = {}
        self._has_open_window = False
        self._tallies = {worker: Tallies() for worker in group.workers}
        self.is_paused = True
        self.lost_share = 0.0  # of the records reported as sent; above 0 only with acks=0
        self.left_behind: Worker | None = None  # the last that was not waited for, with records of a window
        self._figures = join_groups(group, self.consumer) if self.consumer else {}
        if self.follower:
            self.follower.move_to(self._context.end_offsets())
        self.origin_ns = self.paced_since_ns = self.warm_until_ns = time.monotonic_ns()

    def has_feature(self, feature: Feature) -> bool:
        return all(feature in self._context.harness_of(each.role).library.features for each in self._tallies)

    def set_pace(self, rate: float | None) -> int:
        """Gives the time from which it holds."""
        self.paced_since_ns, self.is_paused = time.monotonic_ns(), rate == 0
        self.producer.send(Produce(at_ns=self.paced_since_ns, rate=rate))
        return self.paced_since_ns

    def warm_at(self, rate: float | None, longest_s: float = FIRST_STRETCH_S) -> None:
        self.set_pace(rate)
        self._warm(longest_s, 30 + (2 / rate if rate else 0), steer=lambda: None)

    def warm_for(self, rate: float | None, *, is_first: bool) -> None:
        context, longest_s = self._context, FIRST_STRETCH_S if is_first else LATER_STRETCH_S
        # At a low rate a JIT would take minutes to find the hot code.
        needs_haste = is_first and rate and self._workload.warmup.is_auto and context.has_jit
        if needs_haste and context.cluster.spec.may_run_unpaced and not self._backlog_would_harm():
            self.warm_quickly(longest_s)
            longest_s = max(longest_s - seconds_since(self.origin_ns), _LEAST_PACED_WARMUP_S)
            self.pause()
        self.warm_at(rate, longest_s)

    def _backlog_would_harm(self) -> bool:
        """Whether it could fill a pod's memory, or have a member put out of its group."""
        if any(pod.memory for pod in self._context.entry.pods):
            return True
        if not (self.consumer and self._workload.groups):
            return False
        library, settings = (
            self._context.harness_of("consume").library,
            self._group.settings_of(self.consumer),
        )
        return 2 * poll_share(library, settings, self._workload.work.seconds) > 1

    @property
    def has_thin_link(self) -> bool:
        """A full queue could not leave through it in time."""
        network = self._workload.network
        return bool(network and network.bandwidth and network.bandwidth * LONGEST_CATCH_UP_S < GIB)

    def warm_quickly(self, longest_s: float = FIRST_STRETCH_S) -> None:
        """For a queue that must then be empty. Unpaced, many producers would together fill the heap."""
        if self._workload.instances <= _MOST_UNPACED_INSTANCES and not self.has_thin_link:
            self.warm_at(None, longest_s)
            return
        producer, size = self.producer, self._context.pool.mean_size
        most_backlog = ramp.most_backlog(size, self._workload.link_s(1))
        rate, before = ramp.first_rate(most_backlog), producer.messages
        self.set_pace(rate)

        def steer() -> None:
            nonlocal rate, before
            if (elapsed_s := seconds_since(self.paced_since_ns)) >= ramp.STEP_S:
                achieved = (producer.messages - before) / elapsed_s
                rate = ramp.next_rate(rate, achieved, is_full=producer.backlog > most_backlog)
                before = producer.messages
                self.set_pace(rate)

        self._warm(longest_s, 30, steer)

    def _warm(self, longest_s: float, patience_s: float, steer: Callable[[], None]) -> None:
        producer, before = self.producer, self.producer.messages

        def is_over() -> bool:
            steer()
            return bool(producer.counts.failed) or gauge.is_over(producer.messages - before)

        with WarmupGauge(self._group, longest_s) as gauge:
            if not self._group.wait_while_moving(producer, is_over, patience_s=patience_s, limit_s=inf):
                raise producer.fault("had no record acknowledged for 30 s")
        self.fail_early()
        self.warm_until_ns = time.monotonic_ns()

    def announce(self, start_ns: int, end_ns: int) -> None:
        for worker in self._group.workers:
            worker.send(Measure(start_ns=start_ns, end_ns=end_ns))
        self._has_open_window = True

    def discard_window(self) -> bool:
        """False if it has to stand, since its records are still on their way."""
        if self._has_open_window and not self.try_pause():
            return False
        for tallies in self._tallies.values():
            tallies.discard_latest()
        return True

    def fail_early(self) -> None:
        if self.producer.counts.failed:
            checks.check_sends(self._group.stop(self.producer, drain_s=1))

    def drain_producer(self, halted_ns: int) -> Offsets:
        """Gives the topics' ends."""
        producer = self.producer
        self._group.await_ticks_after(halted_ns + ns(NOTICE_S))
        if not self._group.wait_while_moving(producer, lambda: producer.backlog <= 0):
            raise producer.fault("did not drain its queue")
        self.fail_early()
        return self._settled_ends()

    def pause(self) -> None:
        """Waits for the producer's queue, however deep it is."""
        self._settle(self.drain_producer(self.set_pace(0)))

    def try_pause(self) -> bool:
        """False if the producer is too far behind to wait for. It then goes on with its queue."""
        if has_drained := self._await_reports():
            self._settle(self._settled_ends())
        return has_drained

    def _await_reports(self) -> bool:
        producer = self.producer
        self._group.await_ticks_after(self.set_pace(0) + ns(NOTICE_S))
        patience_s = _REPORT_PATIENCE_S + self._workload.link_s(producer.backlog)
        ending = self._group.await_backlog(producer.name, lambda: producer.backlog, patience_s)
        if ending == "stalled":
            raise producer.fault(f"did not drain its queue, which holds {producer.backlog:,} records")
        self.fail_early()
        return ending == "cleared"

    def _settle(self, ends: Offsets) -> None:
        """A window's records are waited for. A consumer's backlog from the warm-up is skipped."""
        if follower := self.follower:
            if self._has_open_window:
                has_arrived = self.require_arrivals(ends)
            else:
                has_arrived = self._group.wait(lambda: follower.missing(ends) <= 0, _CATCH_UP_S)
            if not has_arrived or follower.was_evicted:
                follower.move_to(ends)
        if self._has_open_window:
            for worker, tallies in self._tallies.items():
                worker.send(Tally())
                tallies.note(self._group.await_answer(worker, Tallied, _ANSWER_S))
            self._has_open_window = False

    def skip_backlog(self, count: int) -> None:
        """The topics end in so many records that are not the producer's."""
        assert self.follower
        self._backlog_written += count
        self._backlog_ends = self._context.end_offsets()
        self.follower.move_to(self._backlog_ends)

    def require_arrivals(self, ends: Offsets) -> bool:
        """False if the consumer is too far behind to wait for, which loses nothing."""
        assert self.follower
        ending = self.follower.await_arrivals(ends)
        if ending == "stalled":
            missing = self.follower.missing(ends)
            raise InvalidError(f"{missing:,} stored records were lost: they never reached the consumer")
        if ending == "behind":
            self.left_behind = self.consumer
        return ending == "cleared"

    def edge(self, at_ns: int) -> Snapshot:
        self._group.listen_until(at_ns)
        snapshot = self._group.snapshot()
        if (late_s := seconds_since(at_ns)) > _LATEST_SAMPLE_S:
            raise DisturbedError(
                f"the orchestrator was held up, and read the window's edge {late_s:.1f} s late"
            )
        return snapshot

    def finish(self) -> Done:
        """Stops both workers and verifies their work. Gives the producer's `done`."""
        hashed = self._context.harness.library.hashed
        has_drained = not (hashed and self._has_deep_queue()) or self._await_reports()
        done = self._stop_producer(has_drained=has_drained)
        ends = self._settled_ends()
        stored, verified = total_of(ends) - self._backlog_written, self._group.verified
        if not self.unacknowledged:
            checks.check_stored(done.acknowledged, stored)
        if self._workload.transaction:
            checks.check_transactions_ended(self._group.listen_for, self._context)
            stored = done.acknowledged  # the topics' ends count markers and aborted records too
        verified.append("counts")
        self.lost_share = max(0, done.acknowledged - stored) / max(1, done.acknowledged)
        if self.consumer:
            has_arrived = has_drained and self.require_arrivals(ends)
            received = self._group.stop(self.consumer) if has_arrived else self._group.stop(self.consumer, 1)
            if not (self.left_behind or self.consumer.evictions):
                checks.check_delivery(self._context, done, received, stored - done.acknowledged)
                verified.append("delivery")
                check_commits(self._group)
        if hashed and checks.check_read_back(self._context, ends, self._backlog_ends):
            verified.append("read-back")
        # A stock tool is ended, not drained, so its count trails the topic's.
        if hashed and has_drained and not self._workload.transaction:
            self._figures["excess_records"] = stored - done.acknowledged
        if stored:
            self._figures["partition_skew"] = skew_of(ends)
        return done

    def _has_deep_queue(self) -> bool:
        lately = self.producer.points_since(time.monotonic_ns() - ns(_DEEP_QUEUE_S))
        return bool(lately) and self.producer.backlog > self.producer.messages - lately[0].messages

    def _stop_producer(self, *, has_drained: bool) -> Done:
        if has_drained:
            checks.check_sends(done := self._group.stop(self.producer))
            return done
        self.left_behind = self.producer
        done = self._group.stop(self.producer, drain_s=0)
        self.producer.handle.kill()
        return done

    def counted(self, worker: Worker) -> Counted:
        """Each record once, however many groups receive it."""
        copies = self._workload.fan_out if worker is self.consumer else 1
        return [(point.at_ns, point.messages / copies) for point in worker.points]

    def span(self, start_ns: int, end_ns: int, messages: float | None = None) -> Span:
        """Without `messages`, they are read from the counts at its edges."""
        if messages is None:
            messages = Curve(self.counted(self.consumer or self.producer)).between(start_ns, end_ns)
        size = messages * self.mean_size(start_ns, end_ns)
        return Span(start_ns, end_ns, messages, size, self._longest_gc_s(start_ns, end_ns))

    def mean_size(self, start_ns: int, end_ns: int) -> float:
        points = (self.consumer or self.producer).points
        messages = Curve((point.at_ns, point.messages) for point in points).between(start_ns, end_ns)
        size = Curve((point.at_ns, point.bytes) for point in points).between(start_ns, end_ns)
        # A tick's two counts may be a record apart, which shows where records are few and large.
        sizes_vary = self._workload.payload.source == "file" or self._workload.payload.spread
        is_counted = sizes_vary and messages and size and self._context.harness.library.hashed
        return size / messages if is_counted else self._context.pool.mean_size

    def sent_in_windows(self) -> int:
        """After `finish`, as are the next three."""
        assert self.producer.done
        return self._tallies[self.producer].count(self.producer.done)

    def why_untimed(self) -> dict[str, str]:
        """By histogram, why it lacks records of the windows, or holds some twice."""
        consumer, too_low = self.consumer, "so any figure would be too low"
        if self.left_behind is self.producer:
            reason = f"the producer was too far behind to wait for, {too_low}"
            return dict.fromkeys(("ack", "delay", "e2e"), reason)
        if not (consumer and consumer.done):
            return {}
        if consumer.evictions:
            return {"e2e": "the consumer was put out of its group, and read records again"}
        due = self.sent_in_windows() * self._workload.fan_out
        if self.left_behind and self._tallies[consumer].count(consumer.done) < due:
            return {"e2e": f"the consumer was too far behind to wait for, {too_low}"}
        return {}

    def histograms(self) -> dict[str, Histogram]:
        found = {each: tallies.histograms(each.done) for each, tallies in self._tallies.items() if each.done}
        return found[self.producer] | ({"e2e": found[self.consumer].get("e2e", [])} if self.consumer else {})

    def measurement(self, turns: Sequence[Turn], histograms: dict[str, Histogram]) -> Measurement:
        warmup = self.span(self.origin_ns, self.warm_until_ns)
        counted = self.counted(self.consumer or self.producer)
        traffic_figures = load_figures if self._context.kind.measures_consumer else produce_figures
        measurement = Measurement([warmup], turns, counted, traffic_figures)
        measurement.histograms = histograms
        measurement.figures |= self._figures
        if self._workload.transaction:
            measurement.figures |= transaction_figures(histograms, measurement.window_s)
        if self.unacknowledged:
            histograms.pop("ack", None)
            names = ("ack_p50_ms", "ack_p99_ms", "saturated_ack_p99_ms")
            measurement.unavailable |= dict.fromkeys(names, "with acks=0 the broker acknowledges nothing")
        return measurement

    def _settled_ends(self) -> Offsets:
        """After the last report, a broker may still be storing records (acks=0), or its followers may."""
        ends, moved_ns = self._context.end_offsets(), time.monotonic_ns()
        patience_s = _REPLICATION_PATIENCE_S if self._workload.replication != 1 else 0.3 * self.unacknowledged
        sent = self.producer.messages + self._backlog_written
        while total_of(ends) < sent and seconds_since(moved_ns) < patience_s:
            self._group.listen_for(0.1)
            earlier, ends = ends, self._context.end_offsets()
            moved_ns = moved_ns if ends == earlier else time.monotonic_ns()
        return ends

    def _longest_gc_s(self, start_ns: int, end_ns: int) -> float | None:
        pauses = [
            Curve(points).between(start_ns, end_ns) / SECOND
            for worker in self._group.workers
            if (points := [(point.at_ns, point.gc_ns) for point in worker.points if point.gc_ns is not None])
        ]
        return max(pauses, default=None)
