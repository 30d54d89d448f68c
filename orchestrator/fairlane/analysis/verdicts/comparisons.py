"""Each client against the baseline, and each swept value or case against the first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fairlane.analysis.cells import Cell, Cells, headline_metric, judged_metrics
from fairlane.analysis.verdicts.conditions import BROKER_BOUND, Condition
from fairlane.analysis.verdicts.fairness import flags_between
from fairlane.analysis.verdicts.multiplicity import Contrast, holm_bar, moderated
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.analysis.verdicts.statistics import Interval, Verdict, margin_edges, verdict_of
from fairlane.model.metrics import METRICS
from fairlane.model.study import Scenario, Study, references_of

ONE_TOPIC = "both read the same stored bytes, so any difference is in what they had fetched ahead"
CLIENT = "client"
_OPPOSITE: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}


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
    reason: str | None  # why there is no verdict, or not the one that the interval suggests
    flags: list[str]
    withheld: str | None  # the condition for which there is no verdict
    detectable: float | None  # the least gap, as a share, that would have made a winner

    @property
    def interval(self) -> Interval | None:
        return None if self.low is None or self.high is None else Interval(self.low, self.high)

    @property
    def size(self) -> float:
        """Of its log ratio, whichever side is ahead."""
        return abs(math.log(self.ratio or 1))

    @property
    def has_winner(self) -> bool:
        return self.verdict in ("better", "worse")

    @property
    def is_probable(self) -> bool:
        """Its interval excludes 1, but it misses the margin or the run's bar."""
        return self.verdict == "inconclusive" and self.interval is not None and not self.interval.includes(1)

    def reversed(self) -> "Comparison":
        """The same, seen from the baseline."""
        ratio, low, high = (1 / each if each else None for each in (self.ratio, self.high, self.low))
        return self._replace(
            scenario=self.baseline_scenario,
            client=self.baseline_client,
            baseline_scenario=self.scenario,
            baseline_client=self.client,
            ratio=ratio,
            low=low,
            high=high,
            verdict=_OPPOSITE.get(self.verdict, self.verdict),
            value=self.baseline_value,
            baseline_value=self.value,
        )


class CellPair(NamedTuple):
    cell: Cell
    baseline: Cell
    varies: str


def compare_study(study: Study, cells: Cells) -> list[Comparison]:
    references = references_of(study.scenarios)
    return compare_together(
        pair for scenario in study.scenarios for pair in _pairs(scenario, references[scenario.id], cells)
    )


def compare_together(pairs: Iterable[CellPair], *, paired: bool = True) -> list[Comparison]:
    """Every metric of every pair. Chance gives a winner among all their headlines in at most 5% of runs."""
    rows: list[Comparison] = []
    headlines: list[int] = []
    by_metric: dict[str, dict[int, Contrast]] = defaultdict(dict)
    for cell, baseline, varies in pairs:
        for metric in judged_metrics((cell, baseline), cell.workload):
            evidence = Evidence(metric, cell, baseline, paired=paired)
            if metric == headline_metric(cell.workload) and not cell.skip and not baseline.skip:
                headlines.append(len(rows))
            row, estimate = comparison_of(evidence, varies), evidence.estimate
            if row.detectable is not None and estimate and estimate.noise:
                by_metric[metric][len(rows)] = Contrast(math.log(estimate.value), estimate.noise)
            rows.append(row)
    contrasts = {
        place: contrast
        for alike in by_metric.values()
        for place, contrast in zip(alike, moderated(list(alike.values())), strict=True)
    }
    judged = [place for place in headlines if rows[place].interval and place in contrasts]
    bar = holm_bar([contrasts[place].p_value for place in judged], len(headlines))
    for place, contrast in contrasts.items():
        rows[place] = _held_to(bar, rows[place], contrast, len(headlines))
    return rows


def compare_cells(cell: Cell, baseline: Cell, metric: str) -> Comparison:
    """A comparison that was chosen beforehand, and so stands alone."""
    return comparison_of(Evidence(metric, cell, baseline), CLIENT)


def comparison_of(evidence: Evidence, varies: str) -> Comparison:
    (cell, baseline), metric, estimate = evidence.sides, evidence.metric, evidence.estimate
    measured = estimate.interval if estimate and not evidence.lack and not evidence.barrier else None
    verdict, reason, condition = _judge(evidence, measured)
    interval = None if verdict == "none" else measured
    ours, theirs = cell.figures.get(metric), baseline.figures.get(metric)
    margin = METRICS[metric].margin
    return Comparison(
        scenario=cell.scenario,
        client=cell.client,
        baseline_scenario=baseline.scenario,
        baseline_client=baseline.client,
        metric=metric,
        ratio=estimate.value if estimate else None,
        low=interval.low if interval else None,
        high=interval.high if interval else None,
        verdict=verdict,
        ranges_overlap=min(ours) <= max(theirs) and min(theirs) <= max(ours) if ours and theirs else None,
        n=evidence.count,
        value=cell.typical(metric),
        baseline_value=baseline.typical(metric),
        varies=varies,
        reason=reason,
        flags=flags_between(cell, baseline),
        withheld=condition.name if condition else None,
        detectable=(1 + margin) * math.sqrt(measured.high) / math.sqrt(measured.low) - 1
        if measured
        else None,
    )


def _judge(evidence: Evidence, interval: Interval | None) -> tuple[Verdict, str | None, Condition | None]:
    if barrier := evidence.barrier:
        return "none", barrier.text, barrier
    if interval is None:
        return "none", evidence.lack, None
    metric = METRICS[evidence.metric]
    verdict, (lower, upper) = verdict_of(interval, metric), margin_edges(metric)
    if evidence.is_one_topic:
        return "same", None if verdict == "same" else ONE_TOPIC, None
    if verdict == "inconclusive":
        # With a full broker, more rounds can still show that one side makes it work harder.
        if hindrance := evidence.hindrance(but=BROKER_BOUND):
            return "none", hindrance.text, hindrance
        reason = None if interval.includes(1) else f"the gap may be within the margin of {metric.margin:.0%}"
        return verdict, reason, None
    if verdict == "same":
        objection = evidence.objection(above=lower, below=upper)
    else:
        objection = evidence.objection(above=upper) if interval.low > 1 else evidence.objection(below=lower)
    return ("none", objection.text, objection) if objection else (verdict, None, None)


def _held_to(bar: float, row: Comparison, contrast: Contrast, planned: int) -> Comparison:
    row = row._replace(detectable=max(row.detectable or 0, math.expm1(min(contrast.least_gap(bar), 700))))
    if row.has_winner and contrast.p_value > bar:
        reason = f"chance could give such a gap among {planned:,} headline comparisons; run more rounds"
        return row._replace(verdict="inconclusive", reason=reason)
    return row


def _pairs(scenario: Scenario, references: dict[str, Scenario], cells: Cells) -> Iterator[CellPair]:
    own = [cells[scenario.id, entry.client] for entry in scenario.entries]
    for cell in own[1:]:
        yield CellPair(cell, own[0], CLIENT)
    for varies, reference in references.items():
        for cell in own:
            if baseline := cells.get((reference.id, cell.client)):
                yield CellPair(cell, baseline, varies)
