"""kafka-python, which does its networking on Python threads of its own."""

import contextlib
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from time import monotonic, sleep
from typing import Any

import kafka
import kafka.partitioner
from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import CommitFailedError, KafkaError, RebalanceInProgressError
from kafka.record import util
from kafka.structs import OffsetAndMetadata

from fairlane_harness.drivers.arguments import arguments_of, plain_settings
from fairlane_harness.drivers.base import (
    ANY_PARTITION,
    ConsumerClient,
    Driver,
    Offer,
    ProducerClient,
    Record,
    Report,
    Transactor,
)
from fairlane_harness.drivers.seeking import RevocationCounter, SeekingConsumer
from fairlane_harness.job import Instance, Job, Partition
from fairlane_harness.pool import Pool
from fairlane_harness.runtime import tell_kernel
from fairlane_harness.wire import HarnessError

_METADATA_TIMEOUT_S = 20
_NAP_S = 0.001
_USUAL_QUEUE, _LARGEST_QUEUE_BYTES = 10_000, 1 << 30
_STRIDE = 50
_SOCKET_BUFFERS = {"send_buffer_bytes": socket.SO_SNDBUF, "receive_buffer_bytes": socket.SO_RCVBUF}


class _Driver(Driver):
    def versions(self) -> dict[str, str]:
        if util.crc32c_c is None:
            raise HarnessError("crc32c is not installed, so checksums would run in pure Python")
        return {"library": kafka.__version__}

    def open_producer(self, job: Job, instance: Instance) -> ProducerClient:
        return _Producer(job, instance)

    def open_consumer(self, job: Job, instance: Instance, pool: Pool) -> ConsumerClient:
        return _Consumer(job, instance)


DRIVER = _Driver()


def _arguments(job: Job, instance: Instance, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Version 3 accepts the buffers' sizes and never uses them, so they also go in as socket options."""
    arguments = arguments_of("kafka", job, instance, defaults)
    if job.token_file:
        arguments["sasl_oauth_token_provider"] = _token_provider(job)
    buffers = [
        (socket.SOL_SOCKET, option, arguments[name])
        for name, option in _SOCKET_BUFFERS.items()
        if arguments.get(name) is not None
    ]
    return {"socket_options": [*defaults["socket_options"], *buffers]} | arguments


def _token_provider(job: Job) -> object:
    from kafka.net.sasl.oauth import AbstractTokenProvider  # older versions have it elsewhere, or not at all

    class Provider(AbstractTokenProvider):  # type: ignore[misc]
        def token(self) -> str:
            return job.token().value

        def extensions(self) -> dict[str, str]:
            return job.token().extensions

    return Provider()


def _name_threads() -> None:
    for thread in threading.enumerate():
        if thread.name.endswith("network-thread") or thread.name.startswith("kafka-io"):
            tell_kernel(thread, "kafka-io")


def _fail(report: Report, error: object) -> None:
    report(error, None)


def _queue_bound(job: Job, instance: Instance, config: Mapping[str, Any]) -> int:
    """In records. The library would queue without end, and this bound never keeps a batch from filling."""
    batches = sum(map(len, instance.topics.values())) * (1 + config["max_in_flight_requests_per_connection"])
    needed = max(_USUAL_QUEUE, int(batches * config["batch_size"]) // job.mean_size)
    return max(1, min(job.max_outstanding or needed, _LARGEST_QUEUE_BYTES // job.mean_size))


class _Producer(Transactor):
    """Reports run on the library's thread. It would queue without end, so the queue is bounded here."""

    def __init__(self, job: Job, instance: Instance) -> None:
        arguments = _arguments(job, instance, KafkaProducer.DEFAULT_CONFIG)
        if name := arguments.get("partitioner"):
            arguments["partitioner"] = getattr(kafka.partitioner, name)()
        self._handle = KafkaProducer(**arguments)
        for topic in instance.topics:
            self._handle.partitions_for(topic)
        if job.transaction:
            self._handle.init_transactions()
        _name_threads()
        self.send: Callable[..., None] = self._send
        self.refusal: type[Exception] = KafkaError
        # Only one future in a stride is kept: thousands of finished ones would burden the collector.
        most = job.outstanding or _queue_bound(job, instance, self._handle.config)
        self._stride = 1 if job.outstanding else min(_STRIDE, most)
        self._marks: deque[Any] = deque(maxlen=most // self._stride)
        self._until_mark = 0
        self._newest: Any = None
        self._report: Report | None = None
        self._on_success: Callable[[object], None]
        self._on_failure: Callable[[object], None]

    def effective(self) -> dict[str, str]:
        config = self._handle.config
        return plain_settings(config | {"partitioner": type(config["partitioner"]).__name__})

    def _send(
        self,
        topic: str,
        value: bytes,
        key: bytes | None,
        partition: int,
        report: Report,
        headers: object = None,
    ) -> None:
        self.send_each(topic, iter([(value, key, partition, report)]), headers)

    def send_each(self, topic: str, records: Iterator[Offer], headers: object = None) -> None:
        send, marks = self._handle.send, self._marks
        for value, key, partition, report in records:
            if not self._until_mark and self._is_full():
                raise BufferError
            if report is not self._report:
                self._report = report
                self._on_success, self._on_failure = partial(report, None), partial(_fail, report)
            future = send(topic, value, key, headers, None if partition == ANY_PARTITION else partition)
            self._newest = future.add_callback(self._on_success).add_errback(self._on_failure)
            if not self._until_mark:
                marks.append(future)
                self._until_mark = self._stride
            self._until_mark -= 1

    def await_answer(self) -> None:
        with contextlib.suppress(KafkaError):
            self._newest.get()

    def flush(self) -> None:
        self._handle.flush()

    def begin(self) -> None:
        self._handle.begin_transaction()

    def add_offsets(self, member: "_Consumer", offsets: dict[Partition, int]) -> None:
        self._handle.send_offsets_to_transaction(member.with_metadata(offsets), member.group_metadata())

    def commit(self) -> None:
        self._handle.commit_transaction()

    def abort(self) -> None:
        self._handle.abort_transaction()

    def close(self) -> None:
        self._handle.close(0)

    def _is_full(self) -> bool:
        return len(self._marks) == self._marks.maxlen and not self._marks[0].is_done

    def serve(self, wait_ns: int) -> None:
        if not wait_ns:
            return
        awaited = self._marks[0] if self._is_full() else self._newest
        if awaited is None or awaited.is_done:
            sleep(min(wait_ns / 1e9, _NAP_S))
            return
        with contextlib.suppress(KafkaError):  # the time is up, or the record has failed and is counted
            awaited.get(wait_ns / 1e9)


class _RevocationListener(RevocationCounter, ConsumerRebalanceListener):  # type: ignore[misc]
    """Without a listener, 3.0 reads on in an eager rebalance, and a partition's next owner repeats that.

    There is nothing to commit here: a rebalance begins in a poll, and the harness commits before each.
    """


class _Consumer(SeekingConsumer):
    errors = (KafkaError,)
    _refusals = (CommitFailedError, RebalanceInProgressError)

    def __init__(self, job: Job, instance: Instance) -> None:
        handle = KafkaConsumer(**_arguments(job, instance, KafkaConsumer.DEFAULT_CONFIG))
        super().__init__(handle, TopicPartition, job, instance)
        # It drops a commit that finds the connection full. A heartbeat and a waiting commit need room too.
        room = handle.config["max_in_flight_requests_per_connection"] - 2
        self._most_unanswered = min(self._most_unanswered, room)
        deadline = monotonic() + _METADATA_TIMEOUT_S
        while lacking := [topic for topic in instance.topics if not handle.partitions_for_topic(topic)]:
            if monotonic() > deadline:
                raise HarnessError(f"no metadata for {lacking[0]} in {_METADATA_TIMEOUT_S} s")
            sleep(0.05)
        _name_threads()

    def effective(self) -> dict[str, str]:
        return plain_settings(self._handle.config)

    def join(self) -> None:
        """Metadata that came after the join would cause a second one. The library abandons that if it
        outlasts a poll, and then refuses every commit."""
        super().join()
        self._handle.topics()

    def group_metadata(self) -> object:
        return self._handle.group_metadata()

    def with_metadata(self, offsets: dict[Partition, int]) -> dict[object, object]:
        return {name: OffsetAndMetadata(offset, "", -1) for name, offset in self.named(offsets).items()}

    def commit(self, offsets: dict[Partition, int]) -> None:
        self._handle.commit(self.with_metadata(offsets))

    def rewind(self) -> None:
        for partition in self._handle.assignment():
            offset = self._handle.committed(partition)
            if partition in self._handle.assignment():
                self._handle.seek(partition, offset)

    def _listener(self) -> object:
        return _RevocationListener(self)

    def release(self) -> None:
        """A paused partition keeps what it has fetched, which could give the next pass a start."""
        if self._instance.group:
            super().release()
        elif self._handle.assignment():
            self._handle.assign([])

    def _poll(self, timeout_ms: float) -> Mapping[Any, Sequence[Record]]:
        records: Mapping[Any, Sequence[Record]] = self._handle.poll(timeout_ms)
        return records

    def _iterate(self, timeout_ms: float) -> list[Record]:
        self._handle.config["consumer_timeout_ms"] = timeout_ms
        return list(islice(self._handle, self.iterated_at_once))

    def _commit_sync(self) -> None:
        self._handle.commit()

    def _commit_async(self, on_answer: Callable[..., None]) -> None:
        self._handle.commit_async(callback=on_answer)

    def _close(self) -> None:
        self._handle.close()

    def _member_id(self) -> str:
        return str(self._handle._coordinator._generation.member_id)

    def _position_in(self, partition: Any) -> int:
        return int(self._handle.position(partition))
