"""The unbroken parts of a client's window, and their timeline without the pauses between them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from fairlane.common.clock import SECOND
from fairlane.trials.measure.curve import Counted, Curve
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


class Timeline:
    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._starts_ns = [span.start_ns for span in spans]
        self._before_s = [0.0, *accumulate(span.seconds for span in spans)]

    def seconds_at(self, at_ns: int) -> float | None:
        """None in a pause."""
        index = bisect_right(self._starts_ns, at_ns) - 1
        if index < 0 or at_ns > self._spans[index].end_ns:
            return None
        return self._before_s[index] + (at_ns - self._starts_ns[index]) / SECOND

    def curve(self, counted: Counted) -> Curve:
        """Each span gives its own total, and the ticks only the shape within it."""
        ticks, times = Curve(counted), [at_ns for at_ns, _ in counted]
        points = [(0.0, 0.0)]
        for span in self._spans:
            before_s, before = points[-1]
            if claimed := ticks.between(span.start_ns, span.end_ns):
                for at_ns in times[bisect_right(times, span.start_ns) : bisect_left(times, span.end_ns)]:
                    share = ticks.between(span.start_ns, at_ns) / claimed
                    points.append(
                        (before_s + (at_ns - span.start_ns) / SECOND, before + share * span.messages)
                    )
            points.append((before_s + span.seconds, before + span.messages))
        return Curve(points)
