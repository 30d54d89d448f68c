"""The bytes that a workload moves on an existing cluster, as its caps count them."""

from dataclasses import dataclass
from math import ceil

from fairlane.common.sizes import MIB
from fairlane.model.kinds import kind_of
from fairlane.model.study import External
from fairlane.model.workload import Workload
from fairlane.study import limits
from fairlane.study.expand.workloads import RECORD_EXTRA

USUAL_REPLICAS = 3  # for a cluster's own default, which is known only once a topic is made
# A paced producer goes on beyond its window, until the window's last records are through.
_OVERRUN_S = 10


@dataclass(frozen=True)
class CappedTraffic:
    workload: Workload
    external: External
    mean_size: float  # of a value and its headers
    replicas: int

    @property
    def per_s(self) -> float:
        """Between the clients and the cluster."""
        return self.workload.producer_rate * self._record * (1 + self._reads)

    def of_records(self, count: float) -> float:
        """Each lands on every replica's disk, and is read by whoever follows the topic."""
        return count * self._record * (self.replicas + self._reads)

    @property
    def prefill(self) -> float:
        is_filled = kind_of(self.workload).is_prefilled
        return self.of_records(self.workload.prefill.size / self.mean_size) if is_filled else 0

    @property
    def trial(self) -> float:
        """The most, if it is paced. Any other is taken at the capped rate, so a mistyped time shows."""
        workload, warmup = self.workload, self.workload.warmup
        count = (warmup.messages or 0) + (workload.messages or 0)
        seconds = (warmup.seconds or 0) + kind_of(workload).load_s(nodes=1)
        if kind_of(workload).is_prefilled:
            return count * self._record + seconds * self.external.max_bytes_per_s
        if not self.workload.producer_rate:
            return self.of_records(count + seconds * self._capped_rate)
        if warmup.is_auto:
            seconds += limits.LONGEST_AUTO_WARMUP_S + workload.duration_s
        # A backlog is also read while it is written.
        count += ceil(workload.backlog * (1 + self._reads / (self.replicas + self._reads)))
        return self.of_records(count + (seconds + _OVERRUN_S) * self.workload.producer_rate)

    @property
    def preflight(self) -> float:
        """Of one client."""
        if kind_of(self.workload).is_prefilled:
            return self.of_records(MIB / self.mean_size)
        return self.of_records(_OVERRUN_S * self.workload.producer_rate or self._capped_rate)

    @property
    def _capped_rate(self) -> float:
        return self.external.max_bytes_per_s / (self._record * (1 + self._reads))

    @property
    def _record(self) -> float:
        """A pipeline moves each twice, and an aborted one is sent again."""
        aborted = self.workload.transaction.abort if self.workload.transaction else 0
        return (self.mean_size + RECORD_EXTRA) * (1 + kind_of(self.workload).has_output + aborted)

    @property
    def _reads(self) -> int:
        return self.workload.fan_out if kind_of(self.workload).is_followed else 0
