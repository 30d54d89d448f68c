"""What a service does around its Kafka library."""

from fairlane.model.base import Frozen
from fairlane.model.clock import SECOND

_HEADER_FRAMING = 3  # about what the two lengths take


class Work(Frozen):
    """What a consumer does with each record: one of the two."""

    cpu_ns: int = 0
    sleep_ns: int = 0

    @property
    def seconds(self) -> float:
        return (self.cpu_ns + self.sleep_ns) / SECOND


class Headers(Frozen):
    fixed: tuple[
        tuple[str, str], ...
    ] = ()  # names, with stand-ins for their values; the same on every record
    count: int = 0  # further ones, whose values differ from record to record
    size: int = 0  # of each of those values

    @property
    def names(self) -> list[str]:
        return [*dict(self.fixed), *(f"h{number + 1}" for number in range(self.count))]

    @property
    def bytes(self) -> int:
        """What they add to a record."""
        names = sum(len(name) + _HEADER_FRAMING for name in self.names)
        return names + sum(len(value.encode()) for _, value in self.fixed) + self.count * self.size


class Drain(Frozen):
    backlog: int  # records, over all topics
    rate: float  # of the producer meanwhile
