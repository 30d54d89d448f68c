"""What a producer does when it is held up, which is where benchmarks flatter their clients."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from fairlane.common.clock import SECOND, ns
from fairlane.conformance.checker import Checker, Result
from fairlane.protocol.histograms import total
from fairlane.protocol.messages import Histogram, Measure, Produce
from fairlane.runtimes.base import Handle
from fairlane.trials.kinds.flow import NOTICE_S, Flow
from fairlane.trials.outcome import InvalidError
from fairlane.trials.verify import checks
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

_RATE = 500
_STOP_S = 1.0
_LONG_WAIT_S = 0.5
_WINDOW_S = 1.6
_SHORT_WINDOW_S = 0.2
_SAFE_NOTICE_S = 0.5
_LONGEST_FREEZE_S = 6  # a node that is silent for 9 s loses its session
_STILL_TICKS = 4


def run(checker: Checker) -> Iterator[Result]:
    if "produce" in checker.roles:
        small_queue = checker.subject.honoured("produce", {"buffer.memory": "2097152"})
        yield checker.check("full queue", {"kind": "produce", "producer": small_queue}, _fill_queue)
        yield checker.check("pacing", {**checker.every_role, "rate": _RATE}, _stop_producer)
        if "turns" in checker.subject.library.features:
            yield checker.check("tally", {**checker.every_role, "rate": _RATE}, _measure_twice)


@contextmanager
def _frozen(handle: Handle) -> Iterator[None]:
    handle.freeze(True)
    try:
        yield
    finally:
        handle.freeze(False)


def _fill_queue(group: WorkerGroup) -> str:
    flow = Flow(group)
    producer = flow.producer
    flow.warm_at(_RATE)
    with _frozen(group.context.cluster.nodes[0].handle):
        producer.send(Produce(at_ns=time.monotonic_ns(), rate=None))
        waiting = _await_full_queue(producer)
    before = producer.counts.attempted
    if not group.wait(lambda: producer.counts.attempted > before or producer.counts.failed, 10):
        raise producer.fault("sent nothing more once its full queue had room again")
    if (done := flow.finish()).acknowledged != done.attempted:
        raise InvalidError(f"it counts {done.acknowledged:,} acknowledgements for {done.attempted:,} records")
    return f"with the broker stopped it waits at {waiting:,} records, and loses none"


def _await_full_queue(producer: Worker) -> int:
    """Listens to the producer alone: its group would take the stopped broker for lost."""
    deadline, attempted = time.monotonic() + _LONGEST_FREEZE_S, {0: -1}
    while time.monotonic() < deadline and not producer.counts.failed:
        time.sleep(0.05)
        producer.receive()
        attempted[producer.counts.at_ns] = producer.counts.attempted
        if len(set(list(attempted.values())[-_STILL_TICKS:])) == 1:
            return producer.counts.attempted - producer.messages
    if producer.counts.failed:
        raise producer.fault("counts a full queue as a failure; wait, and offer the record again")
    raise producer.fault(
        f"went on taking records for {_LONGEST_FREEZE_S} s from a stopped broker, "
        "or sent no ticks meanwhile; "
        "bound what is outstanding, and tick from a thread that never waits for the library"
    )


def _stop_producer(group: WorkerGroup) -> str:
    flow = Flow(group)
    producer = flow.producer
    flow.warm_at(_RATE)
    start_ns = time.monotonic_ns() + ns(NOTICE_S)
    end_ns = start_ns + ns(_WINDOW_S)
    for worker in group.workers:
        worker.send(Measure(start_ns=start_ns, end_ns=end_ns))
    group.listen_until(start_ns + ns(0.2))
    with _frozen(producer.handle):
        frozen_ns = time.monotonic_ns()
        time.sleep(_STOP_S)
        overdue_s = (min(end_ns, time.monotonic_ns() - ns(_LONG_WAIT_S)) - frozen_ns) / SECOND
    group.await_ticks_after(end_ns + ns(NOTICE_S))
    group.wait(partial(_has_sent_until, producer, end_ns), 10)
    done = group.stop(producer)
    checks.check_sends(done)
    if any(
        point.messages > _RATE * (point.at_ns - flow.origin_ns) / SECOND + 1
        for point in producer.points
        if point.messages
    ):
        raise InvalidError("it sends records before they are due")
    try:
        checks.check_schedule(done.window.count, _RATE * _WINDOW_S, 1)
    except InvalidError as error:
        raise InvalidError(f"{error}; after a stop, send every record that fell due") from error
    for name in ("ack", "delay"):
        _check_waits(name, done.histograms.get(name, []), overdue_s)
    if flow.consumer:
        flow.require_arrivals(group.context.end_offsets())
        received = group.stop(flow.consumer)
        _check_waits("e2e", received.histograms.get("e2e", []), overdue_s)
        checks.check_delivery(group.context, done, received, 0)
    return f"the records that fell due while it was stopped for {_STOP_S:.0f} s show that wait"


def _measure_twice(group: WorkerGroup) -> str:
    flow = Flow(group)
    for is_discarded in (True, False):
        flow.warm_at(_RATE)
        start_ns = time.monotonic_ns() + ns(_SAFE_NOTICE_S)
        end_ns = start_ns + ns(_SHORT_WINDOW_S)
        flow.announce(start_ns, end_ns)
        group.await_ticks_after(end_ns)
        group.wait(partial(_has_sent_until, flow.producer, end_ns), 10)
        flow.pause()
        if is_discarded:
            flow.discard_window()
    flow.finish()
    due, counted = round(_RATE * _SHORT_WINDOW_S), flow.sent_in_windows()
    timed = [total(histogram) for histogram in flow.histograms().values()]
    if any(abs(count - due) > 1 for count in (counted, *timed)):
        raise InvalidError(
            f"{due} records fell due after the first `tally`, but `done` counts {counted} more and times "
            f"{timed} more; answer with all the windows so far, and forget none"
        )
    return "its windows add up, and can be told apart"


def _has_sent_until(producer: Worker, end_ns: int) -> bool:
    return (producer.next_due_ns or end_ns) >= end_ns


def _check_waits(name: str, histogram: Histogram, overdue_s: float) -> None:
    waited = sum(count for micros, count in histogram if micros >= _LONG_WAIT_S * 1e6)
    if waited < 0.8 * (overdue := round(_RATE * overdue_s)):
        raise InvalidError(
            f"it was stopped for {_STOP_S:.0f} s, so {overdue} records went out "
            f"over {_LONG_WAIT_S} s late, but "
            f"`{name}` shows {waited} such waits; time each record from when it was due, not from its send"
        )
    if (longest_s := max((micros for micros, _ in histogram), default=0) / 1e6) > 60:
        raise InvalidError(f"`{name}` holds a wait of {longest_s:,.0f} s; its unit is microseconds")
