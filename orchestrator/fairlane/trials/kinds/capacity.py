"""A capacity trial: the same warm workers at one rate after another, until one holds."""

import time

from fairlane.kafka.metrics import produce_figures
from fairlane.model.clock import SECOND, ns
from fairlane.model.trial import Step
from fairlane.protocol.messages import Histogram, Measure, Produce
from fairlane.trials.errors import EmptyWindowError
from fairlane.trials.kinds.flow import NOTICE_S, Flow, Window
from fairlane.trials.kinds.search import Order, highest_held, lowest_failed, next_order, why_not_converged
from fairlane.trials.kinds.steps import Evidence, judge
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.figures import latencies_of
from fairlane.trials.measure.measurement import Measurement, TrafficWatch
from fairlane.trials.measure.usage import Usage
from fairlane.trials.measure.warmup import why_cold
from fairlane.trials.workers.group import WorkerGroup

_PILOT_S = 2.0
_SETTLE_S = 1.0  # from a change of rate to the step's start
_RAMP_S = 0.3  # of that, the part whose latencies never count
_LEAST_MESSAGES = 100  # in a step
_HOPELESS_BACKLOG_S = 2.0
_PACED_WARMUP_S = 15.0


class CapacityTrial:
    def __init__(self, group: WorkerGroup) -> None:
        self._group = group
        self._context = group.context
        self._workload = group.context.workload
        self._flow = Flow(group)
        assert self._flow.consumer is not None
        self._producer, self._consumer = self._flow.producer, self._flow.consumer

    def run(self) -> Measurement:
        flow, steps = self._flow, self._group.steps
        unpaced_rate = self._warm_up()
        warmup_s = flow.clock(time.monotonic_ns())
        cold_at: dict[float, str | None] = {}
        while order := next_order(unpaced_rate, _LEAST_MESSAGES / self._workload.duration_s, steps):
            step, window, histograms = self._step(order)
            # A rate that held against a busy JIT holds all the more without it.
            cold = None if step.passed else why_cold(window.usage)
            if cold and self._context.warmup_limit.discard_window():
                continue
            steps.append(step)
            cold_at[step.rate] = cold
        flow.finish()

        seconds = (window.edges_ns[1] - window.edges_ns[0]) / SECOND
        messages = step.achieved * seconds if step.passed else None
        measurement = flow.measurement(flow.counted(self._consumer), window, histograms, messages)
        if not measurement.messages:
            raise EmptyWindowError("no message got through in the last step")
        measurement.kept_up = step.passed
        measurement.flags.pop("cold", None)
        if cold := cold_at.get(lowest_failed(steps)):
            measurement.flags["cold"] = cold
        window.traffic.add_figures(measurement, produce_figures)
        measurement.phases_s |= {"warmup": warmup_s, "search": measurement.start_s - warmup_s}
        measurement.figures["search_steps"] = len(steps)
        if doubt := why_not_converged(steps):
            measurement.flags["not-converged"] = doubt
        if held := highest_held(steps):
            measurement.figures["max_rate"] = held
        else:
            measurement.unavailable["max_rate"] = "no rate held"
        return measurement

    def _warm_up(self) -> float:
        """Gives the unpaced rate."""
        flow = self._flow
        flow.warm_at(None)
        start_ns = time.monotonic_ns()
        end_ns = start_ns + ns(min(_PILOT_S, self._workload.duration_s))
        self._group.wait_until(end_ns)
        flow.pause()
        rate = Curve(flow.counted(self._producer)).rate(start_ns, end_ns) * SECOND
        if rate and self._workload.warmup.is_auto and self._context.has_jit:
            # Pacing is other code, which a JIT must not meet first in a step.
            flow.warm_at(rate / 4, _PACED_WARMUP_S)
            flow.pause()
        return rate

    def _step(self, order: Order) -> tuple[Step, Window, dict[str, Histogram]]:
        flow, group, workload = self._flow, self._group, self._workload
        traffic, usage = (
            TrafficWatch(self._context, "produce"),
            Usage(group.histories, self._context.run_context.cpus),
        )
        go_ns = time.monotonic_ns() + ns(NOTICE_S)
        start_ns = go_ns + ns(_SETTLE_S)
        end_ns = start_ns + ns(workload.hold_s if order.is_hold else workload.duration_s)
        for worker in group.workers:
            worker.gather_from(go_ns + ns(_RAMP_S))
            if order.is_hold:
                worker.send(Measure(start_ns=start_ns, end_ns=end_ns))
        received_before = self._consumer.messages
        self._producer.send(Produce(at_ns=go_ns, rate=order.rate))
        group.wait_until(go_ns)
        traffic.read()
        before = flow.edge(start_ns)

        def is_hopeless() -> bool:
            received_s = (self._consumer.messages - received_before) / workload.fan_out / order.rate
            patience_s = (
                _HOPELESS_BACKLOG_S + group.linger_s + 2 * max(workload.limit.values(), default=0) / 1000
            )
            return (self._consumer.counts.at_ns - go_ns) / SECOND - received_s > patience_s

        was_cut = group.wait(is_hopeless, (end_ns - time.monotonic_ns()) / SECOND)
        end_ns = time.monotonic_ns()
        usage.add(before, flow.edge(end_ns))
        halted_ns = flow.halt()
        traffic.read()
        self._drain(halted_ns, is_tallied=order.is_hold)

        histograms = self._producer.gathered() | self._consumer.gathered()
        if flow.unacknowledged:
            histograms.pop("ack", None)
        evidence = Evidence(
            order.rate,
            order.is_hold,
            *self._lags(order.rate, go_ns, start_ns, end_ns),
            granularity=workload.instances + 1 + order.rate * group.linger_s,
            latencies=latencies_of(histograms),
            threads=usage.threads(),
            cpu_sets=usage.cpu_sets(),
            traffic=traffic.figures(produce_figures),
            was_cut=was_cut,
        )
        return judge(evidence, workload.limit), Window((start_ns, end_ns), usage, traffic), histograms

    def _drain(self, halted_ns: int, *, is_tallied: bool) -> None:
        flow = self._flow
        ends = flow.drain_producer(halted_ns)
        if is_tallied:
            flow.require_arrivals(ends)
        elif flow.await_arrivals(ends):  # retention took the backlog
            flow.move_consumer(ends)
        drained_ns = time.monotonic_ns()
        self._group.wait(
            lambda: all(worker.histograms_at_ns > drained_ns for worker in self._group.workers), 2
        )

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
