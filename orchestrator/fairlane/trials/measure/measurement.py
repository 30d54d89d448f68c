"""What a trial's window gave, before it is judged and stored."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fairlane.kafka.metrics import TRAFFIC_FIGURES, MetricsError, Readings, Traffic, gain, read_traffic
from fairlane.model.study import Role
from fairlane.protocol.messages import Histogram
from fairlane.trials.context import TrialContext
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.usage import Usage

NOT_OUR_CLUSTER = "fairlane cannot look into a cluster that it did not start"


@dataclass
class Measurement:
    """Times are seconds from the trial's first message, with the pauses between passes cut out."""

    curve: Curve
    start_s: float
    end_s: float
    messages: float
    bytes: float
    usage: Usage
    clock: Callable[[int], float]  # a monotonic time in these seconds
    phases_s: dict[str, float]
    gc_s: float | None = None
    kept_up: bool = False  # with a rate that was asked for
    histograms: dict[str, Histogram] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)

    @property
    def window_s(self) -> float:
        return self.end_s - self.start_s


class TrafficWatch:
    """Reads the broker's counters just outside the window: a reading costs the broker some milliseconds."""

    def __init__(self, context: TrialContext, role: Role) -> None:
        self._context = context
        self._role = role
        self._readings: list[list[Traffic]] = []
        self._problem = None if context.cluster.nodes else NOT_OUR_CLUSTER

    def read(self) -> None:
        context = self._context
        try:
            self._readings.append(
                [
                    read_traffic(node.metrics_port, context.topics, self._role)
                    for node in context.cluster.nodes
                ]
            )
        except MetricsError as error:
            self._problem = str(error)

    def bytes_between_readings(self) -> float | None:
        return None if self._problem else gain(list(zip(*self._readings, strict=True)), "bytes")

    def figures(self, figures_of: Callable[[Readings], dict[str, float]]) -> dict[str, float]:
        return {} if self._problem else figures_of(list(zip(*self._readings, strict=True)))

    def add_figures(
        self, measurement: Measurement, figures_of: Callable[[Readings], dict[str, float]]
    ) -> None:
        figures = self.figures(figures_of)
        measurement.figures |= figures
        reason = self._problem or "the broker does not count it for this kind of trial"
        measurement.unavailable |= {name: reason for name in TRAFFIC_FIGURES if name not in figures}
