"""Tests a study's claims against its trials."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from fairlane.analysis.cells import Cell, Cells, both_medians
from fairlane.analysis.numbers import bound_text, estimate_text, number
from fairlane.analysis.verdicts.conditions import BROKER_BOUND, Condition
from fairlane.analysis.verdicts.fairness import flags_between
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.analysis.verdicts.statistics import Estimate, Interval
from fairlane.common.sizes import GIB
from fairlane.model.manifest import Manifest, host_resources
from fairlane.model.metrics import METRICS
from fairlane.model.study import Claim, Subject

Outcome = Literal["not-reproduced", "untestable", "inconclusive", "reproduced"]
# Of the claims that share an id, the one whose outcome comes first here decides.
PRECEDENCE: tuple[Outcome, ...] = ("not-reproduced", "untestable", "inconclusive", "reproduced")


class ClaimResult(NamedTuple):
    """A row of the `claims` table."""

    id: str
    outcome: Outcome
    published: float | str | None
    measured: float | None
    low: float | None
    high: float | None
    reason: str
    text: str
    metric: str
    is_ratio: bool
    above: float | None
    below: float | None
    flags: list[str]


class Part(NamedTuple):
    claim: Claim
    result: ClaimResult
    known: str = ""  # in a few words, where it is not decided

    @property
    def rank(self) -> tuple[int, bool]:
        # `published` stays with its own part's figures: beside another's, it would compare unlike things.
        return PRECEDENCE.index(self.result.outcome), self.result.published is None


@dataclass(frozen=True)
class JudgedClaim:
    """The parts that share an id, each with its own result."""

    parts: list[Part]

    @property
    def deciding(self) -> Part:
        return min(self.parts, key=lambda part: part.rank)

    @cached_property
    def row(self) -> ClaimResult:
        results = [part.result for part in sorted(self.parts, key=lambda part: part.rank)]
        return results[0]._replace(
            reason=" ".join(dict.fromkeys(each.reason for each in results)),
            text=next((part.result.text for part in self.parts if part.result.text), ""),
            flags=sorted({flag for each in results for flag in each.flags}),
        )

    @property
    def known(self) -> str:
        held = sum(part.result.outcome == "reproduced" for part in self.parts)
        partly = f"{held} of {len(self.parts)} parts held" if 0 < held < len(self.parts) else ""
        return "; ".join(filter(None, [self.deciding.known, partly]))


def judge_claims(manifest: Manifest, cells: Cells) -> list[JudgedClaim]:
    by_id: dict[str, JudgedClaim] = {}
    for claim in manifest.study.claims:
        by_id.setdefault(claim.id, JudgedClaim([])).parts.append(_judge(claim, manifest, cells))
    return list(by_id.values())


def _judge(claim: Claim, manifest: Manifest, cells: Cells) -> Part:
    if obstacle := _unmet_need(claim, manifest) or _left_out(claim, cells):
        return Part(claim, _result(claim, "untestable", f"Not tested: {obstacle}."), obstacle)
    subjects = [cells[each.scenario, each.client] for each in claim.subjects]
    part = _tested(claim, subjects)
    if lowered := next((cell.workload for cell in subjects if cell.workload.is_rate_lowered), None):
        ran, wanted = (
            re.sub(r"\.0+(?!\d)", "", number(each)) for each in (lowered.rate, lowered.wanted_rate)
        )
        known = f"at {ran}, not" if part.result.outcome == "reproduced" else "not tested at"
        return part._replace(known=f"{known} {wanted} a second")
    return part._replace(known=_direction(part.result)) if part.result.outcome == "inconclusive" else part


def _tested(claim: Claim, subjects: list[Cell]) -> Part:
    evidence = Evidence(claim.metric, *subjects)
    if obstacle := _obstacle(claim, evidence):
        return Part(claim, _result(claim, "untestable", f"Not tested: {obstacle}."))
    what = f"For {_named(claim.of)}, {METRICS[claim.metric].label}"
    estimate, flags = evidence.estimate, flags_between(subjects[0], subjects[-1])
    if evidence.lack or estimate is None or estimate.interval is None:
        reason = f"{what} has no interval: {evidence.lack}."
        return Part(
            claim, _result(claim, "inconclusive", reason, estimate and Estimate(estimate.value), flags)
        )
    bounds = {
        word: bound for word, bound in (("above", claim.above), ("below", claim.below)) if bound is not None
    }
    unit = "x" if claim.over else METRICS[claim.metric].unit
    over = (
        f" that of {_named(claim.over, claim.of)}, {both_medians(subjects[0], subjects[1], claim.metric)}"
        if claim.over
        else ""
    )
    claimed = " and ".join(f"{word} {bound_text(bound, unit)}" for word, bound in bounds.items())
    reason = f"{what} is {estimate_text(estimate, bounds.values(), unit)}{over}; the claim is {claimed}."
    reason += (lowered := _lower_rates(subjects))
    outcome, objection = _outcome(claim, evidence, estimate.interval)
    if outcome == "not-reproduced" and lowered:
        reason += " A lower rate cannot refute it."
        return Part(claim, _result(claim, "untestable", reason, None, flags))
    if objection:
        reason += f" That does not test it: {objection.text}."
        known = "the broker was full" if objection.name == BROKER_BOUND else ""
        return Part(claim, _result(claim, "untestable", reason, None, flags), known)
    if outcome == "inconclusive":
        reason += _why_undecided(evidence, estimate.interval, bounds.values(), unit)
    return Part(claim, _result(claim, outcome, reason, estimate, flags))


def _direction(result: ClaimResult) -> str:
    """How an undecided result stands to the published figure."""
    if result.low is None or result.high is None:
        return "too few rounds"
    interval, published = Interval(result.low, result.high), result.published
    figure = published if isinstance(published, int | float) else None
    if figure is not None and interval.includes(figure):
        return "the published figure is within our interval"
    if not result.is_ratio:
        return "could lie on either side of its bound"
    if interval.includes(1):
        return "no clear gap here"
    is_more, is_less = (result.above or 0) >= 1, result.below is not None and result.below <= 1
    if not is_more and not is_less:
        return "a gap, which may be within its bounds"
    # It is undecided, so an interval that excludes 1 lies on the side of the claim.
    if figure is None:
        return "same direction, size undecided"
    return f"same direction, {'smaller' if (figure > interval.high) == is_more else 'larger'} than published"


def _left_out(claim: Claim, cells: Cells) -> str | None:
    absent = (each for each in claim.subjects if (each.scenario, each.client) not in cells)
    return _first(f"this run left out {_named(each)}" for each in absent)


def _obstacle(claim: Claim, evidence: Evidence) -> str | None:
    if claim.above is None and claim.below is None:
        return "it has no bound"
    return (
        (evidence.barrier.text if evidence.barrier else None)
        or _first(cell.why_missing(claim.metric) for cell in evidence.sides)
        or ("both sides read the same stored bytes" if evidence.is_one_topic else None)
    )


def _lower_rates(cells: Iterable[Cell]) -> str:
    lowered = dict.fromkeys(
        f"{number(workload.rate, 'msg/s')} in place of {number(workload.wanted_rate, 'msg/s')}"
        for workload in (cell.workload for cell in cells)
        if workload.is_rate_lowered
    )
    return f" To fit this host it ran at {', and '.join(lowered)}." if lowered else ""


def _why_undecided(evidence: Evidence, interval: Interval, bounds: Iterable[float], unit: str) -> str:
    crossed = " and ".join(bound_text(bound, unit) for bound in bounds if interval.includes(bound))
    hindrance = evidence.hindrance()
    remedy = f"Also, {hindrance.text}" if hindrance else "More rounds would narrow the interval"
    return f" After {evidence.count} rounds it could lie on either side of {crossed}. {remedy}."


def _outcome(claim: Claim, evidence: Evidence, interval: Interval) -> tuple[Outcome, Condition | None]:
    """With the condition that could explain it, if there is one."""
    above = float("-inf") if claim.above is None else claim.above
    below = float("inf") if claim.below is None else claim.below
    if above < interval.low and interval.high < below:
        return "reproduced", evidence.objection(above=claim.above, below=claim.below)
    if interval.high <= above:
        return "not-reproduced", evidence.objection(below=above, refutes=True)
    if interval.low >= below:
        return "not-reproduced", evidence.objection(above=below, refutes=True)
    return "inconclusive", None


def _unmet_need(claim: Claim, manifest: Manifest) -> str | None:
    have = host_resources(manifest.host, manifest.cpus)
    for need, least in claim.needs.items():
        if need not in have:
            return f"it needs {need}, which this fairlane cannot check"
        if have[need] < least and need == "memory":
            wanted, present = number(least / GIB, "GiB"), number(have[need] / GIB, "GiB")
            return f"it needs {wanted} of memory, and the host has {present}"
        if have[need] < least:
            return f"it needs {least:g} {need.replace('_', ' ')}, and this run had {have[need]}"
    return None


def _named(subject: Subject, beside: Subject | None = None) -> str:
    is_same_place = beside is not None and beside.scenario == subject.scenario
    return subject.client if is_same_place else f"{subject.client} in {subject.scenario}"


def _first(reasons: Iterable[str | None]) -> str | None:
    return next(filter(None, reasons), None)


def _result(
    claim: Claim, outcome: Outcome, reason: str, estimate: Estimate | None = None, flags: Iterable[str] = ()
) -> ClaimResult:
    low, high = (estimate and estimate.interval) or (None, None)
    return ClaimResult(
        id=claim.id,
        outcome=outcome,
        published=claim.published,
        measured=estimate.value if estimate else None,
        low=low,
        high=high,
        reason=reason,
        text=claim.text,
        metric=claim.metric,
        is_ratio=claim.over is not None,
        above=claim.above,
        below=claim.below,
        flags=list(flags),
    )
