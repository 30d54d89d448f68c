"""The first screen's chart, with each client on one log axis where right is better, and each claim's.

They are laid out here in percentages, so that they need no script and fit a phone or a sheet of paper.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fairlane.analysis import Comparison
from fairlane.analysis.numbers import bound_text
from fairlane.analysis.verdicts.claims import ClaimResult
from fairlane.model.metrics import METRICS
from fairlane.report import phrases
from fairlane.report.answers import Answer
from fairlane.report.findings import across_clients

_TICKS = (1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 50, 100, 300, 1000, 10_000)
_TICK_ROOM = 13  # percent of the axis
_LEAST_REACH = math.log(1.2)
_LEAST_SIDE = 0.3  # of the other side, which leaves room for its label
_BEYOND_POINTS = math.log(1.5)  # a wider interval runs to the edge, and does not squeeze the others
_PADDING = 1.08


@dataclass(frozen=True)
class Mark:
    client: str
    at: float
    ends: tuple[float, float] | None
    is_clear: bool
    tip: str


@dataclass(frozen=True)
class Line:
    answers: list[Answer]
    marks: list[Mark]


@dataclass(frozen=True)
class Overview:
    title: str  # what is held against what; empty when nothing is drawn
    names_clients: bool
    parity: float
    ticks: dict[float, str]
    lines: list[Line]


def overview_of(scenarios: list[list[Answer]]) -> Overview:
    drawn = [_rows(answers[0]) for answers in scenarios]
    rows = [row for group in drawn for row in group]
    axis = _Axis(rows)
    lines = [
        Line(answers, list(map(axis.mark, group))) for answers, group in zip(scenarios, drawn, strict=True)
    ]
    names_clients = len({row.client for row in rows}) > 1
    return Overview(_title(rows, names_clients), names_clients, axis.percent(0), axis.ticks(), lines)


def _rows(answer: Answer) -> list[Comparison]:
    if answer.quoted and not across_clients(answer.quoted):
        return [answer.quoted]
    return [row for row in answer.section.between_clients(answer.metric) if row.ratio]


def _title(rows: list[Comparison], names_clients: bool) -> str:
    if not rows:
        return ""
    baselines = {row.baseline_client for row in rows if across_clients(row)} or {"the first setting"}
    against = baselines.pop() if len(baselines) == 1 else "each scenario's baseline"
    if len({across_clients(row) for row in rows}) > 1:
        against += " unless stated"
    return f"Against {against}" if names_clients else f"{rows[0].client} against {against}"


def _advantage(row: Comparison, ratio: float) -> float:
    return math.log(ratio) * (1 if METRICS[row.metric].good == "high" else -1)


class _Axis:
    def __init__(self, rows: list[Comparison]) -> None:
        points = [0, *(_advantage(row, row.ratio or 1) for row in rows)]
        ends = [*points, *(_advantage(row, end) for row in rows for end in row.interval or ())]
        left = max(_LEAST_REACH, min(-min(ends), _BEYOND_POINTS - min(points)))
        right = max(_LEAST_REACH, min(max(ends), _BEYOND_POINTS + max(points)))
        self._left = _PADDING * max(left, _LEAST_SIDE * right)
        self._right = _PADDING * max(right, _LEAST_SIDE * left)

    def percent(self, advantage: float) -> float:
        return round(min(100, max(0, 100 * (advantage + self._left) / (self._left + self._right))), 1)

    def mark(self, row: Comparison) -> Mark:
        ends = [self.percent(_advantage(row, end)) for end in row.interval or ()]
        tip = f"{row.client}: {phrases.outcome(row)}; ratio {phrases.ratio(row)}"
        at = self.percent(_advantage(row, row.ratio or 1))
        return Mark(row.client, at, (min(ends), max(ends)) if ends else None, row.has_winner, tip)

    def ticks(self) -> dict[float, str]:
        ticks = {self.percent(0): "1x"}
        for sign in (-1, 1):
            for factor in _TICKS:
                at = self.percent(sign * math.log(factor))
                if 3 < at < 97 and all(abs(at - other) >= _TICK_ROOM for other in ticks):
                    ticks[at] = f"{factor:,g}x"
        return ticks


_MARGIN = 8  # percent, at either end
_LABEL_ROOM = 11


@dataclass(frozen=True)
class ClaimChart:
    holds: tuple[float, float]  # where the claim would hold
    ticks: dict[float, str]
    published: float | None
    measured: float | None
    interval: tuple[float, float] | None


def claim_chart(claim: ClaimResult) -> ClaimChart | None:
    """Each has its own axis, since bounds of 15% stand beside ratios in the hundreds."""
    published = None if isinstance(claim.published, str) else claim.published
    if published is None and claim.measured is None:
        return None
    marked = [bound for bound in (claim.above, claim.below, 1 if claim.is_ratio else 0) if bound is not None]
    figures = [each for each in (published, claim.measured, claim.low, claim.high) if each is not None]
    at = _axis([*marked, *figures], is_log=claim.is_ratio)
    ticks: dict[float, str] = {}
    for value in marked:
        if all(abs(at(value) - other) >= _LABEL_ROOM for other in ticks):
            ticks[at(value)] = bound_text(value, "x" if claim.is_ratio else "")
    return ClaimChart(
        holds=(
            0 if claim.above is None else at(claim.above),
            100 if claim.below is None else at(claim.below),
        ),
        ticks=ticks,
        published=None if published is None else at(published),
        measured=None if claim.measured is None else at(claim.measured),
        interval=None if claim.low is None or claim.high is None else (at(claim.low), at(claim.high)),
    )


def _axis(values: list[float], *, is_log: bool) -> Callable[[float], float]:
    scale: Callable[[float], float] = math.log if is_log and min(values) > 0 else float
    least, most = scale(min(values)), scale(max(values))
    return lambda value: round(
        _MARGIN + (100 - 2 * _MARGIN) * (scale(value) - least) / (most - least or 1), 1
    )
