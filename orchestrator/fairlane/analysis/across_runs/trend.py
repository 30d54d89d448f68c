"""One study's runs over time: each figure's series, where it moved, and what changed then."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from statistics import geometric_mean
from typing import Literal, NamedTuple

from fairlane.analysis import Analysis
from fairlane.analysis.across_runs.change_points import change_points, levels
from fairlane.analysis.across_runs.lapses import Health, Lapse, health_in, lapses_of
from fairlane.analysis.across_runs.two_runs import RunDifference, cell_changes, matching_cells, run_changes
from fairlane.analysis.cells import headline_metric, judged_metrics
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.analysis.verdicts.statistics import Estimate, pooled_ratio
from fairlane.model.metrics import METRICS, THROUGHPUTS
from fairlane.results.folder import RunFolder
from fairlane.results.history import DatedRun, History
from fairlane.results.reading import read_run

CellKey = tuple[str, str]  # scenario and client
Mover = Literal["client", "baseline"]

# A side stood still if its own figure moved by less than these shares of the step.
_STILL, _SURELY_STILL = 0.25, 0.5


@dataclass(frozen=True)
class TrendPoint:
    night: DatedRun
    clients: tuple[str, ...]  # the client and any baseline, as that run names them
    estimate: Estimate
    own: tuple[float, ...]  # each one's own figure
    flags: list[str]


@dataclass(frozen=True)
class LevelShift:
    place: int  # of the first point at the new level
    before: float
    after: float
    nights: int  # at the new level
    changes: list[RunDifference]  # from the point before
    own: list[tuple[float, float]]  # the client's own figure before and after, and any baseline's
    mover: Mover | None  # None if that cannot be told
    is_better: bool  # of the baseline if it moved, and else of the client

    @property
    def is_on_another_host(self) -> bool:
        return _is_another_host(self.changes)


@dataclass
class TrendSeries:
    scenario: str
    metric: str
    is_asked: bool  # the headline figure, or one with a limit
    points: list[TrendPoint] = field(default_factory=list)
    steps: list[LevelShift] = field(default_factory=list)

    @property
    def client(self) -> str:
        return self.points[-1].clients[0]

    @property
    def baseline(self) -> str | None:
        """With one, the points are ratios to its figure."""
        return next(iter(self.points[-1].clients[1:]), None)

    @property
    def levels(self) -> list[tuple[int, int, float]]:
        """Each stretch of points between two steps, with its geometric mean."""
        values = [point.estimate.value for point in self.points]
        edges = pairwise([0, *(step.place for step in self.steps), len(values)])
        return [(start, end, geometric_mean(values[start:end])) for start, end in edges]


class Trend(NamedTuple):
    series: list[TrendSeries]
    lapses: list[Lapse]


def trend_of(history: History) -> Trend:
    health: defaultdict[CellKey, list[Health]] = defaultdict(list)
    found: dict[tuple[object, ...], TrendSeries] = {}
    first_names: dict[CellKey, str] = {}  # so that a series goes on from java@3.9.1 to java@4.3.1
    previous: Analysis | None = None
    for night in history.nights:  # one at a time, since a year of runs does not fit in memory
        analysis = _analysis(night.folder)
        for old, new in matching_cells(previous, analysis) if previous else []:
            first_names.setdefault(
                (new.scenario, new.client), first_names.get((old.scenario, old.client), old.client)
            )
        for each in health_in(analysis, night):
            health[each.scenario, first_names.get((each.scenario, each.client), each.client)].append(each)
        for evidence, estimate in _figures(analysis):
            cell, names = evidence.sides[0], tuple(side.client for side in evidence.sides)
            key = (
                cell.scenario,
                evidence.metric,
                *(first_names.get((cell.scenario, name), name) for name in names),
            )
            study, workload = analysis.run.manifest.study, cell.workload
            asked = {headline_metric(workload), *workload.limit, *study.gate, *study.absolute_gate}
            series = found.setdefault(
                key, TrendSeries(cell.scenario, evidence.metric, evidence.metric in asked)
            )
            flags = sorted({flag for side in evidence.sides for flag in side.flags})
            series.points.append(TrendPoint(night, names, estimate, _own_figures(evidence), flags))
        previous = analysis
    read = lru_cache(maxsize=4)(_analysis)
    for series in found.values():
        series.steps = list(_steps(series, read))
    in_study = previous.cells if previous else {}
    lapses = [
        lapse
        for runs in health.values()
        if (runs[-1].scenario, runs[-1].client) in in_study
        for lapse in lapses_of(runs)
    ]
    return Trend(list(found.values()), lapses)


def _analysis(folder: RunFolder) -> Analysis:
    return Analysis(read_run(folder))


def _figures(analysis: Analysis) -> Iterator[tuple[Evidence, Estimate]]:
    for scenario in analysis.scenarios.values():
        first, *others = cells = analysis.cells_in(scenario)
        for metric in judged_metrics(cells, scenario.workload):
            if metric in THROUGHPUTS and scenario.workload.rate:
                continue
            for evidence in [Evidence(metric, cell, first) for cell in others] or [Evidence(metric, first)]:
                is_sound = not evidence.barrier and not any(
                    side.why_unjudged(metric) for side in evidence.sides
                )
                if is_sound and evidence.estimate and evidence.estimate.value > 0:
                    yield evidence, evidence.estimate


def _own_figures(evidence: Evidence) -> tuple[float, ...]:
    return tuple(
        geometric_mean([figure for figure in side.judged[evidence.metric].values() if figure > 0])
        for side in evidence.sides
    )


def _steps(series: TrendSeries, read: Callable[[RunFolder], Analysis]) -> Iterator[LevelShift]:
    metric, points = METRICS[series.metric], series.points
    logs = [math.log(point.estimate.value) for point in points]
    cuts = change_points(logs, math.log1p(metric.margin))
    found, edges = [math.exp(level) for level in levels(logs, cuts)], [0, *cuts, len(points)]
    for start, cut, end, before, after in zip(edges, cuts, edges[2:], found, found[1:], strict=False):
        changes = _changes(series.scenario, points[cut - 1 : cut + 1], read)
        sides = [
            ([point.own[side] for point in points[start:cut]], [point.own[side] for point in points[cut:end]])
            for side in range(len(points[cut].own))
        ]
        mover = _mover([pooled_ratio(new, old) for old, new in sides], after / before, changes)
        own = [(geometric_mean(old), geometric_mean(new)) for old, new in sides]
        has_risen = after < before if mover == "baseline" else after > before
        yield LevelShift(
            cut, before, after, end - cut, changes, own, mover, has_risen == (metric.good == "high")
        )


def _mover(shifts: Sequence[Estimate], step: float, changes: Sequence[RunDifference]) -> Mover | None:
    """A ratio's step is one side's doing only if the other's own figure stood still, on an equal host."""
    if len(shifts) == 1:
        return "client"
    if _is_another_host(changes):
        return None
    client_is_still, baseline_is_still = (_is_still(shift, abs(math.log(step))) for shift in shifts)
    return "client" if baseline_is_still else "baseline" if client_is_still else None


def _is_still(shift: Estimate, step: float) -> bool:
    return (
        shift.interval is not None
        and abs(math.log(shift.value)) < _STILL * step
        and all(abs(math.log(end)) < _SURELY_STILL * step for end in shift.interval)
    )


def _is_another_host(changes: Sequence[RunDifference]) -> bool:
    return any(change.topic in ("host", "CPU sets") for change in changes)


def _changes(
    scenario: str, pair: Sequence[TrendPoint], read: Callable[[RunFolder], Analysis]
) -> list[RunDifference]:
    old, new = (read(point.night.folder) for point in pair)
    changes = list(run_changes(old.run.manifest, new.run.manifest))
    for was, now in zip(pair[0].clients, pair[1].clients, strict=True):
        changes += cell_changes(old, old.cells[scenario, was], new, new.cells[scenario, now])
    return list(dict.fromkeys(changes))
