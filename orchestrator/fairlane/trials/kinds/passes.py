"""Consume trials: passes over a topic that is already there. A pass can be spread over several turns."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from fairlane.common.clock import SECOND, ns, seconds_since
from fairlane.kafka.admin import skew_of, total_of
from fairlane.kafka.metrics import MetricsError, load_figures, read_stored_bytes
from fairlane.model.kinds import MOST_WALL_FACTOR
from fairlane.protocol.messages import Offsets, Pass, Passed, Rest, Rested
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.measure.curve import Counted, Curve
from fairlane.trials.measure.measurement import Measurement, Span, Turn
from fairlane.trials.measure.pace import longest_stall_s
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.warmup import FIRST_STRETCH_S, LATER_STRETCH_S, WarmupGauge
from fairlane.trials.outcome import InvalidError
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import check_commits, join_groups
from fairlane.trials.workers.group import WorkerGroup

_WARMUP_PASS_S = 3.0
_WHOLE_EVERY = 6
_SHORT_OF_END = 0.75
_DIGEST_S = 2.0
_SHORTEST_PASS_S = 0.01
_TELLING_PASS_S = 0.1
_GRACE_S = 30.0
# A group's member keeps its partitions between passes, and with them librdkafka's backoff for a full queue.
_FETCH_BACKOFF_S = 1.0
_RAMP_S = 0.3  # in which a consumer that goes on in mid-pass fills its prefetch buffer
_SHOWS_STALLS_S = 2.0  # a shorter part of a pass may end before the first stall


class Passes(Procedure):
    def __init__(self, group: WorkerGroup) -> None:
        super().__init__(group)
        assert group.context.filled
        self._filled = filled = group.context.filled
        self._total = total_of(filled.ends)
        self._passes: list[Passed] = []
        self._position = 0  # the records of the pass under way that earlier turns have read
        self._rate = 0.0
        self._may_cut = False
        self._whole_pass_s: float | None = None
        self._measuring_s = 0.0  # with the rests
        self._is_resting = False
        is_ours = self._context.harness.library.hashed and not self._workload.groups
        self._is_hasty = is_ours and self._context.has_jit and self._workload.warmup.is_auto
        self.can_discard = True

    def start(self) -> None:
        (self._consumer,) = self._group.start("consume")
        self._figures = join_groups(self._group, self._consumer)
        self._needs_rest = bool(self._figures)

    def warm(self, *, is_first: bool) -> None:
        with WarmupGauge(self._group, FIRST_STRETCH_S if is_first else LATER_STRETCH_S) as gauge:
            self._warm_until(gauge)

    def _warm_until(self, gauge: WarmupGauge) -> None:
        fixed_s, began_ns = self._workload.warmup.seconds, time.monotonic_ns()
        records, active_s = 0, 0.0
        while not gauge.is_over(records, active_s):
            self._rest(
                is_brief=self._is_hasty and bool(self._passes) and self._passes[-1].records < self._total
            )
            budget_s = self._warmup_pass_s() if fixed_s is None else max(fixed_s - active_s, _SHORTEST_PASS_S)
            passed = self._await_pass(self._begin_pass(budget_s))
            records, active_s = records + passed.records, active_s + _seconds(passed)
            if passed.records == self._total or _seconds(passed) >= _SHOWS_STALLS_S:
                self._may_cut = True
                self._learn_from(passed)
            if not records and active_s > _GRACE_S:
                raise self._consumer.fault(f"received no record in {_GRACE_S:.0f} s")
            if fixed_s is not None and seconds_since(began_ns) > MOST_WALL_FACTOR * fixed_s:
                break

    def _warmup_pass_s(self) -> float:
        """A JIT learns nothing in a rest, so most of its passes stop short of the end, and need none."""
        if not self._is_hasty or self._whole_pass_s is None or len(self._passes) % _WHOLE_EVERY == 0:
            return _WARMUP_PASS_S
        return min(_WARMUP_PASS_S, max(_SHORTEST_PASS_S, _SHORT_OF_END * self._whole_pass_s))

    def measure(self, seconds: float, left_s: float) -> Turn:
        is_single = self._workload.messages is not None
        if is_single:
            seconds = left_s = self._context.kind.longest_count_s(self._total)
        # A turn that is half over ends with its pass, so that the rest falls into another client's turn.
        enough_s = seconds - _SHORTEST_PASS_S if seconds >= left_s else seconds / 2
        turn = Turn([], self._group.new_usage(), TrafficWatch(self._context, "consume"))
        self._rest()
        began_ns = time.monotonic_ns()
        turn.traffic.begin()
        while True:
            self._read(turn, seconds - turn.seconds, left_s - turn.seconds)
            measuring_s = self._measuring_s + seconds_since(began_ns)
            is_last = is_single or measuring_s > MOST_WALL_FACTOR * self.window_s
            if turn.spans and (is_last or turn.seconds >= enough_s):
                break
            self._rest()
        turn.traffic.end()
        self._measuring_before_s, self._measuring_s = self._measuring_s, measuring_s
        return Turn(turn.spans, turn.usage, turn.traffic, is_last)

    def pause(self) -> bool:
        self._begin_rest(is_brief=False)
        return True

    def discard_turn(self) -> bool:
        self._measuring_s = self._measuring_before_s
        return True

    def finish(self, turns: Sequence[Turn]) -> Measurement:
        first_ns = turns[0].spans[0].start_ns
        warmup = [
            Span(each.start_ns, each.end_ns, each.records) for each in self._passes if each.end_ns < first_ns
        ]
        measurement = Measurement(warmup, turns, self._counted(), load_figures)
        self._verify()
        self._group.stop(self._consumer)
        check_commits(self._group)
        measurement.figures |= self._figures | {"partition_skew": skew_of(self._filled.ends)}
        if self._workload.messages and (join_ms := self._figures.get("join_ms")):
            measurement.figures["join_share"] = join_ms / (join_ms + measurement.window_s * 1000)
        self._add_wire_bytes(measurement)
        if self._whole_pass_s is not None and self._whole_pass_s < _TELLING_PASS_S:
            cause = f"a pass took only {self._whole_pass_s * 1000:.0f} ms; raise `prefill`"
            measurement.flags["short-window"] = cause
        return measurement

    def _read(self, turn: Turn, wanted_s: float, left_s: float) -> None:
        """Goes on with the pass. Its own start and end are timed, and the ramp of a later part is not."""
        group, consumer = self._group, self._consumer
        wanted_s = max(wanted_s, _SHOWS_STALLS_S)
        is_near_end = self._total - self._position < self._rate * (1.25 * wanted_s + _RAMP_S)
        budget_s = min(left_s, wanted_s) if self._may_cut and not is_near_end else left_s
        # The ramp reads again what came just before.
        first = max(0, self._position - round(self._rate * _RAMP_S))
        starts = self._filled.offsets_after(first) if first else None
        if self._position:
            asked = self._begin_pass(_RAMP_S + budget_s, starts)
            group.wait(lambda: consumer.answers, _RAMP_S)
            before = group.snapshot()
        else:
            before = group.snapshot()
            asked = self._begin_pass(budget_s)
        passed = self._await_pass(asked)
        after = group.snapshot()
        start_ns = max(passed.start_ns, before.processes[consumer.name].at_ns)
        turn.traffic.worked_ns += passed.end_ns - passed.start_ns
        if start_ns < passed.end_ns:
            turn.spans.append(self._span(passed, start_ns))
            turn.usage.add(before, after, passed.end_ns - start_ns)
        if self._workload.interleave:
            self._position = (total_of(starts or {}) + passed.records) % self._total
        self._learn_from(passed)

    def _span(self, passed: Passed, start_ns: int) -> Span:
        share = 1.0
        if start_ns > passed.start_ns and passed.records:
            share = Curve(self._counted_in_last_pass()).between(start_ns, passed.end_ns) / passed.records
        gc_s = None if passed.gc_ns is None else share * passed.gc_ns / SECOND
        return Span(start_ns, passed.end_ns, share * passed.records, share * passed.bytes, gc_s)

    def _learn_from(self, passed: Passed) -> None:
        """A consumer that stalls is never cut short: each part would begin at the same point of its cycle."""
        self._rate = passed.records / _seconds(passed)
        self._may_cut &= not longest_stall_s(self._counted_in_last_pass())
        if passed.records == self._total:
            self._whole_pass_s = _seconds(passed)
        whole_s = self._total / self._rate if self._rate else self.window_s
        self.shortest_turn_s = min(whole_s, _SHOWS_STALLS_S) if self._may_cut else whole_s

    def _counted(self) -> Counted:
        """The ticks, and the exact counts at the edges of each pass."""
        totals = [0, *accumulate(each.records for each in self._passes)]
        edges = [
            point
            for each, before in zip(self._passes, totals, strict=False)
            for point in ((each.start_ns, before), (each.end_ns, before + each.records))
        ]
        times, counts = zip(*sorted([*edges, *(point[:2] for point in self._consumer.points)]), strict=True)
        return list(zip(times, accumulate(counts, max), strict=True))  # a stock tool's ticks can lag

    def _counted_in_last_pass(self) -> Counted:
        last, before = self._passes[-1], sum(each.records for each in self._passes[:-1])
        ticks = [
            point[:2] for point in self._consumer.points_since(last.start_ns) if point.at_ns < last.end_ns
        ]
        return [(last.start_ns, before), *ticks, (last.end_ns, before + last.records)]

    def _add_wire_bytes(self, measurement: Measurement) -> None:
        """The broker also sends what a consumer prefetches and drops, so wire bytes are those of the log."""
        context = self._context
        if (fetched := measurement.traffic.bytes()) is None:
            return
        with suppress(MetricsError):
            stored = read_stored_bytes([node.metrics_port for node in context.cluster.nodes], context.topics)
            measurement.figures["wire_bytes_per_msg"] = stored / self._total
            del measurement.unavailable["wire_bytes_per_msg"]
            if context.harness.library.hashed and stored >= self._filled.bytes:  # no codec has shrunk them
                checks.check_fetched(fetched, measurement.bytes)

    def _verify(self) -> None:
        """The digest comes after the window, so that its code cannot disturb what a JIT has compiled."""
        if self._context.harness.library.hashed:
            self._rest()
            passed = self._await_pass(self._begin_pass(_DIGEST_S, digest=True))
            self._filled.check_digests(passed)
            self._group.verified += ["counts", "digest"] if passed.records else ["counts"]

    def _begin_pass(self, budget_s: float, starts: Offsets | None = None, *, digest: bool = False) -> Pass:
        asked = Pass(starts=starts, ends=self._filled.ends, budget_ns=ns(budget_s), digest=digest)
        self._asked_ns = time.monotonic_ns()
        self._consumer.send(asked)
        return asked

    def _await_pass(self, asked: Pass) -> Passed:
        hashed = self._context.harness.library.hashed
        # A stock tool cannot be cut short.
        timeout_s = asked.budget_ns / SECOND + (_GRACE_S if hashed else 10 * _GRACE_S)
        passed = self._group.await_answer(self._consumer, Passed, timeout_s)
        if not self._asked_ns <= passed.start_ns < passed.end_ns <= time.monotonic_ns():
            raise InvalidError("the consumer timed a pass outside the time in which it was asked for")
        if hashed:
            checks.check_pass(passed, asked, self._filled.bytes, has_work=bool(self._workload.work.seconds))
        self._passes.append(passed)
        self._needs_rest = True
        return passed

    def _begin_rest(self, *, is_brief: bool) -> None:
        """A fetch left waiting at the end of the topic would hold up the next pass's first."""
        if self._needs_rest:
            fetch_s = float(self._group.settings_of(self._consumer).get("fetch.max.wait.ms", 500)) / 1000
            full_s = max(fetch_s, _FETCH_BACKOFF_S if self._workload.groups else 0) + 0.05
            self._rest_s = (_SHORTEST_PASS_S if is_brief else full_s) + self._workload.round_trip_s
            self._consumer.send(Rest(wait_ns=ns(self._rest_s)))
            self._needs_rest, self._is_resting = False, True

    def _rest(self, *, is_brief: bool = False) -> None:
        self._begin_rest(is_brief=is_brief)
        if self._is_resting:
            self._group.await_answer(self._consumer, Rested, self._rest_s + _GRACE_S)
            self._is_resting = False
            self._context.cluster.clear_link()  # of the answers to the fetches that it dropped


def _seconds(passed: Passed) -> float:
    return (passed.end_ns - passed.start_ns) / SECOND
