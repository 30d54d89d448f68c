"""A client that does nothing, which shows how fast the harness itself can go."""

from collections.abc import Callable, Sequence
from itertools import repeat
from operator import itemgetter
from time import sleep

from fairlane_harness.drivers.base import ConsumerClient, Driver, ProducerClient, Record, Report
from fairlane_harness.job import Instance, Job, Partition
from fairlane_harness.pool import Pool


class NullDriver(Driver):
    def __init__(self, versions: dict[str, str]) -> None:
        self._versions = versions

    def versions(self) -> dict[str, str]:
        return self._versions

    def open_producer(self, job: Job, instance: Instance) -> ProducerClient:
        return _Producer()

    def open_consumer(self, job: Job, instance: Instance, pool: Pool) -> ConsumerClient:
        return _Consumer(job, instance, pool)


class _Client:
    def effective(self) -> dict[str, str]:
        return {}


class _Producer(_Client, ProducerClient):
    def __init__(self) -> None:
        self.refusal: type[Exception] = ValueError
        self.send: Callable[..., None] = self._send
        self._reports: list[Report] = []

    def _send(
        self, topic: str, value: bytes, key: object, partition: int, report: Report, headers: object = None
    ) -> None:
        self._reports.append(report)

    def serve(self, wait_ns: int) -> None:
        for report in self._reports:
            report(None, None)
        self._reports.clear()


class _Consumer(_Client, ConsumerClient):
    """Every record seems to come from the instance's first partition."""

    def __init__(self, job: Job, instance: Instance, pool: Pool) -> None:
        self.key_of, self.value_of, self.headers_of = itemgetter(0), itemgetter(1), itemgetter(2)
        self._records = list(zip(pool.keys, pool.values, repeat(None)))
        self._instance = instance
        self._batch = job.poll_batch
        self._next = self._end = 0

    def partition_of(self, record: Record) -> Partition:
        return self._instance.partitions[0]

    def expect(self, records: int) -> None:
        self._next = self._instance.first
        self._end = self._next + records

    def assign(self, offsets: dict[Partition, int]) -> None:
        pass

    def release(self) -> None:
        self._end = self._next

    def take(self, wait_ns: int) -> Sequence[Record]:
        entry = self._next % len(self._records)
        records = self._records[entry : entry + min(self._batch, self._end - self._next)]
        self._next += len(records)
        if not records:
            sleep(wait_ns / 1e9)
        return records

    def position(self) -> None:
        return None
