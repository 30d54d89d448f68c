"""An unpaced pipeline: its members drain one backlog after another, and the last is audited.

Each is written in one transaction, so that they meet it whole and never share their CPUs with its writer.
"""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from fairlane.common.clock import SECOND, ns, seconds_since
from fairlane.model.kinds import LONGEST_DRAIN_S, MOST_WALL_FACTOR
from fairlane.model.workload import LONGEST_OUTAGE_S, Backlog, Role
from fairlane.protocol.messages import Join, Measure
from fairlane.results.writing import write_whole
from fairlane.trials.faults.audit import UnsentRecordError
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.measure.curve import Counted
from fairlane.trials.measure.figures import distributions_of, series_of, transaction_figures
from fairlane.trials.measure.flags import flags_of
from fairlane.trials.measure.measurement import Measurement, Span, Turn
from fairlane.trials.measure.pods import pod_figures, pods_of
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.usage import Usage
from fairlane.trials.measure.warmup import WarmupGauge
from fairlane.trials.outcome import InvalidError, Results, TrialError
from fairlane.trials.pipelines.evidence import PipelineInputs, await_commits, check_clean
from fairlane.trials.pipelines.figures import commits_of, cost_figures
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import create_groups

_DRAIN_S = 3.0  # what a backlog is sized to take
_FIRST_DRAIN_S, _FIRST_RATE = 0.2, 5000
_MOST_GROWTH = 30
_EDGE = 0.1  # of a backlog at each end, which is not timed: counts come only with ticks
_SHORTEST_DRAIN_S = 0.1 / _EDGE
_PATIENCE_S = 30.0


class Backlogs(Procedure):
    has_ceiling = False

    def start(self) -> None:
        group, workload = self._group, self._workload
        roles: list[Role] = ["consume"] * workload.consumers
        self._producer, *self._members = group.start("produce", *roles)
        self._producer.freeze(True)  # it only tells the settings in force of the members' producers
        create_groups(self._context)
        for member in self._members:
            member.send(Join())
        asked = list(self._context.groups), workload.consumers, workload.partitions
        if not group.poll_for(lambda: self._context.cluster.admin.are_stable(*asked), LONGEST_OUTAGE_S):
            raise self._members[0].fault(f"did not settle in its groups within {LONGEST_OUTAGE_S:.0f} s")
        each_s = max(workload.work.seconds, 1 / _FIRST_RATE)
        self._next_size = min(workload.backlog, max(workload.partitions, round(_FIRST_DRAIN_S / each_s)))

    def warm(self, *, is_first: bool) -> None:
        self._warmup: list[Span] = []
        self._began_ns = time.monotonic_ns()
        with WarmupGauge(self._group) as gauge:
            while not self._warmup or not gauge.is_over(
                self._received(), sum(each.seconds for each in self._warmup)
            ):
                self._warmup.append(self._drain(self._group.new_usage([self._producer])))

    def measure(self, seconds: float, left_s: float) -> Turn:
        usage, spans, self._start_ns = (
            self._group.new_usage([self._producer]),
            list[Span](),
            time.monotonic_ns(),
        )
        for member in self._members:
            member.send(
                Measure(
                    start_ns=self._start_ns,
                    end_ns=self._start_ns + ns(2 * LONGEST_DRAIN_S + MOST_WALL_FACTOR * seconds),
                )
            )
        while not spans or (
            sum(each.seconds for each in spans) < seconds
            and seconds_since(self._start_ns) < MOST_WALL_FACTOR * seconds
        ):
            spans.append(self._drain(usage))
        return Turn(spans, usage, TrafficWatch(self._context, "produce"), is_last=True)

    def finish(self, turns: Sequence[Turn]) -> Results:
        group, (turn,) = self._group, turns
        self._audit_last()
        measurement = Measurement(self._warmup, turns, self._counted(), lambda *_: {})
        rate, commits = measurement.messages / measurement.window_s, commits_of(self._members)
        pods = pods_of(group, turn.usage)
        figures = {
            "warmup_s": (self._start_ns - self._began_ns) / SECOND,
            "window_s": measurement.window_s,
            "messages": round(measurement.messages),
            "msgs_per_s": rate,
            "mb_per_s": rate * self._context.pool.mean_size / 1e6,
            **transaction_figures(commits, measurement.window_s / (1 - 2 * _EDGE)),
            **cost_figures(turn.usage, rate),
            **pod_figures(pods),
        }
        flags = flags_of(measurement, figures, group)
        if (drain_s := turn.spans[-1].seconds / (1 - 2 * _EDGE)) < _SHORTEST_DRAIN_S:
            flags["short-window"] = f"a backlog took {drain_s:.2g} s; raise `backlog`"
        write_whole(
            self._context.run_context.folder.series(self._context.stem), series_of(measurement, group)
        )
        usage = turn.usage
        return Results(figures, {}, flags, distributions_of(commits), usage.threads(), usage.cpu_sets(), pods)

    def _received(self) -> int:
        return sum(member.messages for member in self._members)

    def _counted(self) -> Counted:
        times = sorted(point.at_ns for member in self._members for point in member.points)
        counts = [
            np.interp(
                times, [each.at_ns for each in member.points], [each.messages for each in member.points]
            )
            for member in self._members
        ]
        return list(zip(times, np.sum(counts, axis=0).tolist(), strict=True))

    def _drain(self, usage: Usage) -> Span:
        """Gives the steady part of it."""
        group, context, size = self._group, self._context, self._next_size
        (topic,), admin = context.topics, context.cluster.admin
        sized = self._workload.model_copy(update={"drain": Backlog(backlog=size, rate=0)})
        checks.check_transactions_ended(group.listen_for, context)
        self._starts = admin.end_offsets([topic, *context.last_topics], self._workload.partitions)
        backlog = FilledTopics(context.topics, sized, context.pool)
        writer = backlog.write_stamped(context.cluster, context.run_context.cpus.client, f"{topic}-backlog")
        group.resume_listening(lambda: None)
        ends = {
            index: end for index, end in context.end_offsets()[topic].items() if backlog.ends[topic][index]
        }
        received, before = self._received(), group.snapshot()
        writer.commit()
        while self._received() < received + size:
            if not group.wait(partial(self._has_passed, self._received()), _PATIENCE_S + group.holdback_s):
                raise self._members[0].fault(
                    f"stopped with {received + size - self._received():,} records unread"
                )
        after = group.snapshot()
        if not await_commits(group, ends):
            raise TrialError("the pipeline's members did not commit all that they had read")
        times, counts = zip(*self._counted(), strict=True)
        start_ns, end_ns = np.interp([received + _EDGE * size, received + (1 - _EDGE) * size], counts, times)
        span = Span(round(start_ns), round(end_ns), (1 - 2 * _EDGE) * size)
        rate = span.messages / span.seconds
        usage.add(before, after, ns(size / rate))
        self._next_size = round(
            min(self._workload.backlog, _MOST_GROWTH * size, max(size / 2, 1, _DRAIN_S * rate))
        )
        return span

    def _has_passed(self, count: int) -> bool:
        return self._received() > count

    def _audit_last(self) -> None:
        group, context = self._group, self._context
        group.phase = "auditing"
        evidence = PipelineInputs(group, self._start_ns, 0)
        try:
            ends = evidence.read_topics(self._starts)
        except UnsentRecordError:
            raise InvalidError("the output holds a record that was not in the input") from None
        check_clean(evidence.counts(is_behind=True))  # nobody reads the output
        group.verified += ["pinning", "counts", "audit"]
        if checks.check_read_back(context, ends, self._starts):
            group.verified.append("read-back")
