"""One client's trial: its kind, the turns that count, and the figures that they give."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from fairlane.common.clock import seconds_since
from fairlane.model import kinds
from fairlane.model.metrics import OF_FRESH_PROCESS, RESIDENT
from fairlane.results.writing import write_whole
from fairlane.trials.context import TrialContext
from fairlane.trials.faults.backlog import BacklogTrial
from fairlane.trials.faults.trial import FaultTrial
from fairlane.trials.guard import Guard
from fairlane.trials.kinds.base import Procedure
from fairlane.trials.kinds.burst import Burst
from fairlane.trials.kinds.capacity import CapacitySearch
from fairlane.trials.kinds.drain import CatchUp
from fairlane.trials.kinds.passes import Passes
from fairlane.trials.kinds.stream import Stream
from fairlane.trials.measure.figures import distributions_of, figures_of, series_of
from fairlane.trials.measure.flags import Disturbance, disturbance_of, flags_of
from fairlane.trials.measure.measurement import Measurement, Turn
from fairlane.trials.measure.pods import pod_figures, pods_of
from fairlane.trials.measure.traffic import NOT_OUR_CLUSTER
from fairlane.trials.measure.usage import Usage
from fairlane.trials.measure.warmup import why_cold
from fairlane.trials.outcome import DisturbedError, EmptyWindowError, Outcome, Results
from fairlane.trials.pipelines.backlogs import Backlogs
from fairlane.trials.pipelines.paced import PacedPipeline, PipelineUnderFaults
from fairlane.trials.scheduler import Scheduler
from fairlane.trials.verify.invariants import check_invariants
from fairlane.trials.workers.profiling import keep_stacks

_NEGLIGIBLE_S = 0.01
_MEMORY_MARGIN = 1.5

PROCEDURES: dict[type[kinds.Kind], type[Procedure]] = {
    kinds.Produce: Stream,
    kinds.Burst: Burst,
    kinds.Consume: Passes,
    kinds.Latency: Stream,
    kinds.Faults: FaultTrial,
    kinds.Capacity: CapacitySearch,
    kinds.Drain: CatchUp,
    kinds.DrainUnderFaults: BacklogTrial,
    kinds.Pipeline: Backlogs,
    kinds.PacedPipeline: PacedPipeline,
    kinds.PipelineUnderFaults: PipelineUnderFaults,
}


class ClientTrial:
    def __init__(
        self,
        context: TrialContext,
        procedure: type[Procedure] | None = None,
        ceiling: float | None = None,
        on_work: Callable[[], None] = lambda: None,
    ) -> None:
        self.guard = Guard(context)
        self.noise: Disturbance | None = None
        self.elapsed_s = 0.0  # without the time in which it waited
        self.phases_s: defaultdict[str, float] = defaultdict(float)
        self._context = context
        self._group = self.guard.group
        self._procedure = (procedure or PROCEDURES[type(context.kind)])(self._group)
        self._ceiling = ceiling
        self._on_work = on_work
        self._turns: list[Turn] = []
        self._of_link: dict[str, float] = {}
        self._flags: dict[str, str] = {}
        self._waiting_since_ns = time.monotonic_ns()

    def run_alone(self) -> Outcome:
        try:
            Scheduler([self]).run()
        finally:
            self.guard.close()
        assert self.guard.outcome
        return self.guard.outcome

    @property
    def is_over(self) -> bool:
        return self.guard.outcome is not None

    @property
    def voids_block(self) -> bool:
        return self.guard.outcome is not None and self.guard.outcome.voids_attempt

    @property
    def measured_s(self) -> float:
        return sum(turn.seconds for turn in self._turns)

    @property
    def left_s(self) -> float:
        left_s = self._procedure.window_s - self.measured_s
        return 0.0 if self._turns and (self._turns[-1].is_last or left_s < _NEGLIGIBLE_S) else left_s

    @property
    def shortest_turn_s(self) -> float:
        return self._procedure.shortest_turn_s

    def work(self, step: Callable[[], None], while_listening: Callable[[], None]) -> None:
        began_ns = time.monotonic_ns()
        self._context.warmup_limit.leave_out(began_ns - self._waiting_since_ns)
        self._on_work()
        with self.guard.catching_faults():
            self._context.cluster.clear_link()
            self._group.resume_listening(while_listening)
            step()
        self.elapsed_s += seconds_since(began_ns)
        self._waiting_since_ns = time.monotonic_ns()

    def start(self) -> None:
        self._of_link = self._group.shape_link()
        self._procedure.start()

    def warm(self) -> None:
        is_first, self._group.phase = "warmup" not in self.phases_s, "warming up"
        with self._timed("warmup"):
            self._procedure.warm(is_first=is_first)

    def measure(self, seconds: float) -> None:
        began_ns, self._group.phase = time.monotonic_ns(), "measuring"
        self._latest = self._procedure.measure(seconds, self.left_s)
        self._latest_took_s = seconds_since(began_ns)

    def pause(self) -> bool:
        self._group.phase = "draining"
        with self._timed("drain"):
            return self._procedure.pause()

    def discard_if_cold(self) -> bool:
        """With the turns before it, since the whole must pass the same test as an unbroken window."""
        usage = Usage.total([turn.usage for turn in (*self._turns, self._latest)])
        is_cold = self._procedure.can_discard and bool(why_cold(usage))
        return is_cold and self._context.warmup_limit.discard_window() and self.discard()

    def discard(self) -> bool:
        with self._timed("drain"):
            if not (self._procedure.can_discard and self._procedure.discard_turn()):
                return False
        self.phases_s["warmup"] += self._latest_took_s
        return True

    def keep(self, waiting_cores: float) -> None:
        self._turns.append(replace(self._latest, waiting_cores=waiting_cores))
        self.phases_s["window"] += self._latest.seconds
        self.phases_s["search" if self._group.steps else "drain"] += (
            self._latest_took_s - self._latest.seconds
        )

    def finish(self) -> None:
        found = self._measurement()
        results = self._results(found) if isinstance(found, Measurement) else found
        self.guard.end(Outcome(results=replace(results, figures=self._of_link | results.figures)))

    def note_busy_when_idle(self, cores: float) -> None:
        self._flags["busy-when-idle"] = f"it used {cores:.0%} of a core with nothing to do"

    def cpu_ns(self) -> int | None:
        samples = self._group.worker_samples()
        return None if samples is None else sum(sample.cpu_ns for sample in samples) // len(samples)

    def leaves_enough_memory(self) -> bool:
        needed = _MEMORY_MARGIN * sum(sample.rss_bytes for sample in self._group.worker_samples() or ())
        return self._context.run_context.idle_workers.has_room(
            needed + self._context.cluster.unfilled_memory()
        )

    def freeze(self, frozen: bool) -> None:
        self._group.freeze(frozen)

    def buffer_output(self) -> None:
        for worker in self._group.workers:
            worker.buffer_output()

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        began_ns = time.monotonic_ns()
        yield
        self.phases_s[phase] += seconds_since(began_ns)

    def _measurement(self) -> Measurement | Results:
        self._group.phase = "draining"
        with self._timed("drain"):
            measurement = self._procedure.finish(self._turns)
        if (
            isinstance(measurement, Measurement)
            and not measurement.messages
            and "rate-not-reached" not in measurement.flags
        ):
            raise EmptyWindowError("no message got through in the window")
        return measurement

    def _results(self, measurement: Measurement) -> Results:
        context, group, usage = self._context, self._group, measurement.usage
        # A paced record's wait is measured truly through a pause. A rate is just wrong.
        was_stopped = any(worker.was_stopped for worker in usage.workers)
        if was_stopped and not context.kind.is_paced and not context.run_context.profilers:  # py-spy stops it
            raise DisturbedError("the worker was stopped by a signal during the window")
        group.verified.append("pinning")
        figures = {"warmup_s": self.phases_s["warmup"]} | figures_of(measurement, group)
        figures |= pod_figures(pods := pods_of(group, usage))
        check_invariants(measurement, figures, context.workload, sum(self.phases_s.values()))
        if self._ceiling and figures["msgs_per_s"] <= self._ceiling:
            figures["ceiling_share"] = figures["msgs_per_s"] / self._ceiling
        elif self._ceiling:
            measurement.unavailable["ceiling_share"] = (
                "the trial beat the ceiling, which was measured too low"
            )
        for name in self._spoilt_by_reuse():
            if figures.pop(name, None) is not None:
                measurement.unavailable[name] = "its process had served another trial; set `reuse: false`"
        if not context.cluster.nodes:
            measurement.unavailable["broker_cores"] = NOT_OUR_CLUSTER
        write_whole(context.run_context.folder.series(context.stem), series_of(measurement, group))
        if context.run_context.profilers:
            spans = [span for turn in measurement.turns for span in turn.spans]
            keep_stacks(context, group.workers, range(spans[0].start_ns, spans[-1].end_ns))
        self.noise = disturbance_of(measurement) if len(self._turns) > 1 else None
        return Results(
            figures=figures,
            unavailable=measurement.unavailable,
            flags=flags_of(measurement, figures, group) | self._flags,
            percentiles_ms=distributions_of(measurement.histograms),
            threads=usage.threads(),
            cpu_sets=usage.cpu_sets(),
            pods=pods,
        )

    def _spoilt_by_reuse(self) -> tuple[str, ...]:
        """A JVM's resident memory is its fixed heap, whatever it ran before."""
        used = [worker for worker, scenarios in self._group.ran_before.items() if scenarios]
        is_on_jvm = all(self._context.harness_of(worker.role).library.is_on_jvm for worker in used)
        return (*OF_FRESH_PROCESS, *(() if is_on_jvm else RESIDENT)) if used else ()


class Preflight(ClientTrial):
    """Gives no figures. Its window is too short to be sure of holding a message."""

    def finish(self) -> None:
        with suppress(EmptyWindowError):
            self._measurement()
        self.guard.end(Outcome())
