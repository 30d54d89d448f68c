"""A consumer that follows a producer: where it stands, and what it means when records have not reached it."""

import time

from fairlane.common.clock import ns, seconds_since
from fairlane.kafka.admin import total_of
from fairlane.model.kinds import LONGEST_CATCH_UP_S
from fairlane.protocol.messages import Follow, Offsets
from fairlane.trials.measure.curve import Curve
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.watches import Ending
from fairlane.trials.workers.worker import Worker

_ARRIVAL_PATIENCE_S = 5.0
_MOVING_S = 0.5


class Follower:
    def __init__(self, group: WorkerGroup, producer: Worker, consumer: Worker) -> None:
        self._group, self._context, self._workload = group, group.context, group.context.workload
        self._producer, self._consumer = producer, consumer
        self._skipped = 0  # deliveries that it was moved past
        self._evictions = 0  # when it was last moved
        self._moved_ns = time.monotonic_ns()
        self.was_outrun = False  # by retention, since it was last moved

    @property
    def was_evicted(self) -> bool:
        """Since it was last moved. It then reads records again, so its count no longer tells where it is."""
        return self._consumer.evictions > self._evictions

    def missing(self, ends: Offsets) -> int:
        return self._deliveries_until(ends) - self._skipped - self._consumer.messages

    def move_to(self, ends: Offsets) -> None:
        """The topics' ends, to which nothing is being added."""
        began_ns = time.monotonic_ns()
        self._send_to(ends)
        # A member that joins again goes back to its group's commits.
        while self._consumer.evictions and not self._stays_at(ends):
            if seconds_since(began_ns) > LONGEST_CATCH_UP_S:
                raise self._consumer.fault("did not settle in its groups again")
        self._start_counting(ends)

    def rewind_to(self, offsets: Offsets) -> None:
        """From the topics' ends, where it must be idle."""
        self._start_counting(offsets)
        self._consumer.send(Follow(offsets=offsets))

    def await_arrivals(self, ends: Offsets) -> Ending:
        """It has stalled only if it came to rest, and nothing but a loss explains what is missing."""
        consumer = self._consumer
        # The next records can be as late as the last ones were, and a thin link hands them over in bulk.
        late_s = consumer.p99_ms[-1][1] / 1000 if consumer.p99_ms else 0
        patience_s = _ARRIVAL_PATIENCE_S + late_s + self._workload.link_s(self.missing(ends))
        ending = self._group.await_backlog(
            consumer.name, lambda: 0 if self.was_evicted else self.missing(ends), patience_s
        )
        self.was_outrun = ending == "stalled" and self._retention_outran_it(ends)
        return "behind" if self.was_evicted or self.was_outrun else ending

    def _deliveries_until(self, ends: Offsets) -> int:
        """Markers and aborted records take offsets too, so in transactions the producer's count is used."""
        records = self._producer.messages if self._workload.transaction else total_of(ends)
        return records * self._workload.fan_out

    def _start_counting(self, offsets: Offsets) -> None:
        self._skipped = self._deliveries_until(offsets) - self._consumer.messages
        self._evictions, self._moved_ns = self._consumer.evictions, time.monotonic_ns()
        self.was_outrun = False

    def _send_to(self, ends: Offsets) -> None:
        self._consumer.send(Follow(offsets=ends))
        if total_of(ends) or self._workload.groups:
            moving_s = _MOVING_S + 2 * self._workload.round_trip_s + self._group.busy_s
            self._group.await_ticks_after(time.monotonic_ns() + ns(moving_s))

    def _stays_at(self, ends: Offsets) -> bool:
        workload, consumer = self._workload, self._consumer
        admin, before = self._context.cluster.admin, (consumer.messages, consumer.evictions)
        was_stable = admin.are_stable(list(self._context.groups), workload.consumers, workload.partitions)
        self._send_to(ends)
        return was_stable and (consumer.messages, consumer.evictions) == before

    def _retention_outran_it(self, ends: Offsets) -> bool:
        """Whether it was once about as far behind as a trimmed partition is long."""
        starts = self._context.cluster.admin.start_offsets(self._context.topics, self._workload.partitions)
        kept = [
            ends[topic][index] - start for topic in starts for index, start in starts[topic].items() if start
        ]
        return bool(kept) and 2 * max(self._deepest_lag(), self.missing(ends)) >= min(kept)

    def _deepest_lag(self) -> float:
        sent, received = (
            Curve((point.at_ns, point.messages) for point in each.points)
            for each in (self._producer, self._consumer)
        )
        since_ns, copies = self._moved_ns, self._workload.fan_out
        times = [point.at_ns for point in self._producer.points_since(since_ns)]
        lags = (copies * sent.between(since_ns, at_ns) - received.between(since_ns, at_ns) for at_ns in times)
        return max(lags, default=0.0)
