"""Consume trials: whole passes over a topic that is already there."""

import time
from bisect import bisect_right
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import TypeVar

from fairlane.kafka.admin import skew_of, total_of
from fairlane.kafka.metrics import MetricsError, load_figures, read_stored_bytes
from fairlane.model.clock import SECOND, ns, seconds_since
from fairlane.protocol.messages import Message, Pass, Passed, Rest, Rested
from fairlane.trials.errors import EmptyWindowError, InvalidError
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.measurement import Measurement, TrafficWatch
from fairlane.trials.measure.usage import Usage, timed_if_long
from fairlane.trials.measure.warmup import FIRST_STRETCH_S, LATER_STRETCH_S, WarmupGauge, why_cold
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import check_commits, join_groups
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

Answer = TypeVar("Answer", Passed, Rested)

_WARMUP_PASS_S = 3.0
_LEAST_DIGEST_S = 2.0
_SHORTEST_PASS_S = 0.01
_TELLING_PASS_S = 0.1
_GRACE_S = 30.0
# A group's member keeps its partitions between passes, and with them librdkafka's backoff for a full queue.
_FETCH_BACKOFF_S = 1.0
_LONGEST_SINGLE_PASS_S = 3600.0
# On a tiny topic the rests between passes would outlast the passes a hundred times over.
_MOST_WALL_FACTOR = 4


class PassTrial:
    def __init__(self, group: WorkerGroup, filled: FilledTopics) -> None:
        self._group = group
        self._context = group.context
        self._filled = filled
        (self._consumer,) = group.start("consume")
        self._passes: list[Passed] = []
        self._figures = join_groups(group, self._consumer)
        self._needs_rest = bool(self._figures)

    def run(self) -> Measurement:
        began_ns = time.monotonic_ns()
        longest_s = FIRST_STRETCH_S
        while True:
            self._warm_up(longest_s)
            warm_passes, warmup_s = len(self._passes), seconds_since(began_ns)
            traffic = TrafficWatch(self._context, "consume")
            traffic.read()
            usage = self._measure()
            traffic.read()
            if not ((cold := why_cold(usage)) and self._context.warmup_limit.discard_window()):
                break
            longest_s = LATER_STRETCH_S
            self._rest()
        window_s = seconds_since(began_ns) - warmup_s
        passes, timed = list(self._passes), self._passes[warm_passes:]
        records = sum(each.records for each in timed)
        if not records:
            raise EmptyWindowError("no message was received in the window")
        self._verify()
        self._group.stop(self._consumer)
        check_commits(self._group)

        timeline = _Timeline(passes)
        pauses = [each.gc_ns for each in timed if each.gc_ns is not None]
        measurement = Measurement(
            curve=timeline.curve(self._consumer),
            start_s=timeline.clock(timed[0].start_ns),
            end_s=timeline.clock(timed[-1].end_ns),
            messages=records,
            bytes=sum(each.bytes for each in timed),
            usage=usage,
            clock=timeline.clock,
            phases_s={
                "warmup": warmup_s,
                "window": window_s,
                "drain": seconds_since(began_ns) - warmup_s - window_s,
            },
            gc_s=sum(pauses) / SECOND if pauses else None,
            figures=self._figures | {"partition_skew": skew_of(self._filled.ends)},
        )
        if self._context.workload.messages and (join_ms := self._figures.get("join_ms")):
            measurement.figures["join_share"] = join_ms / (join_ms + measurement.window_s * 1000)
        self._add_traffic(measurement, traffic)
        if cold:
            measurement.flags["cold"] = cold
        if (pass_s := measurement.window_s / len(timed)) < _TELLING_PASS_S:
            measurement.flags["short-window"] = f"a pass took only {pass_s * 1000:.0f} ms; raise `prefill`"
        return measurement

    def _add_traffic(self, measurement: Measurement, traffic: TrafficWatch) -> None:
        """The broker also sends what a consumer prefetches and drops, so wire bytes are those of the log."""
        context, filled = self._context, self._filled
        traffic.add_figures(
            measurement, partial(load_figures, timed_ns=timed_if_long(ns(measurement.window_s)))
        )
        if (fetched := traffic.bytes_between_readings()) is None:
            return
        with suppress(MetricsError):
            stored = read_stored_bytes([node.metrics_port for node in context.cluster.nodes], context.topics)
            measurement.figures["wire_bytes_per_msg"] = stored / total_of(filled.ends)
            del measurement.unavailable["wire_bytes_per_msg"]
            if context.harness.library.hashed and stored >= filled.bytes:  # no codec has shrunk the records
                checks.check_fetched(fetched, measurement.bytes)

    def _warm_up(self, longest_s: float) -> None:
        gauge, began_ns = WarmupGauge(self._group, longest_s), time.monotonic_ns()
        fixed_s = self._context.workload.warmup.seconds
        records, active_s = 0, 0.0
        while not gauge.is_over(records, active_s):
            passed = self._pass(
                _WARMUP_PASS_S if fixed_s is None else max(fixed_s - active_s, _SHORTEST_PASS_S)
            )
            records, active_s = records + passed.records, active_s + _seconds(passed)
            self._rest()
            if not records and active_s > _GRACE_S:
                raise self._consumer.fault(f"received no record in {_GRACE_S:.0f} s")
            if fixed_s is not None and seconds_since(began_ns) > _MOST_WALL_FACTOR * fixed_s:
                break

    def _measure(self) -> Usage:
        is_single = self._context.workload.messages is not None
        duration_s = _LONGEST_SINGLE_PASS_S if is_single else self._context.workload.duration_s
        began_ns = time.monotonic_ns()
        usage, left_s = Usage(self._group.histories, self._context.run_context.cpus), duration_s
        while True:
            self._rest()
            before = self._group.snapshot()
            passed = self._pass(left_s)
            usage.add(before, self._group.snapshot(), passed.end_ns - passed.start_ns)
            left_s -= _seconds(passed)
            if (
                is_single
                or left_s < _SHORTEST_PASS_S
                or seconds_since(began_ns) > _MOST_WALL_FACTOR * duration_s
            ):
                return usage

    def _verify(self) -> None:
        """The digest comes after the window, so that its code cannot disturb what a JIT has compiled."""
        if self._context.harness.library.hashed:
            self._rest()
            passed = self._pass(max(self._context.workload.duration_s, _LEAST_DIGEST_S), digest=True)
            self._filled.check_digests(passed)
            self._group.verified += ["counts", "digest"] if passed.records else ["counts"]

    def _pass(self, budget_s: float, *, digest: bool = False) -> Passed:
        asked_ns, budget_ns = time.monotonic_ns(), ns(budget_s)
        hashed = self._context.harness.library.hashed
        # A stock tool cannot be cut short.
        timeout_s = budget_s + (_GRACE_S if hashed else 10 * _GRACE_S)
        passed = ask(
            self._group, Pass(ends=self._filled.ends, budget_ns=budget_ns, digest=digest), Passed, timeout_s
        )
        if not asked_ns <= passed.start_ns < passed.end_ns <= time.monotonic_ns():
            raise InvalidError("the consumer timed a pass outside the time in which it was asked for")
        if hashed:
            checks.check_pass(passed, self._filled.ends, budget_ns, self._filled.bytes)
        self._passes.append(passed)
        self._needs_rest = True
        return passed

    def _rest(self) -> None:
        """A fetch left waiting at the end of the topic would hold up the next pass's first."""
        if self._needs_rest:
            settings = self._group.settings_of(self._consumer)
            fetch_s = float(settings.get("fetch.max.wait.ms", 500)) / 1000
            wait_s = max(fetch_s, _FETCH_BACKOFF_S if self._context.workload.groups else 0) + 0.05
            ask(self._group, Rest(wait_ns=ns(wait_s)), Rested, wait_s + _GRACE_S)
            self._needs_rest = False


def ask(group: WorkerGroup, question: Message, kind: type[Answer], timeout_s: float) -> Answer:
    (consumer,) = group.workers
    consumer.send(question)
    patience_s = min(timeout_s, 10 * _GRACE_S)
    has_answer = group.wait_while_moving(
        consumer, lambda: consumer.answers, patience_s=patience_s, limit_s=timeout_s
    )
    if has_answer and isinstance(answer := consumer.answers.popleft(), kind):
        return answer
    raise consumer.fault(f"did not answer with `{kind.__name__.lower()}` within {timeout_s:.0f} s")


def _seconds(passed: Passed) -> float:
    return (passed.end_ns - passed.start_ns) / SECOND


class _Timeline:
    """The passes laid end to end."""

    def __init__(self, passes: list[Passed]) -> None:
        self._passes = passes
        self._starts_ns = [each.start_ns for each in passes]
        self._before_s = [0.0, *accumulate(map(_seconds, passes))]
        self._before_records = [0, *accumulate(each.records for each in passes)]

    def clock(self, at_ns: int) -> float:
        index = max(0, bisect_right(self._starts_ns, at_ns) - 1)
        within_s = (at_ns - self._starts_ns[index]) / SECOND
        return self._before_s[index] + min(max(0.0, within_s), _seconds(self._passes[index]))

    def curve(self, consumer: Worker) -> Curve:
        points = [
            (seconds, float(count))
            for seconds, count in zip(self._before_s, self._before_records, strict=True)
        ]
        for tick in consumer.points:
            index = bisect_right(self._starts_ns, tick.at_ns) - 1
            if index >= 0 and self._starts_ns[index] < tick.at_ns < self._passes[index].end_ns:
                count = min(max(tick.messages, self._before_records[index]), self._before_records[index + 1])
                points.append((self.clock(tick.at_ns), count))
        return Curve(sorted(points))
