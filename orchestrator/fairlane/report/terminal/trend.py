"""What `trend` prints."""

import sys
from collections.abc import Iterator

from fairlane.analysis.across_runs.trend import TrendSeries
from fairlane.common.text import printable
from fairlane.report import trends
from fairlane.report.terminal.plain import columns, prose, write_lines, write_sections
from fairlane.report.trends import Move, TrendView
from fairlane.results.history import DatedRun, History


def print_skipped(history: History) -> None:
    write_lines(
        (printable(f"Skipped {name}: {reason}") for name, reason in history.skipped.items()), sys.stderr
    )


def print_trend(view: TrendView) -> None:
    table = [("figure", "runs", "first", "latest", "")]
    for series in view.series:
        if series.is_asked or series.steps:
            first, latest = (trends.level(series, series.points[end].estimate.value) for end in (0, -1))
            table.append(
                (
                    trends.title(series),
                    str(len(series.points)),
                    first,
                    latest,
                    _remarks(series),
                )
            )
    nights = [_night(night, moves) for night, moves in view.by_night().items()]
    opening = [*view.not_working(), " ".join([view.conclusion(), *view.working_again()])]
    write_sections([*map(prose, opening), *nights, columns(table, right=(1, 2, 3)) if table[1:] else []])


def _remarks(series: TrendSeries) -> str:
    """With the latest run's flags."""
    return ", ".join((["moved"] if series.steps else []) + series.points[-1].flags)


def _night(night: DatedRun, moves: list[Move]) -> Iterator[str]:
    yield from prose(f"{trends.date(night)}, {night.name}")
    for text in (*(move.text for move in moves), *trends.what_changed(moves)):
        yield from prose(text, 1)
