"""Delivery reports: what they count, and the callbacks that count it."""

from time import monotonic_ns

from fairlane_harness.drivers.base import Report
from fairlane_harness.histogram import Latencies


class Deliveries:
    """One instance's. Callbacks know their record's size, so none has to look into the library's message."""

    __slots__ = ("_latencies", "acknowledged", "bytes", "failed", "first_error")

    def __init__(self, latencies: Latencies) -> None:
        self._latencies = latencies
        self.acknowledged = 0
        self.bytes = 0
        self.failed = 0
        self.first_error: str | None = None

    def untimed(self, size: int) -> Report:
        """A callback that all records of this size can share."""

        def report(error: object, _: object) -> None:
            if error is None:
                self.acknowledged += 1
                self.bytes += size
            else:
                self.fail(error)

        return report

    def timed(self, size: int, due_ns: int, error: object, _: object) -> None:
        """A callback once `size` and `due_ns` are bound."""
        if error is None:
            self._latencies.record(due_ns, monotonic_ns())
            self.acknowledged += 1
            self.bytes += size
        else:
            self.fail(error)

    def fail(self, error: object) -> None:
        if self.first_error is None:
            self.first_error = str(error)
        self.failed += 1
