"""A member that sends each record on, and commits its offsets with them or after them."""

from dataclasses import replace
from time import monotonic_ns

from fairlane_harness.drivers.base import ConsumerClient, Driver, Record, Transactor
from fairlane_harness.histogram import Latencies
from fairlane_harness.job import Instance, Job, Partition
from fairlane_harness.outbox import Outbox


class Pipeline:
    def __init__(
        self, job: Job, instance: Instance, driver: Driver, member: ConsumerClient, commits: Latencies
    ) -> None:
        assert job.output
        (partitions,) = instance.topics.values()
        self._topic = job.output.topic
        producing = replace(job, settings=job.output.settings)
        self._outbox = Outbox(producing, Instance(instance.id, 0, {self._topic: partitions}), driver, commits)
        self._member = member
        self._has_transactions = bool(job.transaction)
        self._last: dict[Partition, Record] = {}
        self._revocations = 0
        self._must_rewind = False

    def before_poll(self, longest_ns: int) -> int:
        """Gives how long the poll may wait."""
        if self._outbox.is_due(monotonic_ns()):
            self.finish()
        if self._must_rewind:
            self._member.rewind()
            self._must_rewind = False
        return max(0, min(longest_ns, self._outbox.deadline_ns - monotonic_ns()))

    def is_current(self) -> bool:
        """False if what it has read is to be read again, since its partitions may have moved."""
        if self._revocations != self._member.revocations:
            self._revocations, self._must_rewind = self._member.revocations, True
            self._outbox.discard()
            self._last.clear()
        return not self._must_rewind

    def forward(self, record: Record) -> bool:
        """False if the rest of the poll is to be dropped."""
        member, outbox = self._member, self._outbox
        partition = member.partition_of(record)
        offer = member.value_of(record) or b"", member.key_of(record), partition[1], outbox.note
        outbox.send(self._topic, [offer], list(member.headers_of(record) or ()))
        self._last[partition] = record
        if self._has_transactions and outbox.is_due(monotonic_ns()):
            self.finish()
        return not self._must_rewind

    def finish(self) -> None:
        if self.is_current() and self._last:
            self._must_rewind = self._outbox.finish(self._commit) is not None
            self._last.clear()

    def _commit(self, producer: Transactor) -> None:
        offsets = {partition: self._member.offset_of(last) + 1 for partition, last in self._last.items()}
        if self._has_transactions:
            producer.add_offsets(self._member, offsets)
        else:
            self._member.commit(offsets)
