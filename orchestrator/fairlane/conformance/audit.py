"""Whether the harness names every record while its group changes, and can die without leaving the group."""

from collections.abc import Iterator

from fairlane.conformance.checker import Checker, Result
from fairlane.model.metrics import AUDIT_COUNTS, METRICS
from fairlane.trials.faults.trial import FaultTrial
from fairlane.trials.outcome import InvalidError
from fairlane.trials.workers.group import WorkerGroup

_SCENARIO = {
    "rate": 100,  # the broker logs every request, and a backlog would be waited for
    "instances": 2,
    "partitioner": "round-robin",  # a sticky one could leave the new member without records
    "stamp": "header",
    "consumers": 1,
    "commit": "sync",
    "faults": [{"at": "0.2s", "do": "add-consumer"}],
}


def run(checker: Checker) -> Iterator[Result]:
    if {"audit", "groups"} <= set(checker.subject.library.features) and checker.every_role[
        "kind"
    ] == "latency":
        yield checker.check("audit", {**checker.every_role, **_SCENARIO}, _audit)


def _audit(group: WorkerGroup) -> str:
    trial, context = FaultTrial(group), group.context
    trial.calm_s, trial.longest_shift_s = 0.5, 0
    trial.start()
    trial.warm(is_first=True)
    figures = trial.finish([trial.measure(trial.window_s, trial.window_s)]).figures
    for name in AUDIT_COUNTS:
        if figures[name] and name != "redelivered":  # a commit can come too late for a rebalance
            raise InvalidError(
                f"with nothing but a new member, the audit found {figures[name]:,.0f} {METRICS[name].label}"
            )
    if not all(worker.messages for worker in group.workers):
        raise InvalidError("the new member received nothing; with `audit`, read whatever the group assigns")
    if not context.cluster.admin.are_stable(list(context.groups), 2, context.workload.partitions):
        raise InvalidError("a member left its group after `stop`; exit without closing the consumer")
    return "it names every record through a rebalance, and stops without leaving its group"
