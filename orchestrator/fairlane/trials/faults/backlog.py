"""A drain under faults: members join a backlog of stamped records, and are audited as they catch up."""

from fairlane.common.clock import ns, seconds_since
from fairlane.model.kinds import LONGEST_DRAIN_S
from fairlane.protocol.messages import Follow, Join
from fairlane.trials.faults.arrivals import Arrivals
from fairlane.trials.faults.audit import Audit
from fairlane.trials.faults.trial import FaultTrial
from fairlane.trials.outcome import Results
from fairlane.trials.prefill import FilledTopics

_PATIENCE_S = 15.0


class BacklogTrial(FaultTrial):
    def warm(self, *, is_first: bool) -> None:
        """It only writes the backlog."""
        context, self._starts = self._context, self._context.end_offsets()
        backlog = FilledTopics(context.topics, self._workload, context.pool)
        backlog.write_stamped(context.cluster, context.run_context.cpus.client)
        self._group.resume_listening(lambda: None)

    def _open_window(self) -> int:
        self._start_producer()
        self._start_ns = self._origin_ns
        for member in self._script.members:
            member.send(Join() if self._context.groups else Follow(offsets=self._starts))
        return self._start_ns + ns(self.calm_s)

    def _await_recovery(self) -> None:
        """Gives up once the lag shrinks too slowly to be gone in the longest time."""
        self._await_groups()
        self._group.phase, lag = "catching up", self._lag()
        while not self._group.wait(lambda: self._lag() <= 0, _PATIENCE_S):
            earlier, lag = lag, self._lag()
            if lag > (earlier - lag) / _PATIENCE_S * (LONGEST_DRAIN_S - seconds_since(self._start_ns)):
                return

    def _timings(self, audit: Audit, arrivals: Arrivals, start_s: float) -> Results:
        backlog_s = audit.arrived_s[: self._workload.backlog]
        drain_s = None if audit.unread() else arrivals.caught_up_s(backlog_s, self._group.holdback_s)
        if drain_s is None:
            return Results(unavailable={"drain_s": "it had not caught up when the load ended"})
        messages = int((audit.arrived_s <= drain_s).sum())
        figures = {
            "drain_s": drain_s,
            "window_s": drain_s,
            "messages": messages,
            "msgs_per_s": messages / drain_s,
        }
        last_s = self._script.events[-1].at_s
        early = f"it had caught up after {drain_s:.3g} s, before the fault at {last_s:.3g} s; raise `backlog`"
        return Results(figures, flags={"short-window": early} if drain_s < last_s else {})
