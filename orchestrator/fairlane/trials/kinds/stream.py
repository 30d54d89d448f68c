"""Produce and latency trials: a steady stream of records, with windows announced inside it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from fairlane.common.clock import SECOND, ns
from fairlane.common.text import format_figure
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.kinds.flow import NOTICE_S, Flow
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.measurement import Measurement, Span, Turn
from fairlane.trials.measure.pace import (
    RATE_TOLERANCE,
    catch_up_s,
    due_in_window,
    kept_up,
    longest_stall_s,
    shortest_turn_s,
)
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.usage import Snapshot
from fairlane.trials.verify import checks
from fairlane.trials.workers.worker import Worker

_LOOK_BACK_S = 2.0  # over which a client's steady state is learnt
_LEAST_RAMP_S = 0.1  # and then the window's notice
# After a pause, Java's and librdkafka's unpaced rates both stayed about a tenth low for a second.
_UNPACED_RAMP_S = 1.1
_FILLED_SHARE = 0.9


class Stream(Procedure):
    def start(self) -> None:
        self._flow = flow = Flow(self._group)
        self._stored_at: list[tuple[int, int]] = []
        # With acks=0 a delivery report only means written to a socket, and a stock tool reports too coarsely.
        is_unsure = flow.unacknowledged or not self._context.harness.library.hashed
        self._broker_counts = is_unsure and not flow.consumer
        self._wait_s = 0.0  # of a record, at p99
        self._least_backlog = 0
        self._behind: dict[int, Worker] = {}  # by the start of the window in which it fell behind
        self._unsent: set[int] = set()  # the starts of windows with records that were never sent
        self.can_discard = flow.has_feature("turns")
        if rate := self._workload.rate:
            self.window_s = due_in_window(rate, self.window_s) / rate

    def warm(self, *, is_first: bool) -> None:
        flow = self._flow
        flow.warm_for(self._workload.rate, is_first=is_first)
        self._learn_steady_state()
        recent = flow.producer.points_since(self._steady_since_ns(_LOOK_BACK_S / 2))
        self._least_backlog = min((point.backlog for point in recent), default=0)

    def measure(self, seconds: float, left_s: float) -> Turn:
        flow, group, rate = self._flow, self._group, self._workload.rate
        traffic, usage = TrafficWatch(self._context, "produce"), group.new_usage()
        if flow.is_paused:
            self._ramp_up()
        traffic.begin()
        # Sampling holds up the broker for some milliseconds. At the edges of every turn, that would be
        # enough records to move a p99, so a paced window is sampled just outside them.
        early = self._edge(time.monotonic_ns()) if rate else None
        start_ns = time.monotonic_ns() + ns(NOTICE_S)
        end_ns = start_ns + ns(max(1, round(rate * seconds)) / rate if rate else seconds)
        flow.announce(start_ns, end_ns)
        # The load goes on, since the window's last records must travel in batches as full as the others'.
        sampled_ns = end_ns + ns(NOTICE_S) if rate else end_ns
        usage.add(early or self._edge(start_ns), self._edge(sampled_ns))
        traffic.end()
        group.await_ticks_after(sampled_ns)
        if rate:
            patience_s = catch_up_s(seconds) + group.holdback_s
            group.wait(lambda: not self._who_is_behind(rate, start_ns, end_ns), patience_s)
            if behind := self._who_is_behind(rate, start_ns, end_ns):
                self._behind[start_ns] = behind
            if not self._has_sent_until(end_ns):
                self._unsent.add(start_ns)
        self._learn_steady_state()
        return Turn([self._span(start_ns, end_ns)], usage, traffic)

    def pause(self) -> bool:
        return self._flow.try_pause()

    def discard_turn(self) -> bool:
        return self._flow.discard_window()

    def finish(self, turns: Sequence[Turn]) -> Measurement:
        flow = self._flow
        flow.finish()
        measurement = flow.measurement(turns, flow.histograms())
        untimed, starts_ns = flow.why_untimed(), [turn.spans[0].start_ns for turn in turns]
        if self._unsent.intersection(starts_ns):
            reason = "records due in the window were never sent, so any figure would be too low"
            untimed = dict.fromkeys(("ack", "delay", "e2e"), reason)
        measurement.drop_histograms(untimed, is_paced=self._context.kind.is_paced)
        if rate := self._workload.rate:
            self._judge_pace(measurement, rate, starts_ns, is_whole=not untimed)
        return measurement

    def _steady_since_ns(self, look_back_s: float) -> int:
        return max(self._flow.paced_since_ns, time.monotonic_ns() - ns(look_back_s))

    def _learn_steady_state(self) -> None:
        flow, group, rate = self._flow, self._group, self._workload.rate
        since_ns, now_ns = self._steady_since_ns(_LOOK_BACK_S), time.monotonic_ns()
        waits_ms = [ms for worker in group.workers for at_ns, ms in worker.p99_ms[-2:] if at_ns > since_ns]
        self._wait_s = max(waits_ms, default=self._wait_s * 1000) / 1000
        if rate:
            # A pause would clear a backlog that goes on growing in an unbroken window.
            self.shortest_turn_s = (
                inf if self._behind else shortest_turn_s(rate, group.linger_s, self._wait_s)
            )
            return
        counted = [(point.at_ns, point.messages) for point in flow.producer.points_since(since_ns)]
        reached = Curve(counted).rate(since_ns, now_ns) * SECOND if counted else 0
        needed_s = shortest_turn_s(reached, group.linger_s, longest_stall_s(counted))
        # A record's wait is also its drain.
        self.shortest_turn_s = max(needed_s, self._context.kind.usual_turn_s, self._wait_s)

    def _ramp_up(self) -> None:
        """Waits until the queue is as full as it was in the warm-up, or a paced record's wait has passed."""
        flow, group, rate = self._flow, self._group, self._workload.rate
        began_ns = flow.set_pace(rate)
        wait_s = max(self._wait_s, group.linger_s)
        if rate:
            group.listen_until(began_ns + ns(_LEAST_RAMP_S + 2 * wait_s))
            return
        group.listen_until(began_ns + ns(_UNPACED_RAMP_S))
        filled = _FILLED_SHARE * self._least_backlog
        group.wait(lambda: flow.producer.backlog >= filled, 3 * wait_s)

    def _edge(self, at_ns: int) -> Snapshot:
        snapshot = self._flow.edge(at_ns)
        if self._broker_counts:
            asked_ns = time.monotonic_ns()
            stored = self._context.stored()
            self._stored_at.append(((asked_ns + time.monotonic_ns()) // 2, stored))
        return snapshot

    def _span(self, start_ns: int, end_ns: int) -> Span:
        span = self._flow.span(start_ns, end_ns)
        if not self._broker_counts:
            return span
        (first_ns, first), (last_ns, last) = self._stored_at[-2:]
        stored = (last - first) * (end_ns - start_ns) / (last_ns - first_ns)
        return replace(span, messages=stored, bytes=stored * self._flow.mean_size(start_ns, end_ns))

    def _who_is_behind(self, rate: float, start_ns: int, end_ns: int) -> Worker | None:
        if not self._has_sent_until(end_ns):
            return self._flow.producer
        workers, counted = self._group.workers, self._flow.counted
        return next((each for each in workers if not kept_up(counted(each), (start_ns, end_ns), rate)), None)

    def _has_sent_until(self, end_ns: int) -> bool:
        return (self._flow.producer.next_due_ns or end_ns) >= end_ns

    def _judge_pace(
        self, measurement: Measurement, rate: float, starts_ns: Sequence[int], *, is_whole: bool
    ) -> None:
        flow, sent = self._flow, self._flow.sent_in_windows()
        if not self._unsent.intersection(starts_ns) and flow.left_behind is not flow.producer:
            checks.check_schedule(sent, round(rate * measurement.window_s), self._workload.instances)
        behind = next((self._behind[start_ns] for start_ns in starts_ns if start_ns in self._behind), None)
        if flow.lost_share > RATE_TOLERANCE:
            behind = flow.producer
        if self._group.evictions:
            measurement.flags["rate-not-reached"] = "the consumer's count holds records that it read again"
        elif behind := behind or (None if is_whole else flow.left_behind):
            reached = format_figure(measurement.messages / measurement.window_s)
            cause = f"the {behind.name} reached {reached} of {format_figure(rate)} messages a second"
            measurement.flags["rate-not-reached"] = cause
        else:
            # With the rate kept, a record counts in the window in which it was due, whenever its batch left.
            measurement.recount(sent, self._context.pool.mean_size)
            measurement.kept_up = True
