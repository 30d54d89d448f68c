"""confluent-kafka, the binding of librdkafka."""

import json
from collections.abc import Callable, Iterable, Sequence
from time import monotonic, sleep
from typing import Any

import confluent_kafka
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from fairlane_harness.drivers.base import ConsumerClient, ProducerClient, Record
from fairlane_harness.drivers.librdkafka import settings_in_force
from fairlane_harness.job import Instance, Job, Partition
from fairlane_harness.pool import Pool
from fairlane_harness.wire import HarnessError

_METADATA_TIMEOUT_S = 30
_METADATA_RETRY_S = 0.05
_MILLISECOND_NS = 1_000_000
_NAP_NS = 250_000  # how long a report can lie unserved during a wait too short for poll
_TOTALS = ("tx", "tx_bytes", "rx", "rx_bytes", "txmsgs", "txmsg_bytes", "rxmsgs", "rxmsg_bytes")


class _Driver:
    def versions(self) -> dict[str, str]:
        return {"library": str(confluent_kafka.__version__), "librdkafka": confluent_kafka.libversion()[0]}

    def open_producer(self, job: Job, instance: Instance) -> ProducerClient:
        return _Producer(job, instance)

    def open_consumer(self, job: Job, instance: Instance, pool: Pool) -> ConsumerClient:
        return _Consumer(job, instance)


DRIVER = _Driver()


class _Client:
    def __init__(self, kind: Callable[[dict[str, Any]], Any], job: Job, instance: Instance) -> None:
        if "delivery.report.only.error" in job.settings:
            raise HarnessError("delivery.report.only.error cannot be set: the harness counts every report")
        self._statistics = "{}"
        try:
            # The callback costs nothing unless the settings name statistics.interval.ms.
            self._handle = kind({**job.settings, "stats_cb": self._keep_statistics})
        except KafkaException as error:
            raise HarnessError(error.args[0].str()) from error
        self._await_metadata(instance.topics)

    def effective(self) -> dict[str, str]:
        return settings_in_force(self._handle)

    def metrics(self) -> dict[str, int]:
        statistics = json.loads(self._statistics)
        return {name: statistics[name] for name in _TOTALS if name in statistics}

    def _keep_statistics(self, text: str) -> None:
        self._statistics = text

    def _await_metadata(self, topics: Iterable[str]) -> None:
        deadline = monotonic() + _METADATA_TIMEOUT_S
        for topic in topics:
            while error := self._metadata_error(topic, max(deadline - monotonic(), _METADATA_RETRY_S)):
                if monotonic() >= deadline:
                    raise HarnessError(f"no metadata for {topic} in {_METADATA_TIMEOUT_S} s: {error}")
                sleep(_METADATA_RETRY_S)

    def _metadata_error(self, topic: str, timeout_s: float) -> str | None:
        try:
            error = self._handle.list_topics(topic, timeout=timeout_s).topics[topic].error
        except KafkaException as raised:
            error = raised.args[0]
        return None if error is None else str(error.str())


class _Producer(_Client):
    def __init__(self, job: Job, instance: Instance) -> None:
        super().__init__(Producer, job, instance)
        self.send: Callable[..., None] = self._handle.produce
        self.refusal: type[Exception] = KafkaException

    def serve(self, wait_ns: int) -> None:
        if wait_ns >= _MILLISECOND_NS:
            self._handle.poll(wait_ns / 1e9)  # rounds down to whole milliseconds; a report ends it early
        elif not self._handle.poll(0) and wait_ns:
            sleep(min(wait_ns, _NAP_NS) / 1e9)


class _Consumer(_Client, ConsumerClient):
    def __init__(self, job: Job, instance: Instance) -> None:
        super().__init__(Consumer, job, instance)
        message: Any = confluent_kafka.Message
        self.key_of, self.value_of, self.headers_of = message.key, message.value, message.headers
        self._error_of = message.error
        self._batch = job.poll_batch
        self._assigned: list[TopicPartition] = []

    def partition_of(self, record: Record) -> Partition:
        return record.topic(), record.partition()

    def expect(self, records: int) -> None:
        pass

    def assign(self, offsets: dict[Partition, int]) -> None:
        # A number, unlike OFFSET_BEGINNING, needs no ListOffsets request before the first fetch.
        self._assigned = [TopicPartition(*partition, offset) for partition, offset in offsets.items()]
        self._handle.assign(self._assigned)

    def release(self) -> None:
        if self._assigned:
            self._assigned = []
            self._handle.unassign()
            self._handle.poll(0)  # outdated records are freed only as the queue is read

    def take(self, wait_ns: int) -> Sequence[Record]:
        # With a timeout, consume() waits for a full batch; so it is poll() that blocks, for one record.
        records: list[Record] = self._handle.consume(self._batch, 0) if self._batch > 1 else []
        if not records:
            first = self._handle.poll(max(wait_ns, _MILLISECOND_NS) / 1e9)
            records = [] if first is None else [first]
        if any(map(self._error_of, records)):
            return [record for record in records if _is_data(record)]
        return records

    def position(self) -> int:
        # A partition from which nothing was read has a negative marker for an offset.
        return sum(max(each.offset, 0) for each in self._handle.position(self._assigned))


def _is_data(record: Record) -> bool:
    """librdkafka retries what it can by itself, so an error that reaches the application is final."""
    error = record.error()
    if error is not None and error.code() != KafkaError._PARTITION_EOF:
        raise HarnessError(f"cannot consume: {error.str()}")
    return error is None
