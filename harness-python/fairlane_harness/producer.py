"""The produce role."""

import sys
import threading
from collections import deque
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice, repeat
from time import monotonic_ns
from typing import TypeVar

from fairlane_harness.audit import audited
from fairlane_harness.deliveries import Deliveries
from fairlane_harness.drivers.base import ANY_PARTITION, Driver, ProducerClient
from fairlane_harness.histogram import Latencies, Window, WindowTally
from fairlane_harness.job import STAMP, STAMP_HEADER, Job
from fairlane_harness.outbox import NEVER, Outbox, TransactionalProducer
from fairlane_harness.pool import TIMED_EVERY, Pool
from fairlane_harness.wire import HarnessError, Message

T = TypeVar("T")

_LONGEST_WAIT_NS = 10_000_000  # the library cannot be woken, so this is how late a `go` can be noticed
_SEQUENCE_MASK = 0xFFFFFFFF


@dataclass(frozen=True)
class Pace:
    at_ns: int
    rate: float | None
    count: int = 0  # above 0: a burst of that many records, over all instances


_STOP = Pace(at_ns=0, rate=0)


class Producers:
    def __init__(self, job: Job, pool: Pool, driver: Driver) -> None:
        if job.stamp == "prefix" and min(map(len, pool.values)) < STAMP.size:
            raise HarnessError(f"stamp: prefix needs values of at least {STAMP.size} bytes")
        job = replace(job, mean_size=max(1, sum(map(len, pool.values)) // len(pool.values)))
        self.window = Window()
        self.histograms = {"ack": Latencies(self.window), "delay": Latencies(self.window)}
        if job.transaction:
            self.histograms["commit"] = Latencies(self.window)
        self.loops = [
            ProducerLoop(job, index, pool, driver, self.histograms) for index in range(len(job.instances))
        ]

    def handle(self, message: Message) -> None:
        if message["type"] != "go":
            raise HarnessError(f"a producer does not know the message {message['type']}")
        pace = Pace(message["at_ns"], message["rate"], message.get("count", 0))
        if pace.rate is not None and pace.rate < 0:
            raise HarnessError(f"a rate cannot be negative: {pace.rate}")
        for loop in self.loops:
            loop.schedule(pace)

    def counts(self) -> Message:
        reports = [loop.deliveries for loop in self.loops]
        counts = {
            "acknowledged": sum(each.acknowledged for each in reports),
            "bytes": sum(each.bytes for each in reports),
            "failed": sum(each.failed for each in reports),
        }
        # Read last. A commit can report a record before the call that sent it has returned.
        attempted = sum(loop.attempted for loop in self.loops)
        counts["attempted"] = max(attempted, counts["acknowledged"] + counts["failed"])
        if due := [due_ns for loop in self.loops if (due_ns := loop.next_due_ns) is not None]:
            counts["next_due_ns"] = min(due)
        if all(settled := [loop.settled_ns for loop in self.loops]):
            counts["settled_ns"] = max(settled)
        return counts

    def outcome(self) -> Message:
        errors = [loop.deliveries.first_error for loop in self.loops if loop.deliveries.failed]
        return {"first_error": errors[0]} if errors else {}


class ProducerLoop:
    _client: ProducerClient

    def __init__(
        self, job: Job, index: int, pool: Pool, driver: Driver, histograms: dict[str, Latencies]
    ) -> None:
        self.attempted = 0
        self.next_due_ns: int | None = None
        self.settled_ns = 0  # when the last record of its burst was reported
        self.deliveries = Deliveries(histograms["ack"])
        self.tally = WindowTally()
        self._job = job
        self._index = index
        self._driver = driver
        self._delays, self._commits = histograms["delay"], histograms.get("commit")
        self._instance = job.instances[index]
        self._is_plain = len(self._instance.topics) == 1 and not job.headers
        self._paces: deque[Pace] = deque()
        self._scheduled = threading.Event()
        self._stopped = False
        self._run_length = self._run_end = pool.run_length()

        sizes = [len(key or b"") + len(value) for key, value in zip(pool.keys, pool.values, strict=True)]
        report_for = {size: self.deliveries.untimed(size) for size in set(sizes)}
        topics = self._instance.topics
        numbers = next(iter(topics.values())) if job.round_robin else [ANY_PARTITION]
        self._entry_count = len(sizes)
        self._place_count = len(topics) * len(numbers)
        self._keys = _wrapped(pool.keys)
        self._values = _wrapped(pool.values)
        self._reports = _wrapped([report_for[size] for size in sizes])
        self._headers = _wrapped(pool.headers)
        # Every topic's first partition, then every topic's second.
        self._topics = _wrapped(list(topics) * len(numbers))
        self._partitions = _wrapped([number for number in numbers for _ in topics])

    def connect(self) -> ProducerClient:
        if self._commits:
            self._client = TransactionalProducer(
                Outbox(self._job, self._instance, self._driver, self._commits)
            )
        else:
            self._client = self._driver.open_producer(self._job, self._instance)
        return self._client

    def schedule(self, pace: Pace) -> None:
        self._paces.append(pace)
        self._scheduled.set()

    def stop(self) -> None:
        self._paces.appendleft(_STOP)
        self._scheduled.set()

    def drained(self) -> bool:
        return self._stopped and not self._outstanding()

    def run(self) -> None:
        pace = Pace(at_ns=0, rate=0)
        while pace is not _STOP:
            if pace.count:
                self._send_burst(pace.count)
            elif pace.rate is None:
                self._send_unpaced(sys.maxsize)
            elif pace.rate:
                self._send_paced(pace.at_ns, pace.rate)
            while not self._superseded(now_ns := monotonic_ns()):
                self._wait(now_ns, _LONGEST_WAIT_NS)
            pace = self._paces.popleft()
        self._stopped = True
        while self._outstanding():
            self._client.serve(_LONGEST_WAIT_NS)

    def _send_burst(self, count: int) -> None:
        end = self.attempted + len(range(self._index, count, len(self._job.instances)))
        self._send_unpaced(end)
        while not self._superseded(now_ns := monotonic_ns()):
            if not self._outstanding():
                self.settled_ns = now_ns
                return
            self._client.serve(_LONGEST_WAIT_NS)

    def _send_unpaced(self, end: int) -> None:
        one_by_one = self._job.stamp != "none" or self._job.outstanding == 1
        while self.attempted < end and not self._superseded(now_ns := monotonic_ns()):
            until_timed = -self.attempted % TIMED_EVERY
            if one_by_one or not until_timed:
                self._send_one(now_ns, timed=not until_timed)
            elif not self._send_untimed(min(until_timed, min(self._run_end, end) - self.attempted)):
                self._client.serve(_LONGEST_WAIT_NS)
            if self.attempted == self._run_end:
                self._end_run()
        self._client.rest_until(NEVER)

    def _end_run(self) -> None:
        self._run_end += self._run_length
        self._client.serve(0)

    def _send_untimed(self, count: int) -> bool:
        """Returns False if the queue filled first."""
        if self._job.outstanding and (count := min(count, self._job.outstanding - self._outstanding())) <= 0:
            return False
        entry = (self._instance.first + self.attempted) % self._entry_count
        turn = self.attempted % self._place_count
        entries = slice(entry, entry + count)
        values = iter(self._values[entries])
        keys, reports = self._keys[entries], self._reports[entries]
        partitions = self._partitions[turn : turn + count]
        records = zip(values, keys, partitions, reports, strict=False)
        try:
            if self._is_plain:
                self._client.send_each(self._topics[0], records)
            else:
                topics, headers = self._topics[turn : turn + count], self._headers[entries] or repeat(None)
                self._client.send_each_to(zip(records, topics, headers, strict=False))
        except BufferError:
            self.attempted += count - len(list(values)) - 1
            return False
        except self._client.refusal as error:
            self.attempted += count - len(list(values))
            self.deliveries.fail(error)
        else:
            self.attempted += count
        return True

    def _send_paced(self, at_ns: int, rate: float) -> None:
        slot, instance_count = self._index, len(self._job.instances)
        self.next_due_ns = due_ns = at_ns + int(slot * 1e9 / rate)
        while not self._superseded(now_ns := monotonic_ns()):
            if now_ns < due_ns:
                self._client.rest_until(due_ns)
                self._wait(now_ns, due_ns - now_ns)
                continue
            sequence = self.attempted
            if not self._send_one(due_ns, timed=True):
                break
            if self._delays.record(due_ns, now_ns):
                self.tally.count += 1
                self.tally.sequence_sum += sequence & _SEQUENCE_MASK
            slot += instance_count
            self.next_due_ns = due_ns = at_ns + int(slot * 1e9 / rate)
            if self.attempted == self._run_end:
                self._end_run()
        self.next_due_ns = None
        self._client.rest_until(NEVER)

    def _send_one(self, due_ns: int, *, timed: bool) -> bool:
        """Waits for room in the queue. Returns False if the pace changed first."""
        sequence, client, stamping = self.attempted, self._client, self._job.stamp
        entry = (self._instance.first + sequence) % self._entry_count
        key, value, report = self._keys[entry], self._values[entry], self._reports[entry]
        turn, most = sequence % self._place_count, self._job.outstanding
        topic, partition = self._topics[turn], self._partitions[turn]
        headers = self._headers[entry] if self._headers else None
        if timed:
            report = partial(self.deliveries.timed, len(key or b"") + len(value), due_ns)
        if self._job.audit:
            report = audited(report, self._instance.id, sequence & _SEQUENCE_MASK)
        if stamping != "none":
            stamp = STAMP.pack(due_ns, self._instance.id, sequence & _SEQUENCE_MASK)
            if stamping == "prefix":
                value = stamp + value[STAMP.size :]
            else:
                headers = [*(headers or ()), (STAMP_HEADER, stamp)]
        while True:
            try:
                if most and self._outstanding() >= most:
                    raise BufferError
                if headers:
                    client.send(topic, value, key, partition, report, headers=headers)
                else:
                    client.send(topic, value, key, partition, report)
            except BufferError:
                client.serve(_LONGEST_WAIT_NS)
                if self._superseded(monotonic_ns()):
                    return False
            except client.refusal as error:
                self.attempted += 1
                report(error, None)
                return True
            else:
                self.attempted += 1
                if most == 1:
                    client.await_answer()
                return True

    def _wait(self, now_ns: int, wait_ns: int) -> None:
        """Sleeps for at most `wait_ns`, and less if a report or a new pace comes."""
        if self._paces:
            wait_ns = max(0, min(wait_ns, self._paces[0].at_ns - now_ns))
        if self._outstanding():
            self._client.serve(min(wait_ns, _LONGEST_WAIT_NS))
        elif self._scheduled.wait(wait_ns / 1e9):
            self._scheduled.clear()

    def _superseded(self, now_ns: int) -> bool:
        return bool(self._paces) and self._paces[0].at_ns <= now_ns

    def _outstanding(self) -> int:
        return self.attempted - self.deliveries.acknowledged - self.deliveries.failed


def _wrapped(items: list[T]) -> list[T]:
    """The items, and then their start again, so that a run of records is always one slice."""
    return items + list(islice(cycle(items), TIMED_EVERY))
