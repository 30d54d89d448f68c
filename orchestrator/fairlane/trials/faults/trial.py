"""One unbroken paced load, the faults in it, and the audit after it. What the audit finds fails no trial."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil

from fairlane.common.clock import SECOND, ns, seconds_since
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.outage import is_whole
from fairlane.model.kinds import LONGEST_CATCH_UP_S
from fairlane.model.trial import Series, Tenure
from fairlane.model.workload import CALM_S, LONGEST_OUTAGE_S, Role
from fairlane.protocol.messages import Follow, Histogram, Join, Measure, Produce
from fairlane.results.writing import write_whole
from fairlane.trials.faults.arrivals import Arrivals
from fairlane.trials.faults.audit import Audit, UnsentRecordError
from fairlane.trials.faults.evidence import AuditInputs, check_reported, send_errors
from fairlane.trials.faults.group_changes import GroupChanges
from fairlane.trials.faults.script import FaultScript
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.kinds.flow import NOTICE_S
from fairlane.trials.measure.figures import distributions_of, latencies_of
from fairlane.trials.measure.flags import of_evictions, of_host
from fairlane.trials.measure.measurement import Span, Turn
from fairlane.trials.measure.pods import pod_figures, pods_of
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.usage import Usage
from fairlane.trials.measure.warmup import WarmupGauge
from fairlane.trials.outcome import InvalidError, Results, TrialError
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import create_groups
from fairlane.trials.workers.worker import Worker

_JOINING_S = 0.5
_BEHIND_S = 1.0  # of records
_STORM = 3  # evictions a member, after which a group is not expected to settle
_DRAIN_S = 30.0  # a send that is not reported by then has an unknown outcome
_DELIVERY_PATIENCE_S = 15.0
_LAST_RECORDS_S = 0.5  # the producer may not have got to these before it was stopped


class FaultTrial(Procedure):
    has_ceiling = False
    calm_s = CALM_S
    longest_catch_up_s = LONGEST_CATCH_UP_S
    longest_shift_s = 5.0  # of a member's fault against the heartbeat
    _inputs = AuditInputs
    _why_cold: str | None = None

    def start(self) -> None:
        group, cluster = self._group, self._context.cluster
        self._rate = self._workload.producer_rate
        roles: list[Role] = ["consume"] * self._workload.consumers
        self._producer, *members = group.start("produce", *roles)
        # Each starts alone and ahead of its fault, so that its start-up is timed apart from the rebalance.
        self._spares = [group.start("consume", seat=seat)[0] for seat in self._workload.spare_seats]
        self._consumers, self._script = [*members, *self._spares], FaultScript(group, members, self._spares)
        if cluster.spec.restartable and not self._group.poll_for(lambda: is_whole(cluster), LONGEST_OUTAGE_S):
            raise BrokerLostError("the cluster was not whole before the trial")
        self._changes = None
        if self._context.groups:
            create_groups(self._context)
        if not all(fault.hits_broker for fault in self._workload.faults):
            self._changes = GroupChanges(group, self._script, self._spares)

    def warm(self, *, is_first: bool) -> None:
        self._connect_consumers()
        producer = self._producer
        self._start_producer()
        with WarmupGauge(self._group) as gauge:

            def is_over() -> bool:
                is_flowing = any(each.messages for each in self._consumers)
                return bool(producer.counts.failed) or (is_flowing and gauge.is_over(producer.messages))

            limit_s = LONGEST_OUTAGE_S + (self._workload.warmup.seconds or 0)
            limit_s += (self._workload.warmup.messages or 1) / self._rate
            if not self._group.wait(is_over, limit_s):
                raise TrialError("no record got through in the warm-up")
            self._why_cold = gauge.why_still_cold()
        if producer.counts.failed:  # with no fault yet, that is no finding
            checks.check_sends(self._group.stop(producer, drain_s=1))
        if self._changes:
            self._changes.shift_phase(self.longest_shift_s)

    def measure(self, seconds: float, left_s: float) -> Turn:
        group = self._group
        if self._changes:
            self._changes.begin()
        before, group.phase = group.snapshot(), "under its faults"
        end_ns = self._open_window()
        try:
            self._script.run(self._start_ns)
        except TrialError:
            group.close()
            self._script.repair()
            raise
        self._await_recovery()
        end_ns = max(end_ns, time.monotonic_ns() + ns(self.calm_s))
        group.listen_until(end_ns + ns(_LAST_RECORDS_S + self._workload.transaction_s))
        usage, in_group, after = group.new_usage(), group.new_usage(self._unmeasured()), group.snapshot()
        after = replace(after, processes=self._script.last_samples | dict(after.processes))
        usage.add(before, after)
        in_group.add(replace(before, processes=dict(before.processes) | self._script.first_samples), after)
        self._measured, self._pods = in_group, pods_of(group, in_group)
        if self._changes:
            self._changes.end()
        load = Span(self._start_ns, end_ns, messages=0)  # only the audit can count them
        return Turn([load], usage, TrafficWatch(self._context, "produce"), is_last=True)

    def finish(self, turns: Sequence[Turn]) -> Results:
        (turn,) = turns
        load_s = (turn.spans[0].end_ns - self._origin_ns) / SECOND
        try:
            inputs, is_behind = self._audit()
            return self._results(inputs, turn.usage, load_s, is_behind=is_behind)
        except UnsentRecordError:
            raise InvalidError("a stamp, or a range in `audit`, names a record that was never due") from None

    def _unmeasured(self) -> list[Worker]:
        return []

    def _start_producer(self) -> None:
        # One pace for the whole trial, so that a record's number tells when it was due.
        self._origin_ns = time.monotonic_ns()
        self._producer.send(Produce(at_ns=self._origin_ns, rate=self._rate))

    def _open_window(self) -> int:
        """Gives its end."""
        self._start_ns = time.monotonic_ns() + ns(NOTICE_S)
        end_ns = self._start_ns + ns(self._workload.duration_s)
        for worker in self._group.workers:
            worker.send(Measure(start_ns=self._start_ns, end_ns=end_ns))
        return end_ns

    def _connect_consumers(self) -> None:
        if not self._context.groups:
            self._consumers[0].send(Follow(offsets=self._context.end_offsets()))
            return
        for member in self._script.members:
            member.send(Join())
        if not self._await_groups():
            raise self._consumers[0].fault(f"did not settle in its groups within {LONGEST_OUTAGE_S:.0f} s")

    def _await_recovery(self) -> None:
        group = self._group
        group.phase = "waiting for the consumers to recover"
        most_evictions = (group.evictions or 0) + _STORM * len(self._script.members)

        def is_storm() -> bool:
            return (group.evictions or 0) >= most_evictions

        self._await_groups(unless=is_storm)
        self._group.poll_for(lambda: is_storm() or self._lag() <= 0, self.longest_catch_up_s)

    def _await_groups(self, unless: Callable[[], bool] = lambda: False) -> bool:
        if not self._context.groups:
            return True
        self._group.listen_for(_JOINING_S)  # for a new member to be seen
        return self._group.poll_for(lambda: unless() or self._script.is_settled(), LONGEST_OUTAGE_S)

    def _lag(self) -> float:
        """The records that are overdue. A redelivery makes it seem less."""
        settled = self._producer.counts.failed + sum(each.messages for each in self._consumers)
        due_s = seconds_since(self._origin_ns) - _BEHIND_S - self._group.holdback_s
        return self._workload.backlog + self._rate * due_s - 1 - settled

    def _audit(self) -> tuple[AuditInputs, bool]:
        """Also whether the consumers were still reading when the wait ended."""
        self._group.phase = "auditing"
        # A producer that makes no progress is given its time, since that is a finding too.
        done = self._group.stop(self._producer, _DRAIN_S, patience_s=_DRAIN_S + 10)
        self._producer.handle.kill()  # or it could still send what the audit takes for unknown
        check_reported(self._producer, "acknowledged", done.acknowledged)
        check_reported(self._producer, "failed", done.failed)
        due = ceil(self._rate * seconds_since(self._origin_ns)) + self._workload.instances
        evidence = self._inputs(self._group, self._origin_ns, due)
        evidence.take_reports()
        ends = evidence.read_topics()
        is_behind = self._await_deliveries(evidence)
        for consumer in self._consumers:
            check_reported(consumer, "received", (consumer.done or self._group.stop(consumer, 1)).received)
        evidence.take_reports()
        self._group.verified += ["pinning", "counts", "audit"]
        if checks.check_read_back(self._context, ends, {}):
            self._group.verified.append("read-back")
        return evidence, is_behind

    def _await_deliveries(self, evidence: AuditInputs) -> bool:
        """True if they are only behind, and have skipped nothing."""

        def received() -> int:
            return sum(each.messages for each in self._consumers)

        @lru_cache(maxsize=1)
        def undelivered(_received: int) -> int:
            evidence.take_reports()
            return evidence.audit.undelivered()

        patience_s = _DELIVERY_PATIENCE_S + self._workload.link_s(undelivered(received()))
        ending = self._group.await_backlog("consumer", lambda: undelivered(received()), patience_s)
        # A member that is put out of its group again and again reads on, and gets no further.
        return ending == "behind" or (ending == "stalled" and bool(self._group.evictions))

    def _results(self, evidence: AuditInputs, usage: Usage, load_s: float, *, is_behind: bool) -> Results:
        audit, done, events = evidence.audit, self._producer.done, self._script.events
        assert done
        start_s, backlog = (self._start_ns - self._origin_ns) / SECOND, self._workload.backlog
        arrivals = Arrivals(audit.arrived_s[backlog : backlog + round(load_s * self._rate)], self._rate)
        results, failed = self._timings(audit, arrivals, start_s), evidence.failed_sends(self._producer)
        figures = results.figures | evidence.counts(is_behind=is_behind) | pod_figures(self._pods)
        figures |= {
            "failed_sends": failed,
            "unknown_sends": max(0, done.attempted - done.acknowledged - failed),
        }
        if self._group.evictions is not None:
            figures["evictions"] = self._group.evictions
        has_owners = self._changes and not self._context.kind.has_output
        ownership = audit.ownership(self._rate) if has_owners else None
        if self._changes:
            figures |= self._changes.figures(ownership, start_s + events[0].at_s)
        self._write_series(arrivals, start_s, load_s, ownership.tenures() if ownership else ())
        return replace(
            results,
            figures=figures,
            flags=self._flags(figures, usage) | results.flags,
            cpu_sets=usage.cpu_sets(),
            pods=self._pods,
            faults=tuple(events),
            send_errors=send_errors(self._producer),
        )

    def _timings(self, audit: Audit, arrivals: Arrivals, start_s: float) -> Results:
        window_s, histograms = self._workload.duration_s, self._histograms()
        messages = arrivals.arrived_of(start_s, start_s + window_s)
        faults_s = [start_s + event.at_s for event in self._script.events]
        figures = {
            "warmup_s": start_s,
            "window_s": window_s,
            "messages": messages,
            "msgs_per_s": messages / window_s,
            **latencies_of(histograms),
            "stall_ms": 1000 * arrivals.stall_s(start_s),
        }
        unavailable = {"recovery_ms": "records were still late or missing when the load ended"}
        if (recovery_s := arrivals.recovery_s(faults_s)) is not None:
            figures["recovery_ms"], unavailable = 1000 * recovery_s, {}
        return Results(
            figures, unavailable, self._flags_of_start(arrivals, faults_s[0]), distributions_of(histograms)
        )

    def _histograms(self) -> dict[str, Histogram]:
        found: dict[str, Histogram] = {}
        for worker in self._group.workers:
            for name, histogram in worker.done.histograms.items() if worker.done else ():
                found[name] = found.get(name, []) + histogram
        if self._group.settings_of(self._producer).get("acks") == "0":
            found.pop("ack", None)
        return found

    def _flags(self, figures: dict[str, float], usage: Usage) -> dict[str, str]:
        flags = dict(reversed([*of_host(usage), *of_evictions(self._group)]))  # each with its first cause
        if self._why_cold:
            flags["cold"] = self._why_cold
        if unread := figures["unread_records"]:
            flags["rate-not-reached"] = f"the consumer was still {unread:,} records behind at the end"
        return flags

    def _flags_of_start(self, arrivals: Arrivals, first_fault_s: float) -> dict[str, str]:
        """A client that is behind before any fault would seem to recover slowly."""
        due_s = first_fault_s - 2 * _BEHIND_S - self._group.holdback_s
        early = arrivals.arrived_s[: max(0, round(due_s * self._rate))]
        if (early > first_fault_s).sum() > 0.01 * len(early):
            return {"rate-not-reached": "the client was seconds behind before the first fault"}
        return {}

    def _write_series(
        self, arrivals: Arrivals, start_s: float, load_s: float, tenures: tuple[Tenure, ...]
    ) -> None:
        rate, missing = arrivals.over_time()
        tails = sorted(point for each in self._consumers for point in each.p99_ms)
        series = Series(
            window_start_s=start_s,
            window_end_s=load_s,
            rate=tuple(rate),
            missing=tuple(missing),
            tenures=tenures,
            p99_ms=tuple((round((at_ns - self._origin_ns) / SECOND, 3), p99) for at_ns, p99 in tails),
        )
        write_whole(self._context.run_context.folder.series(self._context.stem), series)
