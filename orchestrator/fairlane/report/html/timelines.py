"""Charts over time: a trial's, shifted so that its window opens at 0, and a study's trend."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairlane.analysis.across_runs import trend
from fairlane.model.kinds import kind_of
from fairlane.model.trial import Series
from fairlane.report import phrases, trends
from fairlane.report.bisection import BisectionView
from fairlane.report.findings import ClientFigures, Section
from fairlane.report.html.figures import Chart, Row, short, trial_row
from fairlane.results.reading import StoredRun

Points = NDArray[np.float64]  # rows of time and value
MOST_POINTS = 160
_WARMUP_SHOWN = 0.25  # of the window's length; all of it would crowd the window out
_TIME_AXIS = "seconds from the start of the window"


def timelines(run: StoredRun, section: Section) -> dict[str, Chart]:
    """The charts `rate` and `p99`, where the trials' series allow them."""
    workload = section.scenario.workload
    rates, tails = [], []
    for cell in section.cells:
        for trial in cell.measured:
            if (series := run.series(trial)) is None:
                continue
            if len(rate := _shifted(series.rate, series)):
                rates.append(trial_row(cell, trial) | _line(rate, series, cell, section))
            # An unpaced latency measures a queue, and so may the warm-up's in a paced trial.
            tail = _shifted(series.p99_ms if kind_of(workload).is_paced else (), series)
            if len(tail := tail[(tail[:, 0] > 0) & (tail[:, 1] > 0)]):
                tails.append(trial_row(cell, trial) | _line(tail, series, cell, section))
    measured = "end to end" if kind_of(workload).is_followed else "to acknowledgement"
    charts = {"rate": (rates, "throughput (msg/s)"), "p99": (tails, f"p99 {measured} (ms), log scale")}
    return {
        kind: Chart(kind, {"data": {"rows": rows}, "x": _TIME_AXIS, "y": title})
        for kind, (rows, title) in charts.items()
        if rows
    }


def trend_chart(series: trend.TrendSeries) -> Chart:
    times = [round(point.night.started.timestamp() * 1000) for point in series.points]
    rows = [
        {
            "c": 0,
            "t": time,
            "v": short(point.estimate.value),
            "tip": ", ".join(
                [f"{point.night.name}: {trends.level(series, point.estimate.value)}", *point.flags]
            ),
        }
        for time, point in zip(times, series.points, strict=True)
    ]
    levels = [
        {"start": times[start], "end": times[end - 1], "v": short(level)}
        for start, end, level in series.levels
    ]
    axis = f"ratio to {series.baseline}" if series.baseline else phrases.metric_title(series.metric)
    return Chart("trend", {"data": {"rows": rows, "levels": levels}, "y": axis, "leastSpan": 1.5})


def history_chart(view: BisectionView) -> Chart | None:
    measured = view.measured()
    rows = [
        {"c": 0, "i": index, "v": short(ratio), "low": short(low), "high": short(high)}
        | {"tip": f"{revision.name} {revision.subject}: {ratio:.3f}x", "proved": revision == view.first_bad}
        for index, (revision, ratio, low, high) in enumerate(measured)
    ]
    labels = [revision.name for revision, *_ in measured]
    payload = {"data": {"rows": rows}, "labels": labels, "y": f"ratio to {labels[0]}", "leastSpan": 1.2}
    return Chart("history", payload) if rows[1:] else None


def _shifted(points: Sequence[tuple[float, float]], series: Series) -> Points:
    shifted = np.array(points, dtype=np.float64).reshape(-1, 2) - (series.window_start_s, 0.0)
    window_s = series.window_end_s - series.window_start_s
    # What follows the window is the drain, which would read as a collapse.
    within = (shifted[:, 0] >= -_WARMUP_SHOWN * window_s) & (shifted[:, 0] <= window_s + 0.05)
    kept: Points = shifted[within & np.isfinite(shifted).all(axis=1)]
    return kept


def _line(points: Points, series: Series, cell: ClientFigures, section: Section) -> Row:
    points = thin(points)
    times = np.rint(points[:, 0] * 100).astype(int).tolist()
    # Each client's shape marks its line at a place of its own.
    marked = len(times) * (2 * section.cells.index(cell) + 1) // (2 * len(section.cells))
    return {
        "centiseconds": times,
        "y": [round(value) if value >= 1000 else round(value, 3) for value in points[:, 1].tolist()],
        "marked": times[marked],
        "end": short(series.window_end_s - series.window_start_s),
    }


def thin(points: Points) -> Points:
    """Keeps the lowest and the highest point of each stretch, so that no stall or spike is averaged away."""
    if len(points) <= MOST_POINTS:
        return points
    stretch = -(-len(points) // (MOST_POINTS // 2 - 1))
    values = np.pad(points[:, 1], (0, -len(points) % stretch), mode="edge").reshape(-1, stretch)
    starts = np.arange(len(values)) * stretch
    kept = np.concatenate(
        [starts + values.argmin(axis=1), starts + values.argmax(axis=1), [0, len(points) - 1]]
    )
    thinned: Points = points[np.unique(kept)]
    return thinned
