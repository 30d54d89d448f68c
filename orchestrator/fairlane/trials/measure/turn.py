"""One unbroken part of a client's window. A trial that takes no turns has one."""

from dataclasses import dataclass

from fairlane.model.clock import SECOND
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.usage import Usage


@dataclass(frozen=True)
class Span:
    start_ns: int
    end_ns: int
    messages: float
    bytes: float = 0.0
    gc_s: float | None = None

    @property
    def seconds(self) -> float:
        return (self.end_ns - self.start_ns) / SECOND


@dataclass(frozen=True)
class Turn:
    spans: list[Span]  # a consumer's turn can hold several passes
    usage: Usage
    traffic: TrafficWatch
    is_last: bool = False  # however much of the duration is left
    waiting_cores: float = 0.0  # of the busiest client that waited meanwhile

    @property
    def seconds(self) -> float:
        return sum(span.seconds for span in self.spans)
