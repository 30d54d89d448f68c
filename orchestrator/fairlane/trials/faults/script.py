"""Carries out a trial's faults at their times, while the workers are listened to."""

import time
from collections.abc import Callable, Iterator, Sequence

from fairlane.common.clock import SECOND, ns, seconds_since
from fairlane.host.procfs import ProcessSample
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.outage import Outage, busiest_leader, is_whole
from fairlane.model.workload import GRACE_S, LONGEST_OUTAGE_S, Fault, FaultEvent
from fairlane.protocol.messages import Join, Stop
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

Steps = Iterator[None]  # each `yield` lets the other faults and the workers have their turn

_TURN_S = 0.02
_ASK_EVERY_S = 0.5
_CHOOSING_S = 1.0  # before a fault, since asking who leads takes a moment
_DYING_S = 5.0
_TAKEOVER_S = 2.0
_FIRST_RECORD_S = 10.0  # a new member may have been given no partition


class FaultScript:
    def __init__(self, group: WorkerGroup, members: Sequence[Worker], spares: Sequence[Worker]) -> None:
        """A spare is a consumer that is connected, and has not joined."""
        self.members = list(members)
        self.events: list[FaultEvent] = []
        self.first_samples: dict[str, ProcessSample] = {}  # of the spares, as they joined
        self.last_samples: dict[str, ProcessSample] = {}  # of the members that were ended
        self.shutdowns_s: list[float] = []
        self._group, self._cluster, self._spares = group, group.context.cluster, list(spares)
        self._outage: Outage | None = None
        self._start_ns = 0

    def run(self, start_ns: int) -> None:
        self._start_ns, faults = start_ns, self._group.context.workload.faults
        running = [
            self._hit_brokers([each for each in faults if each.hits_broker]),
            self._hit_members([each for each in faults if not each.hits_broker]),
        ]
        while running := [steps for steps in running if next(steps, False) is None]:
            self._group.listen_for(_TURN_S)
        self.events.sort(key=lambda event: event.at_s)

    def is_settled(self) -> bool:
        context = self._group.context
        return context.cluster.admin.are_stable(
            list(context.groups), len(self.members), context.workload.partitions
        )

    def repair(self) -> None:
        """After a client has failed, so that the next one finds a whole cluster."""
        for _ in self._bring_back():
            self._cluster.check_running()
            time.sleep(_TURN_S)

    def _now_s(self) -> float:
        return seconds_since(self._start_ns)

    def _until(self, at_s: float) -> Steps:
        while self._now_s() < at_s:
            yield

    def _await(self, condition: Callable[[], bool], failure: str) -> Steps:
        deadline_s = self._now_s() + LONGEST_OUTAGE_S
        while not condition():
            if self._now_s() > deadline_s:
                raise BrokerLostError(f"{failure} within {LONGEST_OUTAGE_S:.0f} s")
            yield from self._until(self._now_s() + _ASK_EVERY_S)

    def _hit_brokers(self, faults: Sequence[Fault]) -> Steps:
        """One node at a time: a fault is late if the last one's node has yet to rejoin."""
        cluster = self._cluster
        for fault in faults:
            yield from self._until(fault.at_s - _CHOOSING_S)
            is_rolling = fault.do == "rolling-restart"
            for node in (
                cluster.nodes if is_rolling else [busiest_leader(cluster, self._group.context.topics)]
            ):
                yield from self._until(fault.at_s)
                self._outage, at_s = Outage(cluster, node, fault.do), self._now_s()
                self._outage.begin()
                if fault.do in ("stop-broker", "rolling-restart"):
                    yield from self._await(self._outage.is_down, f"the {node.name} did not shut down")
                yield from self._until(self._now_s() + fault.down_s)
                yield from self._bring_back()
                self.events.append(FaultEvent(do=fault.do, target=node.name, at_s=at_s, over_s=self._now_s()))

    def _bring_back(self) -> Steps:
        if outage := self._outage:
            yield from self._await(outage.is_down, f"the {outage.node.name} did not end")
            outage.end()
            self._outage = None
            # A node that was frozen has yet to learn that it is out of sync.
            yield from self._until(self._now_s() + 2 * _ASK_EVERY_S)
        if self._cluster.spec.restartable:
            yield from self._await(lambda: is_whole(self._cluster), "the cluster was not whole again")

    def _hit_members(self, faults: Sequence[Fault]) -> Steps:
        for fault in faults:
            yield from self._until(fault.at_s)
            if fault.do == "restart-consumers":
                for seat in range(len(self.members)):
                    yield from self._replace(seat, fault)
                continue
            if fault.do == "pause-consumer":
                yield from self._pause(max(self.members, key=_received_lately), fault)
                continue
            at_s = self._now_s()
            if fault.do == "add-consumer":
                self.members.append(member := self._join_spare())
            else:
                # A spare has its id from the start, so static members go as a StatefulSet's pods do.
                is_static = self._group.context.workload.static_members
                member = self.members[-1] if is_static else max(self.members, key=_received_lately)
                yield from self._end(member, leaves=fault.do == "stop-consumer")
                self.members.remove(member)
            over_s = self._now_s() if fault.do == "stop-consumer" else at_s
            self.events.append(FaultEvent(do=fault.do, target=member.label, at_s=at_s, over_s=over_s))

    def _replace(self, seat: int, fault: Fault) -> Steps:
        """A deploy goes on even if the group never settles, which then shows in the figures."""
        old, at_s = self.members[seat], self._now_s()
        yield from self._end(old, leaves=True)
        yield from self._until(self._now_s() + fault.down_s)
        self.members[seat] = new = self._join_spare()
        joined_s = self._now_s()
        # To the broker, a static member was never gone.
        while (waited_s := self._now_s() - joined_s) < LONGEST_OUTAGE_S and not (
            (new.messages or waited_s > _FIRST_RECORD_S) and self.is_settled()
        ):
            yield from self._until(self._now_s() + _ASK_EVERY_S / 2)
        self.events.append(FaultEvent(do=fault.do, target=old.label, at_s=at_s, over_s=self._now_s()))

    def _pause(self, member: Worker, fault: Fault) -> Steps:
        """Without `down`, until the others have taken its partitions over and got on with them."""
        at_s, context = self._now_s(), self._group.context
        others = list(context.groups), len(self.members) - 1, context.workload.partitions
        member.freeze(True)
        while (
            not fault.down_s
            and self._now_s() - at_s < LONGEST_OUTAGE_S
            and not context.cluster.admin.are_stable(*others)
        ):
            yield from self._until(self._now_s() + _ASK_EVERY_S / 2)
        yield from self._until(self._now_s() + (fault.down_s or _TAKEOVER_S + context.workload.transaction_s))
        member.freeze(False)
        self.events.append(FaultEvent(do=fault.do, target=member.label, at_s=at_s, over_s=self._now_s()))

    def _join_spare(self) -> Worker:
        spare = self._spares.pop(0)
        self.first_samples[spare.label] = spare.sample(quick=True)
        spare.send(Join())
        return spare

    def _end(self, member: Worker, *, leaves: bool) -> Steps:
        """Unless it `leaves`, a harness neither commits nor leaves its group, and reports its last records.

        A signal alone would lose that report, and those records would pass for skipped.
        """
        self.last_samples[member.label] = member.sample(quick=True)
        if self._group.context.kind.has_output and not leaves:  # the audit needs no report of a pipeline's
            self._group.kill(member)
            return
        began_s, grace_s = self._now_s(), GRACE_S if leaves else 1
        member.send(Stop(deadline_ns=time.monotonic_ns() + ns(grace_s), leave=leaves))
        while not member.done:
            if self._now_s() > began_s + grace_s + _DYING_S:
                raise member.fault(f"sent no `done` within {grace_s + _DYING_S:.0f} s of `stop`")
            yield
        self.shutdowns_s += [self._now_s() - began_s] * leaves
        member.handle.kill()


def _received_lately(member: Worker) -> int:
    earlier = member.points_since(time.monotonic_ns() - SECOND)
    return member.messages - earlier[0].messages if earlier else 0
