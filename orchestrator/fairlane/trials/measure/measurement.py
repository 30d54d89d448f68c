"""What a trial's turns gave together, before it is judged and stored."""

from collections.abc import Mapping, Sequence

from fairlane.model.metrics import LATENCIES
from fairlane.protocol.messages import Histogram
from fairlane.trials.measure.curve import Counted
from fairlane.trials.measure.traffic import FiguresOf, TrafficWatch
from fairlane.trials.measure.turn import Span, Timeline, Turn
from fairlane.trials.measure.usage import Usage
from fairlane.trials.measure.warmup import why_cold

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
