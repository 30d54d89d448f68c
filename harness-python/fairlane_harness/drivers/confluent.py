"""confluent-kafka, the binding of librdkafka."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from time import monotonic, sleep
from typing import Any

import confluent_kafka
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from fairlane_harness.drivers.base import (
    MOST_UNANSWERED,
    ConsumerClient,
    Driver,
    ProducerClient,
    Record,
    Transactor,
)
from fairlane_harness.drivers.librdkafka import settings_in_force
from fairlane_harness.job import Instance, Job, Partition
from fairlane_harness.pool import Pool
from fairlane_harness.wire import HarnessError

_METADATA_TIMEOUT_S = 30
_METADATA_RETRY_S = 0.05
_MILLISECOND_NS = 1_000_000
_NAP_NS = 250_000  # how long a report can lie unserved during a wait too short for poll
_SEEK_TIMEOUT_S = 10
# Of a commit, while the group rebalances or after it has put the member out.
_REFUSALS = (
    *(KafkaError.REBALANCE_IN_PROGRESS, KafkaError.ILLEGAL_GENERATION),
    *(KafkaError.UNKNOWN_MEMBER_ID, KafkaError._ASSIGNMENT_LOST),
)
_TOTALS = ("tx", "tx_bytes", "rx", "rx_bytes", "txmsgs", "txmsg_bytes", "rxmsgs", "rxmsg_bytes")


class _Driver(Driver):
    def versions(self) -> dict[str, str]:
        return {"library": str(confluent_kafka.__version__), "librdkafka": confluent_kafka.libversion()[0]}

    def open_producer(self, job: Job, instance: Instance) -> ProducerClient:
        return _Producer(job, instance)

    def open_consumer(self, job: Job, instance: Instance, pool: Pool) -> ConsumerClient:
        return _Member(job, instance) if instance.group else _Consumer(job, instance)


DRIVER = _Driver()


def _token_of(job: Job, _config: object) -> tuple[str, float, str, dict[str, str]]:
    token = job.token()
    return token.value, token.expires_ms / 1000, token.principal, token.extensions


def _listed(offsets: dict[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]


class _Client:
    def __init__(
        self, kind: Callable[[dict[str, Any]], Any], job: Job, instance: Instance, **callbacks: object
    ) -> None:
        if "delivery.report.only.error" in job.settings:
            raise HarnessError("delivery.report.only.error cannot be set: the harness counts every report")
        self._statistics = "{}"
        group = {"group.id": instance.group} if instance.group else {}
        if job.token_file:
            callbacks["oauth_cb"] = partial(_token_of, job)
        try:
            # The callback costs nothing unless the settings name statistics.interval.ms.
            self._handle = kind({**job.settings, **group, **callbacks, "stats_cb": self._keep_statistics})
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


class _Producer(_Client, Transactor):
    def __init__(self, job: Job, instance: Instance) -> None:
        own: dict[str, object] = {}
        if transaction := job.transaction:
            own = {
                "transactional.id": transaction.id_of(instance),
                "transaction.timeout.ms": transaction.timeout_ms,
            }
        super().__init__(Producer, job, instance, **own)
        if transaction:
            self._handle.init_transactions()
        self.send: Callable[..., None] = self._handle.produce
        self.refusal: type[Exception] = KafkaException

    def flush(self) -> None:
        self._handle.flush()

    await_answer = flush

    def begin(self) -> None:
        self._handle.begin_transaction()

    def add_offsets(self, member: "_Member", offsets: dict[Partition, int]) -> None:
        self._handle.send_offsets_to_transaction(_listed(offsets), member.group_metadata())

    def commit(self) -> None:
        self._handle.commit_transaction()

    def abort(self) -> None:
        self._handle.abort_transaction()

    def close(self) -> None:
        self._handle.purge()

    def serve(self, wait_ns: int) -> None:
        if wait_ns >= _MILLISECOND_NS:
            self._handle.poll(wait_ns / 1e9)  # rounds down to whole milliseconds; a report ends it early
        elif not self._handle.poll(0) and wait_ns:
            sleep(min(wait_ns, _NAP_NS) / 1e9)


class _Consumer(_Client, ConsumerClient):
    errors = (KafkaException,)

    def __init__(self, job: Job, instance: Instance, **callbacks: object) -> None:
        super().__init__(Consumer, job, instance, **callbacks)
        message: Any = confluent_kafka.Message
        self.key_of, self.value_of, self.headers_of = message.key, message.value, message.headers
        self._error_of = message.error
        self._batch = job.poll_batch
        self._iterates = job.iterates
        self._is_audited = job.audit
        self._waits_for_all = job.poll_timeout_ms is not None
        self._assigned: list[TopicPartition] = []

    def partition_of(self, record: Record) -> Partition:
        return record.topic(), record.partition()

    def offset_of(self, record: Record) -> int:
        return int(record.offset())

    def assign(self, offsets: dict[Partition, int]) -> None:
        # A number, unlike OFFSET_BEGINNING, needs no ListOffsets request before the first fetch.
        self._assigned = _listed(offsets)
        self._handle.assign(self._assigned)

    def release(self) -> None:
        if self._assigned:
            self._assigned = []
            self._handle.unassign()
            self._handle.poll(0)  # outdated records are freed only as the queue is read

    def take(self, wait_ns: int) -> Sequence[Record]:
        handle, batch = self._handle, self._batch
        if self._iterates:
            polled = iter(partial(handle.poll, wait_ns / 1e9), None)
            return self._data_of(list(islice(polled, self.iterated_at_once)))
        if self._waits_for_all:
            return self._data_of(handle.consume(batch, wait_ns / 1e9))
        # With a timeout, consume() waits for a full batch; so it is poll() that blocks, for one record.
        records: list[Record] = handle.consume(batch, 0) if batch > 1 else []
        if not records and (first := handle.poll(max(wait_ns, _MILLISECOND_NS) / 1e9)) is not None:
            records = [first, *handle.consume(batch - 1, 0)] if batch > 1 else [first]
        return self._data_of(records)

    def position(self) -> int | None:
        # A partition from which nothing was read has a negative marker for an offset.
        return sum(max(each.offset, 0) for each in self._handle.position(self._assigned))

    def _data_of(self, records: list[Record]) -> Sequence[Record]:
        return list(filter(self._is_data, records)) if any(map(self._error_of, records)) else records

    def _is_data(self, record: Record) -> bool:
        """librdkafka retries what it can by itself, so without a fault an error that gets here is final."""
        error = record.error()
        if error is not None and error.code() != KafkaError._PARTITION_EOF:
            if error.fatal() or not (self._is_audited or error.code() == KafkaError._MAX_POLL_EXCEEDED):
                raise HarnessError(f"cannot consume: {error.str()}")
            print(error.str(), file=sys.stderr)
        return error is None


class _Member(_Consumer):
    """Its group gives it its partitions. It keeps them, and pauses where another would release."""

    def __init__(self, job: Job, instance: Instance) -> None:
        self._topics = list(instance.topics)
        self._commit = job.commit
        self._is_cooperative = job.settings.get("group.protocol") == "consumer" or (
            "cooperative" in job.settings.get("partition.assignment.strategy", "")
        )
        self._uncommitted = False
        self._unanswered = 0
        super().__init__(job, instance, **({"on_commit": self._note_answer} if job.commit == "async" else {}))

    def join(self) -> None:
        self._handle.subscribe(self._topics, on_revoke=self._before_revoking, on_lost=self._note_eviction)

    def leave(self) -> None:
        self._before_revoking()
        self._handle.close()

    def group_metadata(self) -> object:
        return self._handle.consumer_group_metadata()

    def commit(self, offsets: dict[Partition, int]) -> None:
        self._handle.commit(offsets=_listed(offsets), asynchronous=False)

    def rewind(self) -> None:
        owned = self._handle.assignment()
        for partition in self._handle.committed(owned, _SEEK_TIMEOUT_S) if owned else ():
            try:
                self._handle.seek(partition)
            except KafkaException as error:  # one that is not yet fetching will start at its commit
                if error.args[0].code() != KafkaError._STATE:
                    raise

    def owned(self) -> list[Partition]:
        return [(each.topic, each.partition) for each in self._handle.assignment()]

    def assign(self, offsets: dict[Partition, int]) -> None:
        self._assigned = _listed(offsets)
        self._seek()
        self._handle.resume(self._assigned)
        # Assigning anew wakes the fetcher, which a seek and a resume leave asleep for up to a second.
        if self._is_cooperative:
            self._handle.incremental_unassign(self._assigned)
            self._handle.incremental_assign(self._assigned)
        else:
            self._handle.assign(self._assigned)

    def release(self) -> None:
        self._handle.pause(self._handle.assignment())

    def take(self, wait_ns: int) -> Sequence[Record]:
        if self._uncommitted:
            self._uncommitted = False  # after a commit that fails, only a poll joins the group again
            self._commit_received(waits=self._commit == "sync")
        records = super().take(wait_ns)
        self._uncommitted = bool(records and (self._assigned or self._is_audited)) and self._commit != "none"
        return records

    def position(self) -> None:
        return None

    def _seek(self) -> None:
        # A partition takes no seek until its group's committed offsets have been asked for.
        deadline = monotonic() + _SEEK_TIMEOUT_S
        for partition in self._assigned:
            while True:
                try:
                    self._handle.seek(partition)
                    break
                except KafkaException as error:
                    if monotonic() > deadline:
                        raise HarnessError(f"cannot seek: {error.args[0].str()}") from error
                    sleep(_METADATA_RETRY_S)

    def _before_revoking(self, *_event: object) -> None:
        self.revocations += 1
        if self._is_audited and self._commit != "none":
            self._commit_received(waits=True)

    def _commit_received(self, *, waits: bool) -> None:
        """It names the offsets: a stored one below the last commit is left out, as in any second pass."""
        is_async = not waits and self._unanswered < MOST_UNANSWERED
        self._unanswered += is_async
        try:
            if self._is_audited or self.evictions:  # its partitions can change
                self._handle.commit(asynchronous=is_async)
            else:
                self._handle.commit(offsets=self._handle.position(self._assigned), asynchronous=is_async)
        except KafkaException as error:
            cause = error.args[0]
            if cause.code() == KafkaError._NO_OFFSET:
                return
            if not self._is_audited and cause.code() not in _REFUSALS:
                raise HarnessError(f"cannot commit: {cause.str()}") from error
            print(f"cannot commit: {cause.str()}", file=sys.stderr)

    def _note_eviction(self, _handle: object, _partitions: object) -> None:
        self.evictions += 1
        self.revocations += 1
        print("put out of its group", file=sys.stderr)

    def _note_answer(self, _error: object, _offsets: object) -> None:
        self._unanswered -= 1
