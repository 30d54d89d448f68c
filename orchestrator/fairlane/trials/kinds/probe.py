"""The highest rate that a client holds while the broker has time to spare: what `40% of capacity` refers to.

A rate that merely holds is no such measure. Batches grow under load, so a client keeps up far beyond the
rate at which the broker's CPUs are full and its latency is only queueing.
"""

import time

from fairlane.common.clock import SECOND, ns
from fairlane.kafka.metrics import produce_figures
from fairlane.model.trial import Step
from fairlane.trials.bounds import link_s
from fairlane.trials.context import TrialContext
from fairlane.trials.guard import run_guarded
from fairlane.trials.kinds.flow import Flow
from fairlane.trials.kinds.search import next_probe_rate
from fairlane.trials.kinds.steps import saturation
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.pace import kept_up
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.warmup import why_cold
from fairlane.trials.outcome import Outcome, Results
from fairlane.trials.workers.group import WorkerGroup

_SETTLE_S = 0.5
_STEP_S = 2.0
_CATCH_UP_S = 1.0
_MOST_LINKS = 8  # a codec can beat the bandwidth, but a step far beyond it would take minutes to drain


def run_probe(context: TrialContext) -> Outcome:
    """Tries the workload's rate, and then lower ones. Gives `max_rate`, unless none held."""
    return run_guarded(context, _search)


def _search(group: WorkerGroup) -> Results:
    group.shape_link()
    flow, steps, highest = Flow(group), group.steps, group.context.workload.rate
    assert highest
    if each_s := link_s(group.context.workload, 1):
        highest = min(highest, _MOST_LINKS / each_s)
    group.phase = "measuring the capacity"
    flow.warm_quickly()
    flow.pause()
    while rate := next_probe_rate(highest, steps):
        step, is_cold = _step(flow, group, rate)
        if step.passed or not (is_cold and group.context.warmup_limit.discard_window()):
            steps.append(step)
    held = [step.rate for step in steps if step.passed]
    return Results({"max_rate": max(held)} if held else {})


def _step(flow: Flow, group: WorkerGroup, rate: float) -> tuple[Step, bool]:
    """Also whether a JIT was busy."""
    traffic, usage = TrafficWatch(group.context, "produce"), group.new_usage()
    group.wait_until(flow.set_pace(rate) + ns(_SETTLE_S + group.linger_s))
    traffic.begin()
    start_ns = time.monotonic_ns()
    end_ns = start_ns + ns(_STEP_S)
    usage.add(flow.edge(start_ns), flow.edge(end_ns))
    traffic.end()

    def all_kept_up() -> bool:
        return all(kept_up(flow.counted(worker), (start_ns, end_ns), rate) for worker in group.workers)

    failure = saturation("broker", usage.threads(), usage.cpu_sets(), traffic.figures(produce_figures))
    if not failure and not group.wait(all_kept_up, _CATCH_UP_S + group.holdback_s):
        failure = "the client fell behind"
    flow.pause()
    achieved = Curve(flow.counted(flow.consumer or flow.producer)).rate(start_ns, end_ns) * SECOND
    return Step(rate=rate, achieved=achieved, failure=failure), why_cold(usage) is not None
