"""What a limit on requests in flight amounts to, since libraries put different amounts into a request."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from fairlane.clients.java_terms import IN_FLIGHT, IN_FLIGHT_PER_PARTITION, as_number
from fairlane.clients.library import Library

BATCHES_IN_FLIGHT = "batches in flight"


@dataclass(frozen=True)
class BatchesInFlight:
    per_partition: int
    per_broker: int | None  # None where a request takes a batch from each of the broker's partitions

    @classmethod
    def of(cls, library: Library, terms: Mapping[str, str]) -> Self | None:
        """From a producer's settings in Java's terms. None where its map does not tell."""
        rule = library.settings.rule("produce", IN_FLIGHT)
        requests = as_number(terms.get(IN_FLIGHT, ""))
        per_partition = as_number(terms.get(IN_FLIGHT_PER_PARTITION, ""))
        if rule is None or requests is None or per_partition is None:
            return None
        return cls(int(per_partition), int(requests) if rule.one_batch_per_request else None)

    def most(self, partitions: int) -> int:
        """To a broker that leads this many partitions."""
        unbounded = self.per_partition * partitions
        return min(unbounded, self.per_broker or unbounded)

    def describe(self, partitions: int) -> str:
        """Two limits that are equal with this many partitions get the same words."""
        if self.most(partitions) == self.per_partition * partitions:
            return f"{self.per_partition} per partition"
        if self.per_partition == self.per_broker:
            return f"{self.per_broker} per broker"
        return f"{self.per_broker} per broker and {self.per_partition} per partition"
