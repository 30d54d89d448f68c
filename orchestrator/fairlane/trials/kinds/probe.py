"""The highest rate that a client holds while the broker has time to spare: what `40% of capacity` refers to.

A rate that merely holds is no such measure. Batches grow under load, so a client keeps up far beyond the
rate at which the broker's CPUs are full and its latency is only queueing.
"""

import time
from collections.abc import Sequence

from fairlane.common.clock import ns
from fairlane.kafka.metrics import produce_figures
from fairlane.model.saturation import bottlenecks, first_of
from fairlane.model.trial import Step
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.kinds.flow import Flow
from fairlane.trials.kinds.search import next_probe_rate
from fairlane.trials.measure.measurement import Turn
from fairlane.trials.measure.pace import kept_up
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.warmup import why_cold
from fairlane.trials.outcome import Results

_SETTLE_S = 0.5
_STEP_S = 2.0
_CATCH_UP_S = 1.0
_MOST_LINKS = 8  # a codec can beat the bandwidth, but a step far beyond it would take minutes to drain


class Probe(Procedure):
    """Tries the workload's rate, and then lower ones. Gives `max_rate`, unless none held."""

    has_ceiling = False

    def start(self) -> None:
        self._flow = Flow(self._group)

    def warm(self, *, is_first: bool) -> None:
        self._flow.warm_quickly()
        self._flow.pause()

    def measure(self, seconds: float, left_s: float) -> Turn:
        steps, highest = self._group.steps, self._workload.producer_rate
        if each_s := self._workload.link_s(1):
            highest = min(highest, _MOST_LINKS / each_s)
        self._group.phase = "measuring the capacity"
        while rate := next_probe_rate(highest, steps):
            step, turn = self._step(rate)
            if step.passed or not (why_cold(turn.usage) and self._context.warmup_limit.discard_window()):
                steps.append(step)
        return turn

    def finish(self, turns: Sequence[Turn]) -> Results:
        held = [step.rate for step in self._group.steps if step.passed]
        return Results({"max_rate": max(held)} if held else {})

    def _step(self, rate: float) -> tuple[Step, Turn]:
        flow, group = self._flow, self._group
        traffic, usage = TrafficWatch(self._context, "produce"), group.new_usage()
        group.listen_until(flow.set_pace(rate) + ns(_SETTLE_S + group.linger_s))
        traffic.begin()
        start_ns = time.monotonic_ns()
        end_ns = start_ns + ns(_STEP_S)
        usage.add(flow.edge(start_ns), flow.edge(end_ns))
        traffic.end()

        def all_kept_up() -> bool:
            return all(kept_up(flow.counted(worker), (start_ns, end_ns), rate) for worker in group.workers)

        figures = traffic.figures(produce_figures)
        failure = first_of(bottlenecks("broker", usage.threads(), usage.cpu_sets(), figures))
        if not failure and not group.wait(all_kept_up, _CATCH_UP_S + group.holdback_s):
            failure = "the client fell behind"
        flow.pause()
        span = flow.span(start_ns, end_ns)
        step = Step(rate=rate, achieved=span.messages / span.seconds, failure=failure)
        return step, Turn([span], usage, traffic, is_last=True)
