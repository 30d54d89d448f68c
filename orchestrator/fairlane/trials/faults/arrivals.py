"""When each record first arrived, against when it was due: stalls and recovery. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from fairlane.model.workload import CALM_S

_IN_FLIGHT_S = 1.0  # a fault can also hit a record that was due this long before it
_USUAL_FROM_S = 2.0  # the stretch before the first fault that shows the usual latency
_LEAST_DELAY_S = 0.3  # beyond the usual latency; arrivals are known only to a tick
_BIN_S = 0.25
_MOST_BINS = 600
_AT_ONCE = 500_000


@dataclass(frozen=True)
class Arrivals:
    """Times are seconds from the first record's due time. Record n was due at n / rate."""

    arrived_s: NDArray[np.float32]  # infinite for a record that never arrived
    rate: float

    def arrived_of(self, start_s: float, end_s: float) -> int:
        return int(np.isfinite(self.arrived_s[self._place(start_s) : self._place(end_s)]).sum())

    def stall_s(self, start_s: float) -> float:
        """The longest time in which the oldest record that was still to arrive stayed the same."""
        longest_s, reached_s, waiting = 0.0, 0.0, self._place(start_s)
        for first in range(waiting, len(self.arrived_s), _AT_ONCE):
            places = first + np.flatnonzero(np.isfinite(self.arrived_s[first : first + _AT_ONCE]))
            if len(places):
                reached = np.maximum.accumulate(np.append(reached_s, self.arrived_s[places]))
                due = np.append(waiting, places[:-1] + 1) / self.rate
                longest_s = max(longest_s, float((reached[1:] - np.maximum(reached[:-1], due)).max()))
                reached_s, waiting = float(reached[-1]), int(places[-1]) + 1
        return max(longest_s, (len(self.arrived_s) - waiting) / self.rate)

    def recovery_s(self, faults_s: Sequence[float]) -> float | None:
        """The longest after any of the faults. None if records were still late when the load ended."""
        normal_s, times = self._normal_s(faults_s[0]), [0.0]
        end_s = len(self.arrived_s) / self.rate
        for at_s, next_s in zip(faults_s, [*faults_s[1:], inf], strict=True):
            last_due_s, recovered_s = self._disturbance(at_s, min(next_s, end_s), normal_s)
            if last_due_s > end_s - _IN_FLIGHT_S:
                return None
            times.append(recovered_s - at_s)
        return max(times)

    def caught_up_s(self, backlog_s: NDArray[np.float32], usual_s: float) -> float | None:
        """When the backlog had arrived, and so had a later record in its usual time, with all before it."""
        places = np.flatnonzero(np.isfinite(self.arrived_s))
        cleared_s = np.max(backlog_s, where=np.isfinite(backlog_s), initial=0)
        reached_s = np.maximum(np.maximum.accumulate(self.arrived_s[places]), cleared_s)
        on_time = np.flatnonzero(reached_s - places / self.rate <= usual_s + _LEAST_DELAY_S)
        return float(reached_s[on_time[0]]) if len(on_time) else None

    def over_time(self) -> tuple[list[tuple[float, float]], list[tuple[float, float]]]:
        """First deliveries a second, and the records that never arrived, by their due times."""
        arrived, end_s = self.arrived_s, len(self.arrived_s) / self.rate
        bins = min(_MOST_BINS, max(1, round(end_s / (2 * _BIN_S))))
        counts, edges = np.histogram(arrived, bins, (0, end_s))
        missing = np.histogram(np.flatnonzero(np.isinf(arrived)) / self.rate, bins, (0, end_s))[0]
        times = np.round(edges[1:].astype(float), 3).tolist()
        rates = np.round(counts * bins / end_s, 1).tolist()
        absent = [(at_s, count) for at_s, count in zip(times, missing.tolist(), strict=True) if count]
        return list(zip(times, rates, strict=True)), absent

    def _place(self, due_s: float) -> int:
        return min(len(self.arrived_s), max(0, round(due_s * self.rate)))

    def _latencies(self, start_s: float, end_s: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """With their due times."""
        first, last = self._place(start_s), self._place(end_s)
        due = np.arange(first, last) / self.rate
        return self.arrived_s[first:last] - due, due

    def _normal_s(self, first_fault_s: float) -> float:
        """By the records that arrived before the fault, since one that was on its way can be hit by it."""
        arrived = self.arrived_s[: self._place(first_fault_s)]
        places = np.flatnonzero((arrived < first_fault_s) & (arrived >= first_fault_s - _USUAL_FROM_S))
        usual_s = float(np.quantile(arrived[places] - places / self.rate, 0.9)) if len(places) else 0.0
        return usual_s + max(usual_s, _LEAST_DELAY_S)

    def _disturbance(self, at_s: float, until_s: float, normal_s: float) -> tuple[float, float]:
        """The due time of its last record that was late or missing, and when the last late one arrived."""
        last_due_s, recovered_s, start_s = -inf, at_s, at_s - _IN_FLIGHT_S
        while start_s < (end_s := min(until_s, max(last_due_s, at_s) + CALM_S)):
            latencies, due = self._latencies(start_s, end_s)
            if (is_late := latencies > normal_s).any():
                last_due_s = float(due[is_late][-1])
                over = due + np.where(np.isfinite(latencies), latencies, 0)
                recovered_s = max(recovered_s, float(over[is_late].max()))
            start_s = end_s
        return last_due_s, recovered_s
