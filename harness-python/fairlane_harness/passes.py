"""One pass over a topic: the clock that its instances share, and their joint answer."""

import threading
from dataclasses import dataclass
from time import monotonic_ns

from fairlane_harness.job import Partition
from fairlane_harness.runtime import gc_ns
from fairlane_harness.wire import Message, Wire


@dataclass(frozen=True)
class Reading:
    end_ns: int
    records: int
    bytes: int
    position: int | None
    digests: dict[Partition, list[int]]


class Pass:
    def __init__(self, wire: Wire, instance_count: int, budget_ns: int, *, digest: bool) -> None:
        self.digest = digest
        self._wire = wire
        self._budget_ns = budget_ns
        self._start_ns = 0
        self._gc_before_ns = 0
        self._readings: list[Reading] = []
        self._ready = threading.Barrier(instance_count, action=self._start_clock)
        self._finished = threading.Barrier(instance_count, action=self._answer)

    def start(self) -> int:
        """Waits until every instance is ready, and returns the deadline."""
        self._ready.wait()
        return self._start_ns + self._budget_ns

    def finish(self, reading: Reading) -> None:
        self._readings.append(reading)
        self._finished.wait()

    def _start_clock(self) -> None:
        self._gc_before_ns = gc_ns()
        self._start_ns = monotonic_ns()

    def _answer(self) -> None:
        readings = self._readings
        passed: Message = {
            "gc_ns": gc_ns() - self._gc_before_ns,
            "start_ns": self._start_ns,
            "end_ns": max(each.end_ns for each in readings),
            "records": sum(each.records for each in readings),
            "bytes": sum(each.bytes for each in readings),
        }
        if positions := [each.position for each in readings if each.position is not None]:
            passed["position"] = sum(positions)
        if self.digest:
            passed["digests"] = {}
            for each in readings:
                for (topic, number), digest in each.digests.items():
                    passed["digests"].setdefault(topic, {})[str(number)] = digest
        self._wire.send("passed", passed)
