"""A trial with faults over time, laid out here in percentages, so that it needs no script."""

from dataclasses import dataclass

from fairlane.model.trial import Series, Trial
from fairlane.report.findings import Section
from fairlane.results.reading import StoredRun

_TOP = 2.0  # times the rate; a backlog arrives in a burst that would flatten the rest
_TICK_STEPS_S = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 14400)
_MOST_TICKS = 8


@dataclass(frozen=True)
class FaultMark:
    at: float
    width: float
    text: str


@dataclass(frozen=True)
class Bar:
    """One member's time on one partition."""

    at: float
    width: float
    partition: int
    member: int


@dataclass(frozen=True)
class Lane:
    client: str
    round: int
    outline: str  # of the deliveries, as the points of a polygon
    faults: list[FaultMark]
    missing: list[FaultMark]
    owners: list[Bar]

    @property
    def partitions(self) -> int:
        return 1 + max(bar.partition for bar in self.owners)


@dataclass(frozen=True)
class FaultTimeline:
    lanes: list[Lane]
    ticks: dict[float, int]


def fault_timeline(run: StoredRun, section: Section) -> FaultTimeline | None:
    """Each client's round with the longest stall."""
    shown = []
    for cell in section.cells:
        trials = [trial for trial in cell.trials if trial.faults]
        worst = max(trials, key=lambda trial: trial.figures.get("stall_ms", 0), default=None)
        if worst and (series := run.series(worst)):
            shown.append((worst, series))
    if not shown:
        return None
    length_s = max(1.0, *(series.window_end_s - series.window_start_s for _, series in shown))
    step = next((each for each in _TICK_STEPS_S if length_s / each <= _MOST_TICKS), _TICK_STEPS_S[-1])
    ticks = {round(100 * at_s / length_s, 2): at_s for at_s in range(0, int(0.97 * length_s), step)}
    return FaultTimeline([_lane(trial, series, length_s) for trial, series in shown], ticks)


def _lane(trial: Trial, series: Series, length_s: float) -> Lane:
    def percent(seconds: float) -> float:
        return round(100 * seconds / length_s, 2)

    top, start_s = _TOP * (trial.workload.producer_rate or 1), series.window_start_s
    bin_s = series.rate[0][0] if series.rate else 0
    steps = [
        f"{max(0, percent(edge_s - start_s))},{100 - min(100, 100 * rate / top):.0f}"
        for at_s, rate in series.rate
        if at_s > start_s
        for edge_s in (at_s - bin_s, at_s)
    ]
    return Lane(
        trial.client,
        trial.round,
        " ".join(["0,100", *steps, f"{percent(series.window_end_s - start_s)},100"]),
        [
            FaultMark(percent(each.at_s), percent(each.over_s - each.at_s), f"{each.do}: {each.target}")
            for each in trial.faults
        ],
        [
            FaultMark(max(0, percent(at_s - bin_s - start_s)), percent(bin_s), f"{count:,.0f} never arrived")
            for at_s, count in series.missing
        ],
        [
            Bar(
                at := max(0, percent(each.start_s - start_s)),
                round(min(100, percent(each.end_s - start_s)) - at, 2),
                each.partition,
                each.member,
            )
            for each in series.tenures
            if start_s < each.end_s and each.start_s < series.window_end_s
        ],
    )
