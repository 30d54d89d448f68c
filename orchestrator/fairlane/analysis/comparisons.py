"""Each client against the baseline, and each swept value or case against the first."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from fairlane.analysis.cells import Cell, Cells, judged_metrics
from fairlane.analysis.fairness import GUARANTEES_DIFFER, unequal_guarantees
from fairlane.analysis.statistics import (
    LEAST_ROUNDS,
    Estimate,
    Interval,
    Verdict,
    paired_ratio,
    unpaired_ratio,
    verdict_of,
)
from fairlane.model.metrics import METRICS
from fairlane.model.study import Scenario, Study

CLIENT, CASE = "client", "case"


class Comparison(NamedTuple):
    """A row of the `comparisons` table."""

    scenario: str
    client: str
    baseline_scenario: str
    baseline_client: str
    metric: str
    ratio: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    ranges_overlap: bool | None
    n: int
    value: float | None
    baseline_value: float | None
    varies: str  # CLIENT, CASE or a swept key
    reason: str | None  # why there is no interval
    flags: list[str]

    @property
    def interval(self) -> Interval | None:
        return None if self.low is None or self.high is None else Interval(self.low, self.high)


def compare_study(study: Study, cells: Cells) -> list[Comparison]:
    references = _references(study.scenarios)
    rows: list[Comparison] = []
    for scenario in study.scenarios:
        for cell, baseline, varies in _pairs(scenario, references[scenario.id], cells):
            metrics = judged_metrics((cell, baseline), scenario.workload)
            rows += compare_cells(cell, baseline, metrics, varies)
    return rows


def compare_cells(
    cell: Cell, baseline: Cell, metrics: Sequence[str], varies: str, *, paired: bool = True
) -> Iterator[Comparison]:
    flags = cell.flags | baseline.flags
    if unequal_guarantees(cell, baseline):
        flags.add(GUARANTEES_DIFFER)
    for metric in metrics:
        count, estimate, reason = _estimate(cell, baseline, metric, paired)
        interval = estimate.interval if estimate and not reason else None
        ours, theirs = cell.figures.get(metric), baseline.figures.get(metric)
        yield Comparison(
            scenario=cell.scenario,
            client=cell.client,
            baseline_scenario=baseline.scenario,
            baseline_client=baseline.client,
            metric=metric,
            ratio=estimate.value if estimate else None,
            low=interval.low if interval else None,
            high=interval.high if interval else None,
            verdict=verdict_of(interval, METRICS[metric]),
            ranges_overlap=min(ours) <= max(theirs) and min(theirs) <= max(ours) if ours and theirs else None,
            n=count,
            value=median(ours) if ours else None,
            baseline_value=median(theirs) if theirs else None,
            varies=varies,
            reason=reason,
            flags=sorted(flags),
        )


def too_few(count: int) -> str | None:
    if count >= LEAST_ROUNDS:
        return None
    return f"it takes {LEAST_ROUNDS} rounds, and {count} can be used"


def _estimate(
    cell: Cell, baseline: Cell, metric: str, paired: bool
) -> tuple[int, Estimate | None, str | None]:
    ours, theirs = cell.judged.get(metric, {}), baseline.judged.get(metric, {})
    if paired:
        rounds = [round_ for round_ in ours if round_ in theirs]
        values, baselines = [ours[round_] for round_ in rounds], [theirs[round_] for round_ in rounds]
    else:
        values, baselines = list(ours.values()), list(theirs.values())
    count = min(len(values), len(baselines))
    reason = cell.why_unjudged(metric) or baseline.why_unjudged(metric)
    if count == 0:
        return 0, None, reason or too_few(0)
    if min(*values, *baselines) <= 0:
        # Leaving such a round out would drop a client's best or worst result.
        return count, None, reason or "a figure is zero, so there is no ratio"
    estimate = (
        paired_ratio(list(zip(values, baselines, strict=True)))
        if paired
        else unpaired_ratio(values, baselines)
    )
    return count, estimate, reason or too_few(count)


def _pairs(
    scenario: Scenario, references: dict[str, Scenario], cells: Cells
) -> Iterator[tuple[Cell, Cell, str]]:
    own = [cells[scenario.id, entry.client] for entry in scenario.entries]
    for cell in own[1:]:
        yield cell, own[0], CLIENT
    for varies, reference in references.items():
        for cell in own:
            if baseline := cells.get((reference.id, cell.client)):
                yield cell, baseline, varies


def _references(scenarios: Sequence[Scenario]) -> dict[str, dict[str, Scenario]]:
    """For each scenario and axis, the first scenario that differs from it along that axis alone.

    Holding the other axes still is what lets a ratio be put down to one setting.
    """
    firsts: dict[object, Scenario] = {}
    references: dict[str, dict[str, Scenario]] = {}
    for scenario in scenarios:
        axes = ({} if scenario.case is None else {CASE: scenario.case}) | scenario.swept
        references[scenario.id] = {}
        for axis in axes:
            others = frozenset(item for item in axes.items() if item[0] != axis)
            first = firsts.setdefault((scenario.name, axis, others), scenario)
            if first is not scenario:
                references[scenario.id][axis] = first
    return references
