"""Whether the harness names every record while its group changes, and ends as it is told to."""

from collections.abc import Iterator
from math import inf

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
_DEPLOY = {"work": {"sleep": "2ms"}, "faults": [{"at": "0.2s", "do": "restart-consumers"}]}
_SHORTEST_SESSION_MS = 6000  # that a broker allows


def run(checker: Checker) -> Iterator[Result]:
    features = set(checker.subject.library.features)
    if {"audit", "groups"} <= features and checker.every_role["kind"] == "latency":
        yield checker.check("audit", {**checker.every_role, **_SCENARIO}, _audit)
        if "leave" in features:
            deploy = {name: value for name, value in _DEPLOY.items() if name in (*features, "faults")}
            yield checker.check("leave", {**checker.every_role, **_SCENARIO, **deploy}, _leave)


def run_audited(trial: FaultTrial) -> dict[str, float]:
    """As briefly as it can be, since no time is judged."""
    trial.calm_s, trial.longest_shift_s = 0.5, 0
    trial.start()
    trial.warm(is_first=True)
    return trial.finish([trial.measure(trial.window_s, trial.window_s)]).figures


def _audited(group: WorkerGroup, event: str, allowed: str = "") -> dict[str, float]:
    figures = run_audited(FaultTrial(group))
    for name in AUDIT_COUNTS:
        if figures[name] and name != allowed:
            raise InvalidError(
                f"with nothing but {event}, the audit found {figures[name]:,.0f} {METRICS[name].label}"
            )
    return figures


def _leave(group: WorkerGroup) -> str:
    figures = _audited(group, "its only member replaced")
    # A library may wait for its last fetch before it leaves.
    if figures.get("handover_ms", inf) - figures["shutdown_ms"] > _SHORTEST_SESSION_MS:
        raise InvalidError(
            "the group waited for the member that had stopped; with `leave`, close the consumer"
        )
    return "it finishes its poll, commits and leaves, so that its replacement goes on from there"


def _audit(group: WorkerGroup) -> str:
    context = group.context
    _audited(group, "a new member", allowed="redelivered")  # a commit can come too late for a rebalance
    if not all(worker.messages for worker in group.workers):
        raise InvalidError("the new member received nothing; with `audit`, read whatever the group assigns")
    if not context.cluster.admin.are_stable(list(context.groups), 2, context.workload.partitions):
        raise InvalidError("a member left its group after `stop`; exit without closing the consumer")
    return "it names every record through a rebalance, and stops without leaving its group"
