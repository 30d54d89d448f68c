"""Who read each partition when, and how long its records waited. Pure.

It goes by deliveries alone, so it holds for any library and any group protocol.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairlane.model.trial import Tenure

_SHOWN_PAUSE_S = 0.5  # a longer one splits a tenure
_MOST_TENURES = 2000


@dataclass(frozen=True)
class Ownership:
    """Each delivered record's first delivery, partition by partition, in the order of the log."""

    partitions: NDArray[np.uint16]
    members: NDArray[np.uint8]
    due_s: NDArray[np.float32]
    arrived_s: NDArray[np.float32]

    def longest_waits_s(self, since_s: float) -> tuple[float | None, float | None]:
        """Of a record whose member had read the one before, and of one that went to another member."""
        counts = (self.partitions[1:] == self.partitions[:-1]) & (self.arrived_s[1:] >= since_s)
        has_moved, waits = self.members[1:] != self.members[:-1], self._waits_s
        stayed, moved = waits[counts & ~has_moved], waits[counts & has_moved]
        return float(stayed.max()) if len(stayed) else None, float(moved.max()) if len(moved) else None

    def tenures(self) -> tuple[Tenure, ...]:
        if not len(self.members):
            return ()
        changes = (self.partitions[1:] != self.partitions[:-1]) | (self.members[1:] != self.members[:-1])
        ends = np.flatnonzero(changes | (self._waits_s > _SHOWN_PAUSE_S))
        ends = np.append(
            ends if len(ends) < _MOST_TENURES else np.flatnonzero(changes), len(self.members) - 1
        )
        return tuple(
            Tenure(int(self.partitions[first]), int(self.members[first]), *self._span(first, last))
            for first, last in zip([0, *(ends[:-1] + 1).tolist()], ends.tolist(), strict=True)
        )[:_MOST_TENURES]

    def _span(self, first: int, last: int) -> tuple[float, float]:
        return round(float(self.arrived_s[first]), 2), round(float(self.arrived_s[last]), 2)

    @cached_property
    def _waits_s(self) -> NDArray[np.float32]:
        """For each record but the first: from when it was its partition's next until it arrived."""
        waits: NDArray[np.float32] = self.arrived_s[1:] - np.maximum(self.arrived_s[:-1], self.due_s[1:])
        return np.maximum(waits, np.float32(0))
