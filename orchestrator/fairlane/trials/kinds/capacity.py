"""A capacity trial: the same warm workers at one rate after another, until one holds."""

import time
from collections.abc import Sequence

from fairlane.common.clock import SECOND, ns
from fairlane.common.text import format_figure
from fairlane.kafka.metrics import produce_figures
from fairlane.model.kinds import kind_of
from fairlane.model.trial import Step
from fairlane.protocol.messages import Histogram, Measure, Produce
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.kinds.flow import NOTICE_S, Flow
from fairlane.trials.kinds.search import Order, highest_held, lowest_failed, next_order, why_not_converged
from fairlane.trials.kinds.steps import MissedBecause, StepReadings, judge
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.figures import latencies_of
from fairlane.trials.measure.measurement import Measurement, Turn
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.warmup import why_cold

_PILOT_S = 2.0
_SETTLE_S = 1.0  # from a change of rate to the step's start
_RAMP_S = 0.3  # of that, the part whose latencies never count
_LEAST_MESSAGES = 100  # in a step
_HOPELESS_BACKLOG_S = 2.0
_PACED_WARMUP_S = 15.0


class CapacitySearch(Procedure):
    """The whole search is one turn, whose window is the last step."""

    def start(self) -> None:
        self._flow = Flow(self._group)
        assert self._flow.consumer is not None
        assert self._flow.follower is not None
        self._follower = self._flow.follower
        self._producer, self._consumer = self._flow.producer, self._flow.consumer
        self._cold_at: dict[float, str | None] = {}

    def warm(self, *, is_first: bool) -> None:
        flow = self._flow
        flow.warm_quickly()
        start_ns = time.monotonic_ns()
        end_ns = start_ns + ns(min(_PILOT_S, self._workload.duration_s))
        self._group.listen_until(end_ns)
        flow.pause()
        self._unpaced_rate = Curve(flow.counted(self._producer)).rate(start_ns, end_ns) * SECOND
        if work_s := self._workload.work.seconds:  # or halving would use up the steps before it got there
            self._unpaced_rate = min(self._unpaced_rate, 2 * self._context.kind.readers / work_s)
        if self._unpaced_rate and self._workload.warmup.is_auto and self._context.has_jit:
            # Pacing is other code, which a JIT must not meet first in a step.
            flow.warm_at(self._unpaced_rate / 4, _PACED_WARMUP_S)
            flow.pause()

    def measure(self, seconds: float, left_s: float) -> Turn:
        steps = self._group.steps
        while order := next_order(self._unpaced_rate, _LEAST_MESSAGES / self._workload.duration_s, steps):
            step, turn, self._histograms = self._step(order)
            # A rate that held against a busy JIT holds all the more without it.
            cold = None if step.passed else why_cold(turn.usage)
            if not (cold and self._context.warmup_limit.discard_window()):
                steps.append(step)
                self._cold_at[step.rate] = cold
        self._flow.warm_until_ns = turn.spans[0].start_ns  # its series shows the earlier steps too
        return turn

    def finish(self, turns: Sequence[Turn]) -> Measurement:
        steps = self._group.steps
        self._flow.finish()
        measurement = self._flow.measurement(turns, self._histograms)
        if steps[-1].passed:
            measurement.recount(steps[-1].achieved * measurement.window_s, self._context.pool.mean_size)
            measurement.kept_up = True
        measurement.flags.pop("cold", None)
        if cold := self._cold_at.get(lowest_failed(steps)):
            measurement.flags["cold"] = cold
        measurement.figures["search_steps"] = len(steps)
        if doubt := why_not_converged(steps):
            measurement.flags["not-converged"] = doubt
        if held := highest_held(steps):
            measurement.figures["max_rate"] = held
        else:
            measurement.unavailable["max_rate"] = "no rate held"
        return measurement

    def _step(self, order: Order) -> tuple[Step, Turn, dict[str, Histogram]]:
        flow, group, workload = self._flow, self._group, self._workload
        group.phase = f"at step {len(group.steps) + 1} of its search, {format_figure(order.rate)} msg/s"
        traffic, usage = TrafficWatch(self._context, "produce"), group.new_usage()
        go_ns = time.monotonic_ns() + ns(NOTICE_S)
        start_ns = go_ns + ns(_SETTLE_S)
        end_ns = start_ns + ns(workload.hold_s if order.is_hold else workload.duration_s)
        for worker in group.workers:
            worker.gather_from(go_ns + ns(_RAMP_S))
            if order.is_hold:
                worker.send(Measure(start_ns=start_ns, end_ns=end_ns))
        received_before = self._consumer.messages
        self._producer.send(Produce(at_ns=go_ns, rate=order.rate))
        group.listen_until(go_ns)
        traffic.begin()
        before = flow.edge(start_ns)

        def is_hopeless() -> bool:
            received_s = (self._consumer.messages - received_before) / workload.fan_out / order.rate
            patience_s = (
                _HOPELESS_BACKLOG_S
                + group.linger_s
                + 2 * max(kind_of(workload).search_limit.values(), default=0) / 1000
            )
            return (self._consumer.counts.at_ns - go_ns) / SECOND - received_s > patience_s

        was_cut = group.wait(is_hopeless, (end_ns - time.monotonic_ns()) / SECOND)
        end_ns = time.monotonic_ns()
        usage.add(before, flow.edge(end_ns))
        halted_ns = flow.set_pace(0)
        traffic.end()
        missed_because = self._drain(halted_ns, is_tallied=order.is_hold)

        histograms = self._producer.gathered() | self._consumer.gathered()
        if flow.unacknowledged:
            histograms.pop("ack", None)
        evidence = StepReadings(
            order.rate,
            order.is_hold,
            *self._lags(order.rate, go_ns, start_ns, end_ns),
            granularity=workload.instances + 1 + order.rate * group.linger_s,
            latencies=latencies_of(histograms),
            threads=usage.threads(),
            cpu_sets=usage.cpu_sets(),
            traffic=traffic.figures(produce_figures),
            was_cut=was_cut,
            missed_because=missed_because,
        )
        turn = Turn([flow.span(start_ns, end_ns)], usage, traffic, is_last=True)
        return judge(evidence, kind_of(workload).search_limit), turn, histograms

    def _drain(self, halted_ns: int, *, is_tallied: bool) -> MissedBecause | None:
        """Gives why the consumer did not get all of the step's records, if it did not."""
        flow, follower = self._flow, self._follower
        ends = flow.drain_producer(halted_ns)
        has_arrived = (
            flow.require_arrivals(ends) if is_tallied else follower.await_arrivals(ends) == "cleared"
        )
        missed_because: MissedBecause | None = None
        if not has_arrived:
            missed_because = (
                "eviction" if follower.was_evicted else "retention" if follower.was_outrun else "backlog"
            )
            follower.move_to(ends)
        drained_ns = time.monotonic_ns()
        self._group.wait(
            lambda: all(worker.histograms_at_ns > drained_ns for worker in self._group.workers), 2
        )
        return missed_because

    def _lags(
        self, rate: float, go_ns: int, start_ns: int, end_ns: int
    ) -> tuple[list[tuple[float, float]], list[tuple[float, float]]]:
        """The producer's and the consumer's, each at its own ticks."""
        acknowledged, received = self._flow.counted(self._producer), self._flow.counted(self._consumer)
        of_producer, of_consumer = Curve(acknowledged), Curve(received)
        times = [
            [at_ns for at_ns, _ in ticks if start_ns <= at_ns <= end_ns] for ticks in (acknowledged, received)
        ]
        return (
            [
                (at_ns / SECOND, rate * (at_ns - go_ns) / SECOND - of_producer.between(go_ns, at_ns))
                for at_ns in times[0]
            ],
            [
                (at_ns / SECOND, of_producer.between(go_ns, at_ns) - of_consumer.between(go_ns, at_ns))
                for at_ns in times[1]
            ],
        )
