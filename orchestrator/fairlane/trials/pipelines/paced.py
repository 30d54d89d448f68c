"""A pipeline between a paced producer and a reader of its output, with or without faults."""

from dataclasses import replace

from fairlane.common.text import format_figure
from fairlane.model.metrics import AUDIT_COUNTS, LATENCIES
from fairlane.protocol.messages import Follow, Histogram
from fairlane.trials.faults.arrivals import Arrivals
from fairlane.trials.faults.audit import Audit
from fairlane.trials.faults.evidence import AuditInputs
from fairlane.trials.faults.trial import FaultTrial
from fairlane.trials.measure.figures import distributions_of, latencies_of, transaction_figures
from fairlane.trials.measure.usage import Usage
from fairlane.trials.measure.warmup import why_cold
from fairlane.trials.outcome import Results
from fairlane.trials.pipelines.evidence import PipelineInputs, check_clean
from fairlane.trials.pipelines.figures import commits_of, cost_figures
from fairlane.trials.workers.worker import Worker


class PipelineUnderFaults(FaultTrial):
    _inputs = PipelineInputs

    def start(self) -> None:
        super().start()
        self._members, self._consumers = self._consumers, [self._group.start_reader()]

    def _connect_consumers(self) -> None:
        super()._connect_consumers()
        ends = self._context.cluster.admin.end_offsets(self._context.last_topics, self._workload.partitions)
        self._consumers[0].send(Follow(offsets=ends))

    def _unmeasured(self) -> list[Worker]:
        return [self._producer, *self._consumers]

    def _histograms(self) -> dict[str, Histogram]:
        """The producer's are not the pipeline's."""
        return {"e2e": super()._histograms().get("e2e", [])}


class PacedPipeline(PipelineUnderFaults):
    calm_s = 0

    def _await_recovery(self) -> None:
        """There is nothing to recover from."""

    def _timings(self, audit: Audit, arrivals: Arrivals, start_s: float) -> Results:
        window_s, histograms = self._workload.duration_s, self._histograms() | commits_of(self._members)
        flags, messages = {}, arrivals.arrived_of(start_s, start_s + window_s)
        if self._flags_of_start(arrivals, start_s + window_s):
            messages = int(((audit.arrived_s >= start_s) & (audit.arrived_s < start_s + window_s)).sum())
            reached = f"{format_figure(messages / window_s)} of {format_figure(self._rate)}"
            flags["rate-not-reached"] = f"the pipeline reached {reached} messages a second"
        if cold := why_cold(self._measured):
            flags["cold"] = cold
        figures = {
            "warmup_s": start_s,
            "window_s": window_s,
            "messages": messages,
            "msgs_per_s": messages / window_s,
            **latencies_of(histograms),
            **transaction_figures(histograms, window_s),
            **cost_figures(self._measured, messages / window_s),
        }
        return Results(figures, {}, flags, distributions_of(histograms), self._measured.threads())

    def _results(self, evidence: AuditInputs, usage: Usage, load_s: float, *, is_behind: bool) -> Results:
        results = super()._results(evidence, usage, load_s, is_behind=is_behind)
        check_clean(results.figures)
        unread = results.figures["unread_records"]
        untimed = [name for name in results.figures if unread and name in LATENCIES]
        dropped = {*AUDIT_COUNTS, "unread_records", *untimed}
        return replace(
            results,
            figures={name: value for name, value in results.figures.items() if name not in dropped},
            unavailable=dict.fromkeys(
                untimed, "it was too far behind to wait for, so any figure would be too low"
            ),
            percentiles_ms={} if unread else results.percentiles_ms,
        )
