"""The consume role."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from time import monotonic_ns, thread_time_ns
from zlib import crc32

from fairlane_harness import audit
from fairlane_harness.drivers.base import ConsumerClient, Driver, Record
from fairlane_harness.histogram import Latencies, Window, WindowTally
from fairlane_harness.job import STAMP, STAMP_HEADER, Instance, Job, Partition
from fairlane_harness.passes import Pass, Reading
from fairlane_harness.pipeline import Pipeline
from fairlane_harness.pool import Pool
from fairlane_harness.wire import HarnessError, Message, Wire

_LONGEST_WAIT_NS = 50_000_000  # the library cannot be woken, so this is how late an order can be noticed
_AFTER_ERROR_NS = 10_000_000


class Consumers:
    def __init__(self, job: Job, pool: Pool, driver: Driver, wire: Wire) -> None:
        self.window = Window()
        latencies = Latencies(self.window)
        self.histograms = {"commit" if job.output else "e2e": latencies}
        self.loops = [ConsumerLoop(job, each, pool, driver, latencies) for each in job.instances]
        self._wire = wire

    def handle(self, message: Message) -> None:
        if message["type"] == "join":
            for loop in self.loops:
                loop.order(loop.join)
        elif message["type"] == "leave":
            for loop in self.loops:
                loop.leave()
        elif message["type"] == "go":
            for loop in self.loops:
                loop.order(partial(loop.follow, loop.share_of(message["offsets"])))
        elif message["type"] == "pass":
            shared = Pass(self._wire, len(self.loops), message["budget_ns"], digest=message["digest"])
            for loop in self.loops:
                ends = loop.share_of(message["ends"])
                starts = loop.share_of(message["starts"]) if "starts" in message else dict.fromkeys(ends, 0)
                loop.order(partial(loop.read_pass, shared, starts, ends))
        elif message["type"] == "rest":
            rested = threading.Barrier(len(self.loops), action=partial(self._wire.send, "rested", {}))
            for loop in self.loops:
                loop.order(partial(loop.rest, message["wait_ns"], rested))
        else:
            raise HarnessError(f"a consumer does not know the message {message['type']}")

    def counts(self) -> Message:
        return {
            "received": sum(loop.received for loop in self.loops),
            "bytes": sum(loop.bytes for loop in self.loops),
            "assigned": sum(loop.assigned for loop in self.loops),
            "polls": sum(loop.polls for loop in self.loops),
            "evictions": sum(loop.evictions() for loop in self.loops),
        }

    def outcome(self) -> Message:
        return {}


class ConsumerLoop:
    _client: ConsumerClient

    def __init__(
        self, job: Job, instance: Instance, pool: Pool, driver: Driver, latencies: Latencies
    ) -> None:
        self.received = 0
        self.bytes = 0
        self.assigned = 0
        self.polls = 0
        self.tally = WindowTally()
        self._open = partial(driver.open_consumer, job, instance, pool)
        self._partitions = instance.partitions
        self._job = job
        self._stamp = job.stamp
        self._has_work = bool(job.work_ns or job.sleep_ns)
        self._latencies = latencies  # of records, or in a pipeline of commits
        self._open_pipeline = partial(Pipeline, job, instance, driver)
        self._orders: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._leaving = False
        self._stopping = False
        self._stopped = False

    def connect(self) -> ConsumerClient:
        self._client = self._open()
        return self._client

    def evictions(self) -> int:
        return self._client.evictions if hasattr(self, "_client") else 0  # a `stop` can come first

    def share_of(self, by_topic: dict[str, dict[str, int]]) -> dict[Partition, int]:
        try:
            return {(topic, number): by_topic[topic][str(number)] for topic, number in self._partitions}
        except KeyError as error:
            raise HarnessError(f"no offset was given for topic or partition {error}") from error

    def order(self, work: Callable[[], None]) -> None:
        self._orders.put(work)

    def leave(self) -> None:
        self._leaving = True
        self.order(self._client.leave)

    def stop(self) -> None:
        self._stopping = True
        self._orders.put(None)

    def drained(self) -> bool:
        return self._stopped

    def run(self) -> None:
        while work := self._orders.get():
            work()
        self._stopped = True

    def join(self) -> None:
        pipeline = self._open_pipeline(self._client, self._latencies) if self._job.output else None
        self._client.join()
        if pipeline:
            self._keep_reading(partial(self._take_and_forward, pipeline))
            if self._leaving:
                pipeline.finish()
        elif self._job.audit:
            self._keep_reading(self._take)
        while self._orders.empty():
            self._client.take(_LONGEST_WAIT_NS)
            self.assigned = len(self._client.owned() or ())

    def follow(self, offsets: dict[Partition, int]) -> None:
        self._client.release()
        self._client.assign(self._owned_of(offsets))
        self._keep_reading(self._take)

    def _keep_reading(self, take: Callable[[int], None]) -> None:
        timeout_ms = self._job.poll_timeout_ms
        wait_ns = _LONGEST_WAIT_NS if timeout_ms is None else timeout_ms * 1_000_000
        tolerated = self._client.errors if self._job.audit else ()
        while self._orders.empty():
            try:
                take(wait_ns)
            except tolerated as error:
                print(repr(error), file=sys.stderr)
                self._client.sleep(_AFTER_ERROR_NS)

    def _take(self, wait_ns: int) -> None:
        records = self._poll(wait_ns, ready=1)
        if self._has_work:
            self._work_on(records, lambda: not (self._orders.empty() or self._leaving))
        elif records:
            self._receive(records)

    def _take_and_forward(self, pipeline: Pipeline, wait_ns: int) -> None:
        records = self._poll(pipeline.before_poll(wait_ns), ready=1)
        for record in records if pipeline.is_current() else ():
            if self._has_work:
                self._work_on((record,), lambda: False)
            else:
                self.received += 1
            if not pipeline.forward(record):
                return

    def read_pass(self, shared: Pass, starts: dict[Partition, int], ends: dict[Partition, int]) -> None:
        client, starts, ends = self._client, self._owned_of(starts), self._owned_of(ends)
        expected = sum(ends.values()) - sum(starts.values())
        client.release()
        client.expect(expected)
        received_before, bytes_before = self.received, self.bytes
        target = received_before + expected
        digests = {partition: [0, 0] for partition in ends}

        deadline_ns = shared.start()
        client.assign(starts)
        while self.received < target and (left_ns := deadline_ns - monotonic_ns()) > 0 and not self._stopping:
            records = self._poll(min(left_ns, _LONGEST_WAIT_NS), ready=target - self.received)
            if self._has_work and not shared.digest:
                self._work_on(records, lambda: self._stopping or monotonic_ns() >= deadline_ns)
            else:
                self._count(records)
            if shared.digest:
                self._digest(records, digests)
            del records  # or the next poll needs fresh memory beside this one's
        end_ns = monotonic_ns()

        received, size = self.received - received_before, self.bytes - bytes_before
        client.stand_by(partial(shared.finish, Reading(end_ns, received, size, client.position(), digests)))

    def rest(self, wait_ns: int, rested: threading.Barrier) -> None:
        deadline_ns = monotonic_ns() + wait_ns
        self._client.release()
        while (left_ns := deadline_ns - monotonic_ns()) > 0 and not self._stopping:
            self._client.take(min(left_ns, _LONGEST_WAIT_NS))
        rested.wait()

    def _owned_of(self, share: dict[Partition, int]) -> dict[Partition, int]:
        owned = self._client.owned()
        return share if owned is None else {partition: share[partition] for partition in owned}

    def _poll(self, wait_ns: int, ready: int) -> Sequence[Record]:
        """`ready` records are known to be in the topic. Each call of an iterator is a poll."""
        client, job = self._client, self._job
        if job.iterates:
            client.iterated_at_once = min(ready, job.poll_batch) if job.commit == "none" else 1
        if records := client.take(wait_ns):
            self.polls += len(records) if job.iterates else 1
            if job.headers and min(len(each or ()) for each in map(client.headers_of, records)) < len(
                job.headers
            ):
                raise HarnessError("a record lacks some of its headers")
        return records

    def _work_on(self, records: Sequence[Record], is_over: Callable[[], bool]) -> None:
        """By the thread's own CPU time, so that the library's threads cannot do a part of it."""
        for record in records:
            if is_over():
                return
            end_ns = thread_time_ns() + self._job.work_ns
            self._receive((record,))
            if self._job.sleep_ns:
                self._client.sleep(self._job.sleep_ns)
            while thread_time_ns() < end_ns:
                pass

    def _receive(self, records: Sequence[Record]) -> None:
        if self._stamp != "none":
            self._time(records, monotonic_ns())
        self._count(records)

    def _count(self, records: Sequence[Record]) -> None:
        values = filter(None, map(self._client.value_of, records))
        keys = filter(None, map(self._client.key_of, records))
        self.bytes += sum(map(len, values)) + sum(map(len, keys))
        self.received += len(records)

    def _time(self, records: Sequence[Record], now_ns: int) -> None:
        stamp_of = self._client.value_of if self._stamp == "prefix" else self._header_stamp
        record_latency, tally, is_audited = self._latencies.record, self.tally, self._job.audit
        for stamp in map(stamp_of, records):
            if stamp is None or len(stamp) < STAMP.size:
                raise HarnessError(f"a record has no {self._stamp} stamp")
            due_ns, instance, sequence = STAMP.unpack_from(stamp)
            if is_audited:
                audit.note(("received", instance, sequence))
            if record_latency(due_ns, now_ns):
                tally.count += 1
                tally.sequence_sum += sequence

    def _header_stamp(self, record: Record) -> bytes | None:
        for name, value in self._client.headers_of(record) or ():
            if name == STAMP_HEADER:
                return value
        return None

    def _digest(self, records: Sequence[Record], digests: dict[Partition, list[int]]) -> None:
        client = self._client
        for record in records:
            digest = digests[client.partition_of(record)]
            digest[0] += 1
            digest[1] = crc32(client.value_of(record) or b"", crc32(client.key_of(record) or b"", digest[1]))
