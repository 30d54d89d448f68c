"""Holds a pipeline's output against the input that its group has committed."""

import numpy as np

from fairlane.kafka.errors import BrokerLostError
from fairlane.model.metrics import AUDIT_COUNTS, METRICS
from fairlane.protocol.messages import Offsets
from fairlane.trials.faults.audit import Audit
from fairlane.trials.faults.evidence import AuditInputs, read_stamps
from fairlane.trials.outcome import InvalidError
from fairlane.trials.workers.group import WorkerGroup

_PATIENCE_S = 15.0
_ASK_EVERY_S = 0.1


def await_commits(group: WorkerGroup, ends: dict[int, int]) -> bool:
    """False if the members came to rest, or are too far behind, before the group's commits reached these."""
    context = group.context
    (name,), left = context.groups, sum(ends.values())

    def uncommitted() -> int:
        nonlocal left
        group.listen_for(_ASK_EVERY_S)
        try:
            commits = context.cluster.admin.commits(name)
        except BrokerLostError:  # as while its coordinator moves
            return left
        return (left := sum(max(0, end - commits[partition]) for partition, end in ends.items()))

    transaction = context.workload.transaction
    patience_s = _PATIENCE_S + (transaction.timeout_s if transaction else 0)
    return group.await_backlog("pipeline", uncommitted, patience_s) == "cleared"


class PipelineInputs(AuditInputs):
    def __init__(self, group: WorkerGroup, origin_ns: int, records: int) -> None:
        super().__init__(group, origin_ns, records)
        self._input = Audit(group.context.workload.instances, records, group.context.workload.backlog)
        self._unconsumed = 0

    def read_topics(self, starts: Offsets | None = None) -> Offsets:
        """It ends the members first. `starts` are those of the input and of the output."""
        group, context = self._group, self._group.context
        (topic,), (output,), (name,) = context.topics, context.last_topics, context.groups
        starts = starts or {
            each: dict.fromkeys(range(context.workload.partitions), 0) for each in (topic, output)
        }
        given = list(read_stamps(group, {topic: starts[topic]}))
        await_commits(group, {found.partition[1]: int(found.offsets[-1]) + 1 for found in given})
        for member in group.workers:
            if member.role == "consume" and member.label != "reader" and not member.done:
                group.stop(member, 1)
        commits = context.cluster.admin.commits(name)
        for found in given:
            self._input.store(found.partition, found.instances, found.sequences)
            ranges = np.column_stack([found.instances, found.sequences, np.ones_like(found.offsets)])
            is_consumed = found.offsets < commits[found.partition[1]]
            self.audit.acknowledge(ranges[is_consumed])
            self._unconsumed += int((~is_consumed).sum())
        return super().read_topics({output: starts[output]})

    def counts(self, *, is_behind: bool) -> dict[str, int]:
        """What was wrong with the input is not the pipeline's doing."""
        found, of_input = self.audit.counts(is_behind=is_behind), self._input.counts()
        own = {name: max(0, found[name] - of_input[name]) for name in ("duplicated", "reordered")}
        return found | own | {"unread_records": found["unread_records"] + self._unconsumed}


def check_clean(counts: dict[str, float] | dict[str, int]) -> None:
    """Without a fault, what the audit finds is no finding."""
    for name in AUDIT_COUNTS:
        if counts.get(name):
            raise InvalidError(f"with no fault, the audit found {counts[name]:,.0f} {METRICS[name].label}")
