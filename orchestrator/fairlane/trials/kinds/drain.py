"""A drain trial: a consumer starts behind a producer that keeps its rate, and has to catch up."""

from collections.abc import Sequence

from fairlane.common.clock import SECOND, ns
from fairlane.common.sizes import MIB
from fairlane.common.text import format_figure, format_times
from fairlane.model.kinds import LONGEST_CATCH_UP_S, LONGEST_DRAIN_S
from fairlane.protocol.messages import Offsets
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.kinds.flow import Flow
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.measurement import Measurement, Span, Turn
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.prefill import FilledTopics

_PATIENCE_S = 10.0
_TICK_S = 0.1
_FETCH_BACKOFF_S = 0.6  # with the move before it, librdkafka's second after a full queue
_LEAST_SENT_SHARE = 0.97


class CatchUp(Procedure):
    def start(self) -> None:
        self._backlog, self._rate = self._workload.backlog, self._workload.producer_rate
        self._flow = flow = Flow(self._group)
        assert flow.consumer
        assert flow.follower
        self._follower = flow.follower
        self._producer, self._consumer = flow.producer, flow.consumer
        self.can_discard = True

    def warm(self, *, is_first: bool) -> None:
        self._flow.warm_for(self._rate, is_first=is_first)

    def measure(self, seconds: float, left_s: float) -> Turn:
        flow, group = self._flow, self._group
        behind = self._write_backlog()
        traffic, usage = TrafficWatch(self._context, "consume"), group.new_usage()
        traffic.begin()
        before = group.snapshot()
        self._sent_before, self._received_before = self._producer.messages, self._consumer.messages
        self._follower.rewind_to(behind)
        # Its first record also ends the fetch that waits at the topic's end.
        start_ns = flow.set_pace(self._rate)
        self._has_caught_up = self._await_catching_up()
        end_ns = self._consumer.counts.at_ns
        usage.add(before, group.snapshot())
        traffic.end()
        group.await_ticks_after(end_ns)
        return Turn([flow.span(start_ns, end_ns)], usage, traffic, is_last=True)

    def discard_turn(self) -> bool:
        """Another try would not put an eviction right."""
        return not self._follower.was_evicted and self._flow.try_pause()

    def finish(self, turns: Sequence[Turn]) -> Measurement:
        flow, (span,) = self._flow, turns[-1].spans
        if not (self._has_caught_up or self._follower.was_evicted):
            flow.try_pause()
        flow.finish()
        measurement = flow.measurement(turns, {})
        if reason := self._why_no_time(span):
            measurement.unavailable["drain_s"] = reason
        else:
            measurement.figures["drain_s"] = span.seconds
        return measurement

    def _write_backlog(self) -> Offsets:
        """Gives where it starts. The reference producer writes it, so that it is alike for every client."""
        context, flow = self._context, self._flow
        flow.pause()
        backlog = FilledTopics(context.topics, self._workload, context.pool)
        starts = backlog.write(context.cluster, context.run_context.cpus.client)
        flow.skip_backlog(self._backlog)
        self._group.listen_for(_FETCH_BACKOFF_S)
        return starts

    def _await_catching_up(self) -> bool:
        """Gives up once the lag shrinks too slowly to be gone in the longest time."""
        workload, follower, lag = self._workload, self._follower, float(self._backlog)
        fetched = min(lag, workload.topics * workload.partitions * MIB / workload.wire_size)  # at once
        patience_s = _PATIENCE_S + self._group.holdback_s + min(workload.link_s(fetched), LONGEST_CATCH_UP_S)
        while not self._group.wait(lambda: self._lag() <= 0 and not follower.was_evicted, patience_s):
            self._flow.fail_early()
            earlier, lag = lag, self._lag()
            if follower.was_evicted or earlier - lag < self._backlog * patience_s / LONGEST_DRAIN_S:
                return False
        return True

    def _lag(self) -> float:
        """At the consumer's last tick, without the newest records, which may still be on their way."""
        sent_by_ns = self._consumer.counts.at_ns - ns(_TICK_S + 2 * self._workload.round_trip_s)
        ticks = self._producer.points_since(sent_by_ns - SECOND) or self._producer.points[-1:]
        since_ticks = Curve((tick.at_ns, tick.messages) for tick in ticks).between(ticks[0].at_ns, sent_by_ns)
        sent = ticks[0].messages + since_ticks - self._sent_before
        received = (self._consumer.messages - self._received_before) / self._workload.fan_out
        return self._backlog + sent - received

    def _why_no_time(self, span: Span) -> str | None:
        if evictions := self._consumer.evictions:
            return f"it was put out of its group {format_times(evictions)}, and read records again"
        sent = Curve(self._flow.counted(self._producer)).between(span.start_ns, span.end_ns)
        on_the_way = 1 + self._rate * (2 * _TICK_S + self._group.linger_s + self._workload.round_trip_s)
        asked = format_figure(self._rate)
        if sent + on_the_way < _LEAST_SENT_SHARE * self._rate * span.seconds:
            reached = format_figure(sent / span.seconds)
            return f"the producer reached {reached} of {asked} messages a second, which flatters the consumer"
        if not self._has_caught_up:
            read, minutes = format_figure(span.messages / span.seconds), LONGEST_DRAIN_S // 60
            return (
                f"it read {read} messages a second as {asked} came, too few to catch up in {minutes} minutes"
            )
        return None
