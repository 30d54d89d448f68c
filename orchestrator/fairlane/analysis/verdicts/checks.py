"""Holds a figure, or its ratio to a baseline's, against a limit that was stated before the run."""

from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

from fairlane.analysis.cells import Cell, both_medians
from fairlane.analysis.numbers import bound_text, estimate_text
from fairlane.analysis.verdicts.fairness import flags_between
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.analysis.verdicts.statistics import MOST_ROUNDS, Estimate, Interval, rounds_to_clear
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import COUNTS, METRICS, THROUGHPUTS

Outcome = Literal["regression", "undecided", "pass"]

_KEEPING_UP = 0.99  # of a fixed rate


class Judgement(NamedTuple):
    outcome: Outcome
    reason: str | None = None  # why it is undecided
    rounds_needed: int | None = None


@dataclass(frozen=True)
class Check:
    scenario: str
    client: str
    baseline: str | None  # with one, `limit` and `estimate` are ratios to its figure
    metric: str
    limit: float  # the worst that is allowed
    estimate: Estimate | None
    flags: list[str]
    outcome: Outcome
    reason: str | None
    rounds_needed: int | None
    values: str = ""  # both medians, or what an absolute figure adds up
    memory_kills: str = ""  # which fail it, whatever its figure

    @property
    def requirement(self) -> str:
        """Such as "at most 20 ms"."""
        return f"{METRICS[self.metric].bound_words} {bound_text(self.limit, self._unit)}"

    @property
    def excess(self) -> float:
        """The factor by which it is beyond its limit: under 1 if it is within, and 0 with no figure."""
        if self.estimate is None:
            return 0.0
        value, limit = self.estimate.value, self.limit
        over, under = (limit, value) if METRICS[self.metric].good == "high" else (value, limit)
        return over / under if under else inf if over else 0.0

    @property
    def measured(self) -> str:
        if self.estimate and self.metric in COUNTS:
            return f"{self.estimate.value:,.0f} in the worst round"
        return estimate_text(self.estimate, [self.limit], self._unit) if self.estimate else ""

    @property
    def finding(self) -> str:
        label, over = METRICS[self.metric].label, f" that of {self.baseline}" if self.baseline else ""
        if self.memory_kills:
            return f"it {self.memory_kills}"
        if self.estimate is None:
            return f"{label} must be {self.requirement}{over}"
        if self.metric in COUNTS:
            return f"the worst round had {self.estimate.value:,.0f} {label}, and may have {self.requirement}"
        verb = "is" if self.baseline else "averages"  # not the median that the tables show
        values = f", {self.values}" if self.values else ""
        return f"{label} {verb} {self.measured}{over}{values}, and must be {self.requirement}"

    @property
    def text(self) -> str:
        return self.finding + (f". Not decided: {self.reason}" if self.reason else "")

    @property
    def _unit(self) -> str:
        return "x" if self.baseline else METRICS[self.metric].unit


def check(evidence: Evidence, limit: float) -> Check:
    """A pass needs all the rounds that were planned."""
    rounds = min(side.rounds for side in evidence.sides)
    cell, *baseline = evidence.sides
    estimate, obstacle = evidence.estimate, evidence.barrier.text if evidence.barrier else evidence.lack
    if obstacle or estimate is None or estimate.interval is None:
        estimate, judgement = estimate and Estimate(estimate.value), Judgement("undecided", obstacle)
    else:
        judgement = _judge(evidence, estimate.value, estimate.interval, _edge(evidence, limit))
    if judgement.outcome == "pass" and evidence.count < rounds:
        judgement = Judgement("undecided", f"only {evidence.count} of {rounds} rounds can be used")
    if cell.killed:
        estimate, judgement = None, Judgement("regression")
    against = baseline[0].client if baseline else None
    flags = flags_between(cell, evidence.sides[-1])
    summed = "producer plus consumer" if kind_of(cell.workload).sums(evidence.metric) else ""
    values = both_medians(cell, baseline[0], evidence.metric) if baseline else summed
    return Check(
        cell.scenario,
        cell.client,
        against,
        evidence.metric,
        limit,
        estimate,
        flags,
        *judgement,
        values,
        cell.memory_kills,
    )


def check_count(cell: Cell, metric: str, limit: float) -> Check:
    """One lost record is no matter of chance, so the worst round decides."""
    counts, rounds, judgement = cell.figures.get(metric, []), cell.rounds, Judgement("pass")
    if counts and max(counts) > limit:
        judgement = Judgement("regression")
    elif len(counts) < rounds:
        reason = cell.why_unjudged(metric) or f"only {len(counts)} of {rounds} rounds can be used"
        judgement = Judgement("undecided", reason)
    worst = Estimate(max(counts)) if counts else None
    return Check(cell.scenario, cell.client, None, metric, limit, worst, sorted(cell.flags), *judgement)


def _edge(evidence: Evidence, limit: float) -> float:
    """A limit of 50k at `rate: 50k` asks that the client keep up, not that it exceed the rate."""
    is_paced = evidence.metric in THROUGHPUTS and evidence.sides[0].workload.rate
    return limit * _KEEPING_UP if is_paced and len(evidence.sides) == 1 else limit


def _judge(evidence: Evidence, value: float, interval: Interval, edge: float) -> Judgement:
    is_high_good = METRICS[evidence.metric].good == "high"
    beyond = [(end < edge if is_high_good else end > edge) and not evidence.is_one_topic for end in interval]
    if any(beyond) and not all(beyond):
        return _crossing(evidence, value, interval, edge)
    is_above = any(beyond) != is_high_good
    if objection := evidence.objection(above=edge) if is_above else evidence.objection(below=edge):
        return Judgement("undecided", objection.text)
    return Judgement("regression" if any(beyond) else "pass")


def _crossing(evidence: Evidence, value: float, interval: Interval, edge: float) -> Judgement:
    opening = "the interval crosses the limit"
    if hindrance := evidence.hindrance():
        return Judgement("undecided", f"{opening}, and {hindrance.text}")
    if interval.low <= 0:
        return Judgement("undecided", opening)
    needed = rounds_to_clear(value, interval, evidence.count, edge, evidence.error_rate)
    advice = f"about {needed} rounds" if needed else f"not even {MOST_ROUNDS:,} rounds"
    return Judgement("undecided", f"{opening}; {advice} would decide", needed)
