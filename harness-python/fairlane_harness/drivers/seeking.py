"""What the consumers of kafka-python and aiokafka share: both follow the Java client's interface."""

import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from fairlane_harness.drivers.base import MOST_UNANSWERED, ConsumerClient, Record
from fairlane_harness.job import Instance, Job, Partition


class SeekingConsumer(ConsumerClient):
    _most_unanswered = MOST_UNANSWERED
    _refusals: tuple[type[Exception], ...]  # of a commit, in a rebalance or after an eviction

    def __init__(self, handle: Any, name_of: Callable[[str, int], Any], job: Job, instance: Instance) -> None:
        self.key_of, self.value_of, self.headers_of = map(attrgetter, ("key", "value", "headers"))
        self._handle = handle
        self._name_of = name_of
        self._instance = instance
        self._commit = job.commit
        self._iterates = job.iterates
        self._uncommitted = False
        self._unanswered = 0
        self._reading_as: str | None = None  # the member id under which it last got records

    @abstractmethod
    def _poll(self, timeout_ms: float) -> Mapping[Any, Sequence[Record]]: ...

    @abstractmethod
    def _iterate(self, timeout_ms: float) -> list[Record]: ...

    @abstractmethod
    def _commit_sync(self) -> None: ...

    @abstractmethod
    def _commit_async(self, on_answer: Callable[..., None]) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _position_in(self, partition: Any) -> int: ...

    @abstractmethod
    def _member_id(self) -> str: ...

    @abstractmethod
    def _listener(self) -> object: ...

    def named(self, offsets: dict[Partition, int]) -> dict[Any, int]:
        return {self._name_of(*partition): offset for partition, offset in offsets.items()}

    def partition_of(self, record: Record) -> Partition:
        return record.topic, record.partition

    def join(self) -> None:
        self._handle.subscribe(list(self._instance.topics), listener=self._listener())

    def leave(self) -> None:
        self._commit_and_wait()
        self._close()

    def owned(self) -> list[Partition] | None:
        return list(self._handle.assignment()) if self._instance.group else None

    def assign(self, offsets: dict[Partition, int]) -> None:
        named = self.named(offsets)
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
        if self._instance.group:
            self._watch_membership(has_records=bool(records))
        return records

    def position(self) -> int | None:
        return sum(map(self._position_in, self._handle.assignment()))

    def _commit_received(self) -> None:
        if self._commit == "async" and self._unanswered < self._most_unanswered:
            self._unanswered += 1
            self._commit_async(self._note_answer)
        else:
            self._commit_and_wait()

    def _commit_and_wait(self) -> None:
        try:
            if self._commit != "none":
                self._commit_sync()
        except self._refusals as error:
            print(f"cannot commit: {error!r}", file=sys.stderr)

    def _watch_membership(self, *, has_records: bool) -> None:
        """Not every version has a callback for lost partitions, but a member that is put out loses its id."""
        member_id = self._member_id()
        if self._reading_as and self._reading_as != member_id:
            self.evictions, self._reading_as = self.evictions + 1, None
            print("put out of its group", file=sys.stderr)
        if has_records:
            self._reading_as = member_id

    def _note_answer(self, *_answer: object) -> None:
        self._unanswered -= 1


class RevocationCounter:
    """Each library wants a rebalance listener to derive from its own class too."""

    def __init__(self, member: SeekingConsumer) -> None:
        self._member = member

    def on_partitions_revoked(self, revoked: object) -> None:
        if revoked:
            self._member.revocations += 1

    def on_partitions_assigned(self, assigned: object) -> None:
        pass
