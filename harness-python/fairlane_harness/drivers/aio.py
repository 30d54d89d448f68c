"""aiokafka. Each instance has an event loop of its own."""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import aiokafka
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.abc import AbstractTokenProvider, ConsumerRebalanceListener
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError

from fairlane_harness.drivers.arguments import arguments_of, plain_settings
from fairlane_harness.drivers.base import (
    ANY_PARTITION,
    Addressed,
    ConsumerClient,
    Driver,
    Offer,
    ProducerClient,
    Record,
    Report,
    Transactor,
)
from fairlane_harness.drivers.event_loop import Alarm, run_on_event_loop, wait
from fairlane_harness.drivers.seeking import RevocationCounter, SeekingConsumer
from fairlane_harness.job import Instance, Job, Partition
from fairlane_harness.pool import Pool

_NAP_NS = 1_000_000
_CLOSING_S = 1


class _Driver(Driver):
    def host(self, work: Callable[[], None]) -> None:
        run_on_event_loop(work)

    def versions(self) -> dict[str, str]:
        return {"library": aiokafka.__version__}

    def open_producer(self, job: Job, instance: Instance) -> ProducerClient:
        return _Producer(job, instance)

    def open_consumer(self, job: Job, instance: Instance, pool: Pool) -> ConsumerClient:
        return _Consumer(job, instance)


DRIVER = _Driver()


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, job: Job) -> None:
        self._job = job

    async def token(self) -> str:
        return self._job.token().value

    def extensions(self) -> dict[str, str]:
        return self._job.token().extensions


class _RevocationListener(RevocationCounter, ConsumerRebalanceListener):  # type: ignore[misc]
    pass


def _start(kind: Any, job: Job, instance: Instance) -> tuple[Any, dict[str, str]]:
    """The client, and its settings: it keeps none, so they are its arguments over their defaults."""
    defaults = {name: each.default for name, each in inspect.signature(kind).parameters.items()}
    arguments = arguments_of("aiokafka", job, instance, defaults)
    if job.token_file:
        arguments["sasl_oauth_token_provider"] = _TokenProvider(job)
    handle = kind(**arguments)
    wait(handle.start())
    return handle, plain_settings(defaults | arguments)


class _Producer(Transactor):
    """A send waits while its partition's batch is full, and only then does the event loop get a turn."""

    def __init__(self, job: Job, instance: Instance) -> None:
        self._handle, self._settings = _start(AIOKafkaProducer, job, instance)
        for topic in instance.topics:
            wait(self._handle.partitions_for(topic))
        self.send: Callable[..., None] = self._send
        self.refusal: type[Exception] = KafkaError
        self._wakes_on_report = job.outstanding > 1
        self._shared_callback_for = cache(self._callback_for)
        self._alarm = Alarm()
        self._newest: asyncio.Future[Any] | None = None

    def effective(self) -> dict[str, str]:
        return {"acks": "all" if self._settings["enable_idempotence"] == "true" else "1"} | self._settings

    def _callback_for(self, report: Report) -> Callable[[asyncio.Future[Any]], None]:
        def report_and_wake(future: asyncio.Future[Any]) -> None:
            report(future.exception(), None)
            self._alarm.ring()

        return report_and_wake if self._wakes_on_report else lambda future: report(future.exception(), None)

    def _send(
        self, topic: str, value: bytes, key: object, partition: int, report: Report, headers: object = None
    ) -> None:
        chosen = None if partition == ANY_PARTITION else partition
        self._newest = future = wait(self._handle.send(topic, value, key, chosen, None, headers))
        future.add_done_callback(self._callback_for(report))

    def send_each(self, topic: str, records: Iterator[Offer]) -> None:
        wait(self._send_each(topic, records))

    async def _send_each(self, topic: str, records: Iterator[Offer]) -> None:
        send, callback_for = self._handle.send, self._shared_callback_for
        for value, key, partition, report in records:
            future = await send(topic, value, key, None if partition == ANY_PARTITION else partition)
            future.add_done_callback(callback_for(report))

    def send_each_to(self, records: Iterator[Addressed]) -> None:
        wait(self._send_each_to(records))

    async def _send_each_to(self, records: Iterator[Addressed]) -> None:
        send, callback_for = self._handle.send, self._shared_callback_for
        for (value, key, partition, report), topic, headers in records:
            chosen = None if partition == ANY_PARTITION else partition
            future = await send(topic, value, key, chosen, None, headers)
            future.add_done_callback(callback_for(report))

    def await_answer(self) -> None:
        """The second half of send_and_wait."""
        assert self._newest is not None
        with suppress(KafkaError):
            wait(self._newest)

    def flush(self) -> None:
        wait(self._handle.flush())
        wait(asyncio.sleep(0))  # for the last reports

    def begin(self) -> None:
        wait(self._handle.begin_transaction())

    def add_offsets(self, member: "_Consumer", offsets: dict[Partition, int]) -> None:
        wait(self._handle.send_offsets_to_transaction(member.named(offsets), member.group))

    def commit(self) -> None:
        wait(self._handle.commit_transaction())

    def abort(self) -> None:
        wait(self._handle.abort_transaction())

    def close(self) -> None:
        wait(asyncio.wait_for(self._handle.stop(), _CLOSING_S))

    def serve(self, wait_ns: int) -> None:
        if not wait_ns:
            return
        if self._newest is None or self._newest.done():
            self._alarm.sleep(min(wait_ns, _NAP_NS))
            return
        self._newest.add_done_callback(self._alarm.ring)
        self._alarm.sleep(wait_ns)
        self._newest.remove_done_callback(self._alarm.ring)


class _Consumer(SeekingConsumer):
    errors = (KafkaError,)
    _refusals = (CommitFailedError, IllegalStateError)

    def __init__(self, job: Job, instance: Instance) -> None:
        handle, self._settings = _start(AIOKafkaConsumer, job, instance)
        super().__init__(handle, TopicPartition, job, instance)
        self.group = instance.group
        wait(handle.topics())

    def commit(self, offsets: dict[Partition, int]) -> None:
        wait(self._handle.commit(self.named(offsets)))

    def rewind(self) -> None:
        for partition in self._handle.assignment():
            offset = wait(self._handle.committed(partition))
            self._handle.seek(partition, offset)  # seek_to_committed would leave an offset of 0 out

    def _listener(self) -> object:
        return _RevocationListener(self)

    def effective(self) -> dict[str, str]:
        return self._settings

    def stand_by(self, blocking: Callable[[], None]) -> None:
        wait(asyncio.to_thread(blocking)) if self._instance.group else blocking()

    def _poll(self, timeout_ms: float) -> Mapping[Any, Sequence[Record]]:
        records: Mapping[Any, Sequence[Record]] = wait(self._handle.getmany(timeout_ms=timeout_ms))
        return records

    def _iterate(self, timeout_ms: float) -> list[Record]:
        return wait(self._gather(timeout_ms / 1000))

    async def _gather(self, timeout_s: float) -> list[Record]:
        records = []
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                async for record in self._handle:
                    records.append(record)
                    if len(records) == self.iterated_at_once:
                        break
        return records

    def sleep(self, wait_ns: int) -> None:
        self._alarm.sleep(wait_ns)

    @cached_property
    def _alarm(self) -> Alarm:
        return Alarm()

    def _commit_sync(self) -> None:
        wait(self._handle.commit())

    def _commit_async(self, on_answer: Callable[..., None]) -> None:
        asyncio.create_task(self._handle.commit()).add_done_callback(on_answer)

    def _close(self) -> None:
        wait(self._handle.stop())

    def _member_id(self) -> str:
        return str(self._handle._coordinator.member_id)

    def _position_in(self, partition: Any) -> int:
        return int(wait(self._handle.position(partition)))
