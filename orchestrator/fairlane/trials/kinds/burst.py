"""A produce trial of a fixed count: from an empty queue to the last acknowledgement."""

import time
from collections.abc import Sequence
from math import inf

from fairlane.common.clock import ns, seconds_since
from fairlane.protocol.messages import Produce
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.kinds.flow import NOTICE_S, Flow
from fairlane.trials.measure.measurement import Measurement, Turn
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.warmup import FIRST_STRETCH_S, LATER_STRETCH_S
from fairlane.trials.outcome import InvalidError

_NEVER_S = 365 * 24 * 3600
_STORED_CHECK_S = 0.01
_STORED_PATIENCE_S = 10


class Burst(Procedure):
    def start(self) -> None:
        self._flow = Flow(self._group)
        self._count = self._workload.messages or 0
        self.can_discard = self._flow.has_feature("turns") and self._flow.has_feature("repeats")

    def warm(self, *, is_first: bool) -> None:
        longest_s = FIRST_STRETCH_S if is_first else LATER_STRETCH_S
        if self._flow.has_thin_link:
            self._flow.warm_quickly(longest_s)
        else:
            self._flow.warm_at(None, longest_s)

    def measure(self, seconds: float, left_s: float) -> Turn:
        context, group, flow, producer = self._context, self._group, self._flow, self._flow.producer
        traffic, usage = TrafficWatch(context, "produce"), group.new_usage()
        flow.pause()
        context.cluster.wait_idle()
        traffic.begin()
        self._sent_before, stored_before = producer.messages, context.stored()
        start_ns = time.monotonic_ns() + ns(NOTICE_S)
        flow.announce(start_ns, start_ns + ns(_NEVER_S))
        producer.send(Produce(at_ns=start_ns, rate=None, count=self._count))
        earlier_end_ns = producer.counts.settled_ns
        before = flow.edge(start_ns - ns(NOTICE_S) // 2)
        stored_ns = self._await_stored(stored_before + self._count) if flow.unacknowledged else None
        if not group.wait_while_moving(
            producer, lambda: producer.counts.settled_ns not in (None, earlier_end_ns), limit_s=inf
        ):
            raise producer.fault("stalled in its burst")
        end_ns = stored_ns or producer.counts.settled_ns or 0
        if not start_ns < end_ns <= time.monotonic_ns():
            raise InvalidError("the producer timed its burst outside the time in which it was asked for")
        usage.add(before, group.snapshot(), end_ns - start_ns)
        traffic.end()
        traffic.worked_ns = end_ns - start_ns
        return Turn([flow.span(start_ns, end_ns, self._count)], usage, traffic, is_last=True)

    def discard_turn(self) -> bool:
        self._flow.pause()
        self._flow.discard_window()
        self._flow.announce(0, 0)  # the burst's window had no end
        return True

    def finish(self, turns: Sequence[Turn]) -> Measurement:
        if (sent := self._flow.finish().acknowledged - self._sent_before) != self._count:
            raise InvalidError(f"a burst of {self._count:,} records was asked for, and {sent:,} were sent")
        return self._flow.measurement(turns, self._flow.histograms())

    def _await_stored(self, total: int) -> int:
        """With acks=0 only the broker knows when the burst is over."""
        stored, moved_ns = 0, time.monotonic_ns()
        while stored < total:
            self._group.listen_for(_STORED_CHECK_S)
            earlier, stored = stored, self._context.stored()
            if stored > earlier:
                moved_ns = time.monotonic_ns()
            elif seconds_since(moved_ns) > _STORED_PATIENCE_S + self._group.linger_s:
                raise InvalidError(f"{total - stored:,} records of the burst were lost")
        return moved_ns
