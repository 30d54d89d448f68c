"""How much of a trial the application's own way of working accounts for."""

from dataclasses import dataclass
from typing import Self

from fairlane.analysis.bottlenecks.waiting import linger_ms
from fairlane.clients.java_terms import as_number
from fairlane.model.kinds import kind_of
from fairlane.model.trial import PERCENTILES, Trial

FULL_BATCH = 0.75  # of batch.size, on average
_TIMER_SLACK = 0.1


@dataclass(frozen=True)
class Cycle:
    """Under `outstanding`, the time from one record's send to that of the record that takes its place."""

    ms: float  # by Little's law
    linger_ms: float  # of that time; 0 if batches did not wait it out
    round_trip_ms: float

    @classmethod
    def of(cls, trial: Trial) -> Self | None:
        most, figures = trial.entry.outstanding_in(trial.workload), trial.figures
        if not most or kind_of(trial.workload).measures_consumer or not figures.get("msgs_per_s"):
            return None
        records = most * trial.workload.instances
        whole_ms, round_trip_ms = 1000 * records / figures["msgs_per_s"], figures.get("rtt_ms", 0)
        # A short window can hold a part of a cycle more than it had time for.
        slack = _TIMER_SLACK + (records / figures["messages"] if figures.get("messages") else 0)
        fits = linger_ms(trial) + round_trip_ms <= (1 + slack) * whole_ms
        return cls(whole_ms, linger_ms(trial) if fits and not _fills_batches(trial) else 0, round_trip_ms)

    @property
    def waiting_share(self) -> float:
        """Which is also the rate as a share of the most that linger and round trips allow."""
        return (self.linger_ms + self.round_trip_ms) / self.ms


def _fills_batches(trial: Trial) -> bool:
    """A full batch does not linger. Where the cluster does not show its batches, they may have been full."""
    size = as_number(trial.workers[0].common.get("batch.size", "")) if trial.workers else None
    records = trial.figures.get("records_per_batch", trial.entry.outstanding_in(trial.workload))
    each = trial.figures.get("wire_bytes_per_msg", trial.workload.payload.mean_size)
    return size is not None and records * each >= FULL_BATCH * size


def work_share(trial: Trial) -> float:
    """Of the consumers' time. CPU work can take no more than their CPUs have."""
    workload, cpus = trial.workload, trial.cpu_sets.get("client")
    at_once = kind_of(workload).readers * workload.fan_out
    if workload.work.cpu_ns and cpus:
        at_once = min(at_once, cpus.cpus)
    return trial.figures.get("msgs_per_s", 0) * workload.fan_out * workload.work.seconds / at_once


def outstanding_share(trial: Trial) -> float:
    """Of the unacknowledged records that the application allows, by Little's law."""
    most = trial.entry.outstanding_in(trial.workload)
    if most == 1:  # so slow that a window may hold no timed record
        return 1.0
    if not most or "ack" not in trial.percentiles_ms:
        return 0.0
    median_s = trial.percentiles_ms["ack"][PERCENTILES.index(50)] / 1000
    return trial.figures.get("msgs_per_s", 0) * median_s / trial.workload.instances / most
