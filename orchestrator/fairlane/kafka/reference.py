"""The orchestrator's own producer and consumer. Nothing that they do is timed."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from fairlane.clients import Connection
from fairlane.common.sizes import MIB
from fairlane.kafka.admin import quiet_connection
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.model.workload import Prefill
from fairlane.protocol.messages import Offsets

_PATIENCE_S = 60
_RECORDS_A_CALL = 10_000
_MAX_RECORD_BYTES = 100 * MIB


@dataclass(frozen=True)
class Record:
    key: bytes | None
    value: bytes
    headers: Mapping[str, Any]


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise RefusedError(f"the reference producer could not send: {error.args[0].str()}") from error


class ReferenceProducer:
    def __init__(
        self, cluster: Cluster, prefill: Prefill, *, linger_ms: int, transactional_id: str = ""
    ) -> None:
        self._check = cluster.check_running
        # A plain retry could store a record twice, or out of order. A lone node gives no cause for one.
        safety: dict[str, Any] = (
            {"acks": 1, "retries": 0} if len(cluster.nodes) == 1 else {"enable.idempotence": True}
        )
        if transactional_id:
            safety = {"transactional.id": transactional_id}
        self._errors: list[KafkaError] = []
        self._producer = Producer(
            quiet_connection(cluster.connection)
            | safety
            | {
                "batch.size": prefill.batch_size,
                "batch.num.messages": 1_000_000,
                "compression.type": prefill.codec,
                "linger.ms": linger_ms,
                "message.max.bytes": _MAX_RECORD_BYTES,
                "queue.buffering.max.kbytes": 48 * 1024,
                "queue.buffering.max.messages": 200_000,
                "message.timeout.ms": _PATIENCE_S * 1000,
                "delivery.report.only.error": True,
                "on_delivery": self._note_failure,
            }
        )

    def send(
        self,
        topic: str,
        records: Iterable[tuple[int, bytes | None, bytes]],
        headers: Iterator[Any] | None = None,
    ) -> None:
        """Each record is a partition, a key and a value."""
        produce = self._producer.produce
        with _as_refusal():
            for (partition, key, value), its_headers in zip(records, headers or repeat(None), strict=False):
                while True:
                    try:
                        produce(topic, value, key, partition, headers=its_headers)
                        break
                    except BufferError:
                        self._wait(0.02)

    def begin(self) -> None:
        with _as_refusal():
            self._producer.init_transactions(_PATIENCE_S)
            self._producer.begin_transaction()

    def commit(self) -> None:
        with _as_refusal():
            self._producer.commit_transaction(_PATIENCE_S)

    def flush(self) -> None:
        while self._producer.flush(0.2):
            self._wait(0)
        self._wait(0)

    def _wait(self, seconds: float) -> None:
        self._producer.poll(seconds)
        self._check()
        if self._errors:
            raise RefusedError(f"the reference producer could not fill the topic: {self._errors[0].str()}")

    def _note_failure(self, error: KafkaError | None, _message: Message) -> None:
        if error and not self._errors:
            self._errors.append(error)


@contextmanager
def reference_consumer(connection: Connection, starts: Offsets, **settings: Any) -> Iterator[Consumer]:
    consumer = Consumer(
        quiet_connection(connection)
        | {
            # Never joined, but an existing cluster checks the name against its ACLs.
            "group.id": f"{next(iter(starts), 'fairlane')}-unjoined",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "earliest",
            "check.crcs": True,
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
            "queued.max.messages.kbytes": 16 * 1024,
            "receive.message.max.bytes": 2 * _MAX_RECORD_BYTES,
        }
        | settings
    )
    try:
        consumer.assign(
            [
                TopicPartition(topic, partition, offset)
                for topic, offsets in starts.items()
                for partition, offset in offsets.items()
            ]
        )
        yield consumer
    finally:
        consumer.close()


def read_last(
    connection: Connection, ends: Offsets, count: int, not_before: Offsets | None = None
) -> list[Record]:
    """Up to `count` of the last records of each partition: all that retention has left of them."""
    starts: Offsets = {}
    for topic, offsets in ends.items():
        for index, end in offsets.items():
            if (start := max((not_before or {}).get(topic, {}).get(index, 0), end - count)) < end:
                starts.setdefault(topic, {})[index] = start
    return [
        Record(message.key(), message.value() or b"", dict(message.headers() or ()))
        for messages in read_to_end(connection, starts)
        for message in messages
    ]


def read_to_end(
    connection: Connection, starts: Offsets, *, with_aborted: bool = False
) -> Iterator[list[Message]]:
    """Some records at a time, perhaps none. Each partition's come in their order."""
    waiting = {(topic, index) for topic, offsets in starts.items() for index in offsets}
    deadline = time.monotonic() + _PATIENCE_S
    isolation = "read_uncommitted" if with_aborted else "read_committed"
    settings = {"enable.partition.eof": True, "isolation.level": isolation}
    with reference_consumer(connection, starts, **settings) as consumer:
        while waiting:
            if time.monotonic() > deadline:
                raise BrokerLostError("the broker did not give the stored records back")
            records = []
            for message in consumer.consume(_RECORDS_A_CALL, 0.02):
                if (error := message.error()) is None:
                    records.append(message)
                elif error.code() == KafkaError._PARTITION_EOF:
                    waiting.discard((message.topic() or "", message.partition() or 0))
            deadline = time.monotonic() + _PATIENCE_S if records else deadline
            yield records
