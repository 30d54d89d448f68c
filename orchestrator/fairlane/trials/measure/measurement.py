"""A client's turns, laid end to end without their pauses, and what they gave together."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from fairlane.common.clock import SECOND
from fairlane.model.metrics import LATENCIES
from fairlane.protocol.messages import Done, Histogram, Tallied
from fairlane.trials.measure.curve import Counted, Curve
from fairlane.trials.measure.traffic import FiguresOf, TrafficWatch
from fairlane.trials.measure.usage import Usage
from fairlane.trials.measure.warmup import why_cold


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
    """One unbroken part of a client's window. A trial that takes no turns has one."""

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


_UNPACED_LATENCIES = {"saturated_ack_p99_ms": "ack"}


class Measurement:
    """Times are seconds on its timeline."""

    def __init__(
        self, warmup: Sequence[Span], turns: Sequence[Turn], counted: Counted, traffic_figures: FiguresOf
    ) -> None:
        spans = [span for turn in turns for span in turn.spans]
        self.turns = turns
        self.timeline = Timeline([*warmup, *spans])
        self.curve = self.timeline.curve(counted)
        self.start_s = sum(span.seconds for span in warmup)
        self.window_s = sum(span.seconds for span in spans)
        self.end_s = self.start_s + self.window_s
        self.messages = sum(span.messages for span in spans)
        self.bytes = sum(span.bytes for span in spans)
        pauses = [span.gc_s for span in spans if span.gc_s is not None]
        self.gc_s = sum(pauses) if pauses else None
        self.usage = Usage.total([turn.usage for turn in turns])
        self.traffic = TrafficWatch.total([turn.traffic for turn in turns])
        self.kept_up = False  # with a rate that was asked for
        self.histograms: dict[str, Histogram] = {}
        self.figures = self.traffic.figures(traffic_figures)
        self.unavailable = self.traffic.unavailable(self.figures)
        self.flags = {"cold": cold} if (cold := why_cold(self.usage)) else {}

    def drop_histograms(self, reasons: Mapping[str, str], *, is_paced: bool) -> None:
        """The figures that would have come from them are absent, each with its histogram's reason."""
        self.histograms = {name: each for name, each in self.histograms.items() if name not in reasons}
        sources = {name: of for name, (of, _) in LATENCIES.items()} if is_paced else _UNPACED_LATENCIES
        self.unavailable |= {name: reasons[of] for name, of in sources.items() if of in reasons}

    def recount(self, messages: float, mean_size: float) -> None:
        """`mean_size` serves if nothing had been counted."""
        self.bytes = messages * (self.bytes / self.messages if self.messages else mean_size)
        self.messages = messages


class Tallies:
    """Takes discarded windows out of what a worker reports, which adds up over all of its windows."""

    def __init__(self) -> None:
        self._earlier = self._latest = Tallied(type="tallied")
        self._discarded_count = 0
        self._discarded: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def note(self, tallied: Tallied) -> None:
        """Once after each window."""
        self._earlier, self._latest = self._latest, tallied

    def discard_latest(self) -> None:
        self._discarded_count += self._latest.window.count - self._earlier.window.count
        for name, histogram in self._latest.histograms.items():
            self._discarded[name] += _buckets(histogram) - _buckets(self._earlier.histograms.get(name, []))

    def count(self, done: Done) -> int:
        return done.window.count - self._discarded_count

    def histograms(self, done: Done) -> dict[str, Histogram]:
        return {
            name: list((_buckets(histogram) - self._discarded[name]).items())
            for name, histogram in done.histograms.items()
        }


def _buckets(histogram: Histogram) -> Counter[int]:
    buckets: Counter[int] = Counter()
    for micros, count in histogram:
        buckets[micros] += count
    return buckets
