"""What the consumers of kafka-python and aiokafka share: both follow the Java client's interface."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from fairlane_harness.drivers.base import MOST_UNANSWERED, ConsumerClient, Record
from fairlane_harness.job import Instance, Job, Partition


class SeekingConsumer(ConsumerClient):
    _most_unanswered = MOST_UNANSWERED

    def __init__(self, handle: Any, name_of: Callable[[str, int], Any], job: Job, instance: Instance) -> None:
        self.key_of, self.value_of, self.headers_of = map(attrgetter, ("key", "value", "headers"))
        self._handle = handle
        self._name_of = name_of
        self._instance = instance
        self._commit = job.commit
        self._iterates = job.iterates
        self._uncommitted = False
        self._unanswered = 0

    @abstractmethod
    def _poll(self, timeout_ms: float) -> Mapping[Any, Sequence[Record]]: ...

    @abstractmethod
    def _iterate(self, timeout_ms: float) -> list[Record]: ...

    @abstractmethod
    def _commit_sync(self) -> None: ...

    @abstractmethod
    def _commit_async(self, on_answer: Callable[..., None]) -> None: ...

    @abstractmethod
    def _position_in(self, partition: Any) -> int: ...

    def partition_of(self, record: Record) -> Partition:
        return record.topic, record.partition

    def join(self) -> None:
        self._handle.subscribe(list(self._instance.topics))

    def owned(self) -> list[Partition] | None:
        return list(self._handle.assignment()) if self._instance.group else None

    def assign(self, offsets: dict[Partition, int]) -> None:
        named = {self._name_of(*partition): offset for partition, offset in offsets.items()}
        if not self._instance.group and not self._handle.assignment():
            self._handle.assign(list(named))
        for partition, offset in named.items():
            self._handle.seek(partition, offset)
        self._handle.resume(*named)

    def release(self) -> None:
        self._handle.pause(*self._handle.assignment())

    def take(self, wait_ns: int) -> Sequence[Record]:
        if self._uncommitted:
            self._uncommitted = False  # after a commit that fails, only a poll joins the group again
            self._commit_received()
        if self._iterates:
            records = self._iterate(max(1, wait_ns / 1e6))  # with no time at all, it would give nothing
        else:
            records = list(chain.from_iterable(self._poll(wait_ns / 1e6).values()))
        self._uncommitted = bool(records) and self._commit != "none"
        return records

    def position(self) -> int | None:
        return sum(map(self._position_in, self._handle.assignment()))

    def _commit_received(self) -> None:
        if self._commit == "async" and self._unanswered < self._most_unanswered:
            self._unanswered += 1
            self._commit_async(self._note_answer)
        else:
            self._commit_sync()

    def _note_answer(self, *_answer: object) -> None:
        self._unanswered -= 1
