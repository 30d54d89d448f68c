"""A produce trial of a fixed count: from an empty queue to the last acknowledgement."""

import time
from functools import partial
from math import inf

from fairlane.kafka.metrics import produce_figures
from fairlane.model.clock import ns, seconds_since
from fairlane.protocol.messages import Produce
from fairlane.trials.errors import InvalidError
from fairlane.trials.kinds.flow import NOTICE_S, Flow, Window
from fairlane.trials.measure.measurement import Measurement, TrafficWatch
from fairlane.trials.measure.usage import Usage, timed_if_long
from fairlane.trials.measure.warmup import LATER_STRETCH_S
from fairlane.trials.workers.group import WorkerGroup

_NEVER_S = 365 * 24 * 3600
_STORED_CHECK_S = 0.01
_STORED_PATIENCE_S = 10


def measure_burst(group: WorkerGroup, count: int) -> Measurement:
    flow = Flow(group)
    flow.warm_at(None)
    window, sent_before = _burst(group, flow, count)
    while flow.discards(window):
        flow.warm_at(None, LATER_STRETCH_S)
        window, sent_before = _burst(group, flow, count)
    done = flow.finish()
    if (sent := done.acknowledged - sent_before) != count:
        raise InvalidError(f"a burst of {count:,} records was asked for, and {sent:,} were sent")

    start_ns, end_ns = window.edges_ns
    ticks = [point for point in flow.counted(flow.producer) if point[0] < end_ns]
    counts = sorted([*ticks, (start_ns, sent_before), (end_ns, done.acknowledged)])
    measurement = flow.measurement(counts, window, dict(done.histograms), sent)
    window.traffic.add_figures(
        measurement, partial(produce_figures, timed_ns=timed_if_long(end_ns - start_ns))
    )
    return measurement


def _burst(group: WorkerGroup, flow: Flow, count: int) -> tuple[Window, int]:
    """Also gives how many records had been sent before it."""
    context, producer = group.context, flow.producer
    traffic = TrafficWatch(context, "produce")
    flow.pause()
    context.cluster.wait_idle()
    traffic.read()
    sent_before, stored_before = producer.messages, context.stored()
    start_ns = time.monotonic_ns() + ns(NOTICE_S)
    flow.announce(start_ns, start_ns + ns(_NEVER_S))
    producer.send(Produce(at_ns=start_ns, rate=None, count=count))
    earlier_end_ns = producer.counts.settled_ns
    before = flow.edge(start_ns - ns(NOTICE_S) // 2)
    stored_ns = _await_stored(group, stored_before + count) if flow.unacknowledged else None
    if not group.wait_while_moving(
        producer, lambda: producer.counts.settled_ns not in (None, earlier_end_ns), limit_s=inf
    ):
        raise producer.fault("stalled in its burst")
    end_ns = stored_ns or producer.counts.settled_ns or 0
    if not start_ns < end_ns <= time.monotonic_ns():
        raise InvalidError("the producer timed its burst outside the time in which it was asked for")
    usage = Usage(group.histories, context.run_context.cpus)
    usage.add(before, group.snapshot(), end_ns - start_ns)
    traffic.read()
    return Window((start_ns, end_ns), usage, traffic), sent_before


def _await_stored(group: WorkerGroup, total: int) -> int:
    """With acks=0 only the broker knows when the burst is over."""
    stored, moved_ns = 0, time.monotonic_ns()
    while stored < total:
        group.wait_until(time.monotonic_ns() + ns(_STORED_CHECK_S))
        earlier, stored = stored, group.context.stored()
        if stored > earlier:
            moved_ns = time.monotonic_ns()
        elif seconds_since(moved_ns) > _STORED_PATIENCE_S + group.linger_s:
            raise InvalidError(f"{total - stored:,} records of the burst were lost")
    return moved_ns
