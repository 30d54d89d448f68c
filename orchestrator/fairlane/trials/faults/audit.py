"""Holds what the clients reported against what the topics have. Pure.

A record is known by its place in the schedule: its sequence number times the instances, plus its instance.
A backlog comes before the schedule, and is stamped as one further instance.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairlane.trials.faults.ownership import Ownership

Numbers: TypeAlias = NDArray[np.int64]
Partition: TypeAlias = tuple[str, int]

_AT_ONCE = 500_000  # records, which bounds the memory
_MOST_COUNTED = np.iinfo(np.uint16).max


class UnsentRecordError(ValueError):
    """A record that no producer can have sent."""


class Audit:
    def __init__(self, instances: int, records: int, backlog: int = 0) -> None:
        """`records` is a bound: none has a higher place in the schedule."""
        self._instances, self._backlog = instances, backlog
        records += backlog
        self._stored = np.zeros(records, np.uint16)
        self._delivered = np.zeros(records, np.uint16)
        self._acknowledged = np.zeros(records, np.bool_)
        self._highest: dict[Partition, Numbers] = {}  # by partition, each instance's highest sequence number
        self._reordered = 0
        # Of each record's first copy: its partition, and a number that grows along that partition.
        self._partition = np.zeros(records, np.uint16)
        self._position = np.zeros(records, np.uint32)
        self._partitions: dict[Partition, int] = {}
        self._member = np.zeros(records, np.uint8)  # to which it was first delivered
        self._next_position = 0
        self._written: NDArray[np.uint16] | None = None  # the copies, aborted ones included
        self.arrived_s = np.full(records, np.inf, np.float32)  # of each record's first delivery

    def acknowledge(self, ranges: Numbers) -> None:
        """Each row is an instance, a first sequence number and a count."""
        for places, _ in self._expanded(ranges):
            self._acknowledged[places] = True

    def deliver(self, ranges: Numbers, at_s: NDArray[np.float64], member: int = 0) -> None:
        """With a time for each range."""
        for places, rows in self._expanded(ranges):
            _count(self._delivered, places)
            np.minimum.at(self.arrived_s, places, times := at_s[rows].astype(np.float32))
            if member:
                self._member[places[times == self.arrived_s[places]]] = member

    def store(self, partition: Partition, instances: Numbers, sequences: Numbers) -> None:
        """The partition's next records, in their order."""
        places = self._places(instances, sequences)
        # A second copy is a duplicate wherever it lies, so only first copies can be out of order.
        firsts = np.sort(np.unique(places, return_index=True)[1])
        firsts = firsts[self._stored[places[firsts]] == 0]
        _count(self._stored, places)
        self._partition[places[firsts]] = self._partitions.setdefault(partition, len(self._partitions))
        self._position[places[firsts]] = self._next_position + np.arange(len(firsts))
        self._next_position += len(firsts)
        firsts = firsts[np.argsort(instances[firsts], kind="stable")]
        instances, sequences = instances[firsts], sequences[firsts]
        highest = self._highest.setdefault(partition, np.full(self._instances + 1, -1))
        keys = instances << 32 | sequences
        is_late = (keys < np.maximum.accumulate(keys)) | (sequences < highest[instances])
        self._reordered += int(is_late.sum())
        np.maximum.at(highest, instances, sequences)

    def write(self, instances: Numbers, sequences: Numbers) -> None:
        """Records as a reader sees them that takes aborted ones too."""
        if self._written is None:
            self._written = np.zeros_like(self._stored)
        _count(self._written, self._places(instances, sequences))

    def ownership(self, rate: float) -> Ownership:
        """Partitions are numbered in the order of their names."""
        places = np.flatnonzero((self._stored > 0) & (self._delivered > 0))
        numbers = np.zeros(len(self._partitions), np.uint16)
        numbers[[self._partitions[name] for name in sorted(self._partitions)]] = np.arange(len(numbers))
        places = places[np.lexsort((self._position[places], numbers[self._partition[places]]))]
        due_s = (np.maximum(places - self._backlog, 0) / rate).astype(np.float32)
        return Ownership(
            numbers[self._partition[places]], self._member[places], due_s, self.arrived_s[places]
        )

    def lost(self) -> int:
        return int((self._acknowledged & (self._stored == 0)).sum())

    def absent(self, ranges: Numbers) -> int:
        """How many of these records the topics lack."""
        return sum(int((self._stored[places] == 0).sum()) for places, _ in self._expanded(ranges))

    def undelivered(self) -> int:
        return int(((self._stored > 0) & (self._delivered == 0)).sum())

    def unread(self) -> int:
        """Those of the undelivered that lie beyond the last delivered record of their partition."""
        is_stored, is_delivered = self._stored > 0, self._delivered > 0
        read, waiting = is_stored & is_delivered, is_stored & ~is_delivered
        reached = np.zeros(len(self._partitions), np.uint32)
        np.maximum.at(reached, self._partition[read], self._position[read] + 1)
        return int((self._position[waiting] >= reached[self._partition[waiting]]).sum())

    def counts(self, *, is_behind: bool = False, may_read_again: bool = False) -> dict[str, int]:
        """A consumer that `is_behind` was still reading, so it has skipped only what it has passed.

        Where one `may_read_again`, a second delivery does not prove that it saw an aborted copy.
        """
        unread = self.unread() if is_behind else 0
        stored, delivered = self._stored, self._delivered
        is_stored = stored > 0
        # Each copy in the topic is owed one delivery.
        surplus, aborted_reads = np.maximum(delivered, stored) - stored, 0
        if self._written is not None:
            aborted = np.minimum(surplus, np.maximum(self._written, stored) - stored)
            aborted[is_stored & may_read_again] = 0
            surplus, aborted_reads = surplus - aborted, int(aborted.sum(dtype=np.int64))
        return {
            "aborted_reads": aborted_reads,
            "lost": self.lost(),
            "duplicated": int(stored.sum(dtype=np.int64) - is_stored.sum()),
            "reordered": self._reordered,
            "skipped_records": self.undelivered() - unread,
            "unread_records": unread,
            "redelivered": int(surplus.sum(dtype=np.int64, where=is_stored)),
        }

    def _places(self, instances: Numbers, sequences: Numbers) -> Numbers:
        is_backlog = (instances == self._instances) & (sequences < self._backlog)
        places = np.where(is_backlog, sequences, self._backlog + sequences * self._instances + instances)
        if ((instances >= self._instances) & ~is_backlog).any() or (places >= len(self._stored)).any():
            raise UnsentRecordError
        return places

    def _expanded(self, ranges: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
        """The ranges' places, and for each the row that it comes from."""
        instances, firsts, counts = ranges.T
        self._places(instances, firsts + np.maximum(counts, 1) - 1)
        ends = np.cumsum(counts)
        for start in range(0, int(ends[-1]) if len(ends) else 0, _AT_ONCE):
            numbers = np.arange(start, min(start + _AT_ONCE, int(ends[-1])))
            rows = np.searchsorted(ends, numbers, side="right")
            sequences = firsts[rows] + numbers - (ends[rows] - counts[rows])
            yield self._places(instances[rows], sequences), rows


def _count(counts: NDArray[np.uint16], places: Numbers) -> None:
    found, times = np.unique(places, return_counts=True)
    counts[found] = np.minimum(counts[found] + times, _MOST_COUNTED)
