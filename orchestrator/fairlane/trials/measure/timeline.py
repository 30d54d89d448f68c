"""A trial's warm-up and turns laid end to end, with the pauses between them cut out. Pure."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from fairlane.model.clock import SECOND
from fairlane.trials.measure.curve import Counted, Curve
from fairlane.trials.measure.turn import Span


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
