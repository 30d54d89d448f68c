"""The figures of a group whose members come and go."""

import random
from collections.abc import Sequence
from statistics import median

from fairlane.clients.java_terms import as_number
from fairlane.common.clock import SECOND
from fairlane.kafka.generations import Generations
from fairlane.trials.faults.ownership import Ownership
from fairlane.trials.faults.script import FaultScript
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker


class GroupChanges:
    """Make it before the members join."""

    def __init__(self, group: WorkerGroup, script: FaultScript, spares: Sequence[Worker]) -> None:
        self._group, self._script, self._spares = group, script, spares
        self._generations = Generations(group.context.cluster, group.context.groups)

    def shift_phase(self, longest_s: float) -> None:
        """Members hear of a change with their next heartbeat, so a fixed time would favour some interval."""
        own = self._group.settings_of(self._script.members[0]).get("heartbeat.interval.ms")
        of_broker = self._group.context.cluster.spec.settings.get("group.consumer.heartbeat.interval.ms", "")
        interval_ms = as_number(own or of_broker)
        self._group.listen_for(
            random.uniform(0, min(longest_s, interval_ms / 1000 if interval_ms else longest_s))
        )

    def begin(self) -> None:
        self._before = self._generations.read()

    def end(self) -> None:
        self._rebalances = max(now - self._before[name] for name, now in self._generations.read().items())

    def figures(self, ownership: Ownership | None, first_fault_s: float) -> dict[str, float]:
        pause_s, handover_s = ownership.longest_waits_s(first_fault_s) if ownership else (None, None)
        starts_s = [(each.hello.at_ns - each.started_ns) / SECOND for each in self._spares if each.hello]
        seconds = {
            "pause_ms": pause_s,
            "handover_ms": handover_s,
            "shutdown_ms": max(self._script.shutdowns_s, default=None),
            "process_start_ms": median(starts_s) if starts_s else None,
        }
        times = {name: 1000 * value for name, value in seconds.items() if value is not None}
        return {"rebalances": self._rebalances, **times}
