"""Has a consumer's instances join their groups, and times that by what the broker says."""

import time

from fairlane.common.clock import ns, seconds_since
from fairlane.kafka.errors import RefusedError
from fairlane.protocol.messages import Join
from fairlane.trials.bounds import LONGEST_JOIN_S
from fairlane.trials.context import TrialContext
from fairlane.trials.outcome import InvalidError, TrialError
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

_ASK_EVERY_S = 0.02


def join_groups(group: WorkerGroup, consumer: Worker) -> dict[str, float]:
    """Gives the figures, of which there are none without groups."""
    context, workload = group.context, group.context.workload
    if not (groups := list(context.groups)):
        return {}
    group.phase = "joining its groups"
    create_groups(context)
    began_ns = time.monotonic_ns()
    consumer.send(Join())
    while seconds_since(began_ns) < LONGEST_JOIN_S:
        group.listen_for(_ASK_EVERY_S)
        if context.cluster.admin.are_stable(groups, workload.consumers, workload.partitions):
            join_s = seconds_since(began_ns)
            # The members learn it a moment later.
            group.await_ticks_after(time.monotonic_ns() + ns(0.1))
            if group.wait(lambda: consumer.counts.assigned == len(groups) * workload.partitions, 2):
                return {"join_ms": join_s * 1000}
    raise consumer.fault(f"did not settle in its groups within {LONGEST_JOIN_S:.0f} s")


def check_commits(group: WorkerGroup) -> None:
    """An automatic commit may not be due yet in a short trial."""
    context = group.context
    if context.commit in ("sync", "async"):
        if not any(map(context.cluster.admin.has_commits, context.groups)):
            raise InvalidError(f"the scenario asks for {context.commit} commits, and the broker holds none")
        group.verified.append("commits")


def create_groups(context: TrialContext) -> None:
    """Without committed offsets librdkafka looks up the topic's end, and that can undo a later seek.

    It also keeps the election of a cluster's first coordinator out of one client's `join_ms`.
    """
    context.run_context.journal.write("group", name=",".join(context.groups))
    ends = context.end_offsets()
    try:
        for name, topic in context.groups.items():
            context.cluster.admin.create_group(name, topic, ends[topic])
    except RefusedError as error:
        raise TrialError(f"the groups cannot be used: {error}") from error
