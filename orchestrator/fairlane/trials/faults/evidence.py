"""Gathers what the audit needs: the workers' ranges, and every stamp that the topics hold."""

import re
import time
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairlane.common.clock import SECOND, ns
from fairlane.kafka.reference import read_to_end
from fairlane.model.workload import STAMP_BYTES
from fairlane.protocol.messages import STAMP_HEADER, Offsets
from fairlane.trials.faults.audit import Audit, Numbers, Partition
from fairlane.trials.outcome import InvalidError
from fairlane.trials.verify import checks
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

_FAILED = "failed: "
# After these, the broker may or may not have the record.
_UNKNOWN_OUTCOME = re.compile(
    r"timed?out|expire|deadline|disconnect|connection|transport|network|notready|brokenpipe|eof$"
    r"|afterappend|fewerinsync"
)
_REFUSED = re.compile(r"conn(ection)?refused")
_STAMP = np.dtype([("due_ns", ">i8"), ("instance", ">u4"), ("sequence", ">u4")])
_QUIET_S, _QUIET_AFTER_A_LOSS_S = 0.5, 5.0


def send_errors(producer: Worker) -> dict[str, int]:
    """Each of the library's errors, with its number of records."""
    return {
        outcome.removeprefix(_FAILED)[:200]: _records_in(ranges)
        for outcome, ranges in producer.audit.items()
        if outcome.startswith(_FAILED)
    }


def has_unknown_outcome(error: str) -> bool:
    letters = re.sub(r"[^a-z]", "", error.lower())
    return bool(_UNKNOWN_OUTCOME.search(letters)) and not _REFUSED.search(letters)


def check_reported(worker: Worker, outcome: str, counted: int) -> None:
    named = sum(_records_in(ranges) for name, ranges in worker.audit.items() if name.startswith(outcome))
    if named < counted:
        raise InvalidError(
            f"the {worker.label} counts {counted:,} records as {outcome}, but its `audit` names {named:,}"
        )


class AuditInputs:
    def __init__(self, group: WorkerGroup, origin_ns: int, records: int) -> None:
        self.audit = Audit(group.context.workload.instances, records, group.context.workload.backlog)
        self._group, self._origin_ns = group, origin_ns
        self._taken: defaultdict[str, int] = defaultdict(int)  # of each worker's numbers

    def take_reports(self) -> None:
        """Those that have come since the last call."""
        for worker in self._group.workers:
            ranges = worker.audit["acknowledged" if worker.role == "produce" else "received"]
            rows, self._taken[worker.label] = _rows(ranges[self._taken[worker.label] :]), len(ranges)
            if worker.role == "consume":
                self.audit.deliver(rows[:, 1:], (rows[:, 0] - self._origin_ns) / SECOND, worker.number)
            elif not self._group.context.kind.has_output:  # a pipeline owes only what it has consumed
                self.audit.acknowledge(rows[:, 1:])

    def failed_sends(self, producer: Worker) -> int:
        """One error can stand for a call to several brokers, so a record that was stored has not failed."""
        return sum(
            self.audit.absent(_rows(ranges)[:, 1:])
            for outcome, ranges in producer.audit.items()
            if outcome.startswith(_FAILED) and not has_unknown_outcome(outcome)
        )

    def counts(self, *, is_behind: bool) -> dict[str, int]:
        return self.audit.counts(is_behind=is_behind, may_read_again=bool(self._group.context.groups))

    def read_topics(self, starts: Offsets | None = None) -> Offsets:
        """Gives their ends. With acks=1 the last records show only once the followers have them."""
        context = self._group.context
        topics, partitions = context.last_topics, context.workload.partitions
        starts = read = starts or {topic: dict.fromkeys(range(partitions), 0) for topic in topics}
        if transaction := context.workload.transaction:  # a killed producer's is open until it times out
            checks.check_transactions_ended(self._group.listen_for, context, transaction.timeout_s + 15)
        moved_ns = time.monotonic_ns()
        while True:
            ends = context.cluster.admin.await_end_offsets(topics, partitions)
            if any(end > read[topic][index] for topic in ends for index, end in ends[topic].items()):
                for found in read_stamps(self._group, read):
                    self.audit.store(found.partition, found.instances, found.sequences)
                    topic, index = found.partition
                    ends[topic][index] = max(ends[topic][index], int(found.offsets[-1]) + 1)
                read, moved_ns = ends, time.monotonic_ns()
            quiet_s = _QUIET_AFTER_A_LOSS_S if self.audit.lost() else _QUIET_S
            if time.monotonic_ns() - moved_ns > ns(quiet_s):
                break
            self._group.listen_for(_QUIET_S)
        for found in read_stamps(self._group, starts, with_aborted=True) if transaction else ():
            self.audit.write(found.instances, found.sequences)
        return read


class Stamps(NamedTuple):
    """Of some records of one partition, in their order."""

    partition: Partition
    offsets: Numbers
    instances: Numbers
    sequences: Numbers


def read_stamps(group: WorkerGroup, starts: Offsets, *, with_aborted: bool = False) -> Iterator[Stamps]:
    is_in_header = group.context.kind.record_stamp == "header"
    for messages in read_to_end(group.context.cluster.connection, starts, with_aborted=with_aborted):
        stamps: defaultdict[Partition, dict[int, bytes]] = defaultdict(dict)
        for message in messages:
            stamp = dict(message.headers() or ()).get(STAMP_HEADER) if is_in_header else message.value()
            if not isinstance(stamp, bytes) or len(stamp) < STAMP_BYTES:
                raise InvalidError("a stored record has no stamp")
            stamps[message.topic() or "", message.partition() or 0][message.offset() or 0] = stamp[
                :STAMP_BYTES
            ]
        for partition, found in stamps.items():
            fields = np.frombuffer(b"".join(found.values()), _STAMP)
            numbers = (fields[name].astype(np.int64) for name in ("instance", "sequence"))
            yield Stamps(partition, np.fromiter(found, np.int64), *numbers)
        group.listen_for(0.001)


def _records_in(ranges: "array[int]") -> int:
    return int(_rows(ranges)[:, 3].sum())


def _rows(ranges: "array[int]") -> Numbers:
    return np.array(ranges, np.int64).reshape(-1, 4)
