"""One unbroken paced load, the faults in it, and the audit after it. What the audit finds fails no trial."""

import time
from collections.abc import Callable
from math import ceil

from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.outage import is_whole
from fairlane.model.clock import SECOND, ns, seconds_since
from fairlane.model.faults import CALM_S, LONGEST_OUTAGE_S
from fairlane.model.study import Role
from fairlane.model.trial import PERCENTILES, Series
from fairlane.protocol.histograms import percentiles_ms
from fairlane.protocol.messages import Follow, Histogram, Join, Measure, Produce
from fairlane.results.writing import write_whole
from fairlane.trials.context import TrialContext
from fairlane.trials.errors import InvalidError, TrialError
from fairlane.trials.faults.arrivals import Arrivals
from fairlane.trials.faults.audit import UnsentRecordError
from fairlane.trials.faults.evidence import Evidence, check_reported, has_unknown_outcome, send_errors
from fairlane.trials.faults.script import FaultScript
from fairlane.trials.guard import run_guarded
from fairlane.trials.kinds.flow import NOTICE_S
from fairlane.trials.measure.figures import latencies_of
from fairlane.trials.measure.warmup import WarmupGauge
from fairlane.trials.outcome import Outcome, Results
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import create_groups
from fairlane.trials.workers.group import WorkerGroup

_ASK_EVERY_S = 0.25
_BEHIND_S = 1.0  # of records
_LONGEST_CATCH_UP_S = 60.0
_DRAIN_S = 30.0  # a send that is not reported by then has an unknown outcome
_DELIVERY_PATIENCE_S = 15.0
_LAST_RECORDS_S = 0.5  # the producer may not have got to these before it was stopped


def run_with_faults(context: TrialContext) -> Outcome:
    return run_guarded(context, lambda group: FaultTrial(group).measure())


class FaultTrial:
    def __init__(self, group: WorkerGroup, calm_s: float = CALM_S) -> None:
        self._group, self._context, self._workload = group, group.context, group.context.workload
        self._calm_s, self._rate = calm_s, self._workload.rate or 1
        joined = self._workload.consumers
        spares = sum(fault.do == "add-consumer" for fault in self._workload.faults)
        members: list[Role] = ["consume"] * (joined + spares)
        self._producer, *self._consumers = group.start("produce", *members)
        self._script = FaultScript(group, self._consumers[:joined], self._consumers[joined:])

    def measure(self) -> Results:
        self._connect_consumers()
        # One pace for the whole trial, so that a record's number tells when it was due.
        self._origin_ns = time.monotonic_ns()
        self._producer.send(Produce(at_ns=self._origin_ns, rate=self._rate))
        self._warm()
        self._start_ns = time.monotonic_ns() + ns(NOTICE_S)
        end_ns = self._start_ns + ns(self._workload.duration_s)
        for worker in self._group.workers:
            worker.send(Measure(start_ns=self._start_ns, end_ns=end_ns))
        try:
            self._script.run(self._start_ns)
        except TrialError:
            self._group.close()
            self._script.repair()
            raise
        self._await_groups()
        self._poll_for(lambda: not self._is_behind(), _LONGEST_CATCH_UP_S)
        self._group.wait_until(max(end_ns, time.monotonic_ns() + ns(self._calm_s)) + ns(_LAST_RECORDS_S))
        self._group.snapshot()
        load_s = seconds_since(self._origin_ns) - _LAST_RECORDS_S
        try:
            return self._results(self._audit(), load_s)
        except UnsentRecordError:
            raise InvalidError("a stamp, or a range in `audit`, names a record that was never due") from None

    def _connect_consumers(self) -> None:
        cluster = self._context.cluster
        if cluster.spec.restartable and not self._poll_for(lambda: is_whole(cluster), LONGEST_OUTAGE_S):
            raise BrokerLostError("the cluster was not whole before the trial")
        if not self._context.groups:
            self._consumers[0].send(Follow(offsets=self._context.end_offsets()))
            return
        create_groups(self._context)
        for member in self._script.members:
            member.send(Join())
        if not self._await_groups():
            raise self._consumers[0].fault(f"did not settle in its groups within {LONGEST_OUTAGE_S:.0f} s")

    def _warm(self) -> None:
        producer = self._producer
        with WarmupGauge(self._group) as gauge:

            def is_over() -> bool:
                is_flowing = any(each.messages for each in self._consumers)
                return bool(producer.counts.failed) or (is_flowing and gauge.is_over(producer.messages))

            limit_s = LONGEST_OUTAGE_S + (self._workload.warmup.seconds or 0)
            limit_s += (self._workload.warmup.messages or 1) / self._rate
            if not self._group.wait(is_over, limit_s):
                raise TrialError("no record got through in the warm-up")
        if producer.counts.failed:  # with no fault yet, that is no finding
            checks.check_sends(self._group.stop(producer, drain_s=1))
        self._group.snapshot()

    def _poll_for(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        """For a condition that costs something to ask."""
        deadline_ns = time.monotonic_ns() + ns(timeout_s)
        while not condition():
            if time.monotonic_ns() > deadline_ns:
                return False
            self._group.wait_until(time.monotonic_ns() + ns(_ASK_EVERY_S))
        return True

    def _await_groups(self) -> bool:
        if not (groups := list(self._context.groups)):
            return True
        admin, members = self._context.cluster.admin, len(self._script.members)
        self._group.wait_until(time.monotonic_ns() + ns(2 * _ASK_EVERY_S))  # for a new member to be seen
        return self._poll_for(
            lambda: admin.are_stable(groups, members, self._workload.partitions), LONGEST_OUTAGE_S
        )

    def _is_behind(self) -> bool:
        settled = self._producer.counts.failed + sum(each.messages for each in self._consumers)
        return (
            settled < self._rate * (seconds_since(self._origin_ns) - _BEHIND_S - self._group.holdback_s) - 1
        )

    def _audit(self) -> Evidence:
        # A producer that makes no progress is given its time, since that is a finding too.
        done = self._group.stop(self._producer, _DRAIN_S, patience_s=_DRAIN_S + 10)
        self._producer.handle.kill()  # or it could still send what the audit takes for unknown
        check_reported(self._producer, "acknowledged", done.acknowledged)
        check_reported(self._producer, "failed", done.failed)
        due = ceil(self._rate * seconds_since(self._origin_ns)) + self._workload.instances
        evidence = Evidence(self._group, self._origin_ns, due)
        evidence.take_reports()
        ends = evidence.read_topics()
        self._await_deliveries(evidence)
        for consumer in self._consumers:
            check_reported(consumer, "received", (consumer.done or self._group.stop(consumer, 1)).received)
        evidence.take_reports()
        self._group.verified += ["pinning", "counts", "audit"]
        if checks.check_read_back(self._context, ends, {}):
            self._group.verified.append("read-back")
        return evidence

    def _await_deliveries(self, evidence: Evidence) -> None:
        """For as long as the consumers go on, so that only a record which they passed counts as skipped."""

        def received() -> int:
            return sum(each.messages for each in self._consumers)

        def has_everything() -> bool:
            evidence.take_reports()
            return not evidence.audit.skipped()

        before = -1
        while before < (before := received()) and not self._poll_for(has_everything, _DELIVERY_PATIENCE_S):
            pass

    def _results(self, evidence: Evidence, load_s: float) -> Results:
        done, events, window_s = self._producer.done, self._script.events, self._workload.duration_s
        assert done
        start_s = (self._start_ns - self._origin_ns) / SECOND
        arrivals = Arrivals(evidence.audit.arrived_s[: round(load_s * self._rate)], self._rate)
        errors, histograms = send_errors(self._producer), self._histograms()
        failed = sum(count for error, count in errors.items() if not has_unknown_outcome(error))
        messages = arrivals.arrived_of(start_s, start_s + window_s)
        figures = {
            "warmup_s": start_s,
            "window_s": window_s,
            "messages": messages,
            "msgs_per_s": messages / window_s,
            **latencies_of(histograms),
            **evidence.audit.counts(),
            "failed_sends": failed,
            "unknown_sends": max(0, done.attempted - done.acknowledged - failed),
            "stall_ms": 1000 * arrivals.stall_s(start_s),
        }
        unavailable = {"recovery_ms": "records were still late or missing when the load ended"}
        if (recovery_s := arrivals.recovery_s([start_s + event.at_s for event in events])) is not None:
            figures["recovery_ms"], unavailable = 1000 * recovery_s, {}
        self._write_series(arrivals, start_s, load_s)
        found = {name: percentiles_ms(histogram, PERCENTILES) for name, histogram in histograms.items()}
        return Results(
            figures=figures,
            unavailable=unavailable,
            flags=self._flags(arrivals, start_s + events[0].at_s),
            percentiles_ms={name: values for name, values in found.items() if values},
            faults=tuple(events),
            send_errors=errors,
        )

    def _histograms(self) -> dict[str, Histogram]:
        found: dict[str, Histogram] = {}
        for worker in self._group.workers:
            for name, histogram in worker.done.histograms.items() if worker.done else ():
                found[name] = found.get(name, []) + histogram
        if self._group.settings_of(self._producer).get("acks") == "0":
            found.pop("ack", None)
        return found

    def _flags(self, arrivals: Arrivals, first_fault_s: float) -> dict[str, str]:
        """A client that is behind before any fault would seem to recover slowly."""
        due_s = first_fault_s - 2 * _BEHIND_S - self._group.holdback_s
        early = arrivals.arrived_s[: max(0, round(due_s * self._rate))]
        if (early > first_fault_s).sum() > 0.01 * len(early):
            return {"rate-not-reached": "the client was seconds behind before the first fault"}
        return {}

    def _write_series(self, arrivals: Arrivals, start_s: float, load_s: float) -> None:
        rate, missing = arrivals.over_time()
        tails = sorted(point for each in self._consumers for point in each.p99_ms)
        series = Series(
            window_start_s=start_s,
            window_end_s=load_s,
            rate=tuple(rate),
            missing=tuple(missing),
            p99_ms=tuple((round((at_ns - self._origin_ns) / SECOND, 3), p99) for at_ns, p99 in tails),
        )
        write_whole(self._context.run_context.folder.series(self._context.stem), series)
