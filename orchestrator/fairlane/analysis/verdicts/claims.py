"""Tests a study's claims against its trials."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from fairlane.analysis.cells import Cell, Cells
from fairlane.analysis.numbers import bound_text, estimate_text, number
from fairlane.analysis.verdicts.conditions import Condition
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


@dataclass(frozen=True)
class JudgedClaim:
    """The parts that share an id, each with its own result."""

    parts: list[tuple[Claim, ClaimResult]]

    @cached_property
    def row(self) -> ClaimResult:
        results = [result for _, result in self.parts]
        # `published` stays with its own part's figures: beside another's, it would compare unlike things.
        ranked = sorted(results, key=lambda each: (PRECEDENCE.index(each.outcome), each.published is None))
        return ranked[0]._replace(
            reason=" ".join(dict.fromkeys(each.reason for each in ranked)),
            text=next((each.text for each in results if each.text), ""),
            flags=sorted({flag for each in results for flag in each.flags}),
        )


def judge_claims(manifest: Manifest, cells: Cells) -> list[JudgedClaim]:
    by_id: dict[str, JudgedClaim] = {}
    for claim in manifest.study.claims:
        by_id.setdefault(claim.id, JudgedClaim([])).parts.append((claim, _judge(claim, manifest, cells)))
    return list(by_id.values())


def _judge(claim: Claim, manifest: Manifest, cells: Cells) -> ClaimResult:
    if obstacle := _unmet_need(claim, manifest) or _left_out(claim, cells):
        return _result(claim, "untestable", f"Not tested: {obstacle}.")
    subjects = [cells[each.scenario, each.client] for each in claim.subjects]
    evidence = Evidence(claim.metric, *subjects)
    if obstacle := _obstacle(claim, evidence):
        return _result(claim, "untestable", f"Not tested: {obstacle}.")
    what = f"For {_named(claim.of)}, {METRICS[claim.metric].label}"
    estimate, flags = evidence.estimate, flags_between(subjects[0], subjects[-1])
    if evidence.lack or estimate is None or estimate.interval is None:
        reason = f"{what} has no interval: {evidence.lack}."
        return _result(claim, "inconclusive", reason, estimate and Estimate(estimate.value), flags)
    bounds = {
        word: bound for word, bound in (("above", claim.above), ("below", claim.below)) if bound is not None
    }
    unit = "x" if claim.over else METRICS[claim.metric].unit
    over = f" that of {_named(claim.over, claim.of)}" if claim.over else ""
    claimed = " and ".join(f"{word} {bound_text(bound, unit)}" for word, bound in bounds.items())
    reason = f"{what} is {estimate_text(estimate, bounds.values(), unit)}{over}; the claim is {claimed}."
    reason += (lowered := _lower_rates(subjects))
    outcome, objection = _outcome(claim, evidence, estimate.interval)
    if outcome == "not-reproduced" and lowered:
        return _result(claim, "untestable", f"{reason} A lower rate cannot refute it.", None, flags)
    if objection:
        return _result(claim, "untestable", f"{reason} That does not test it: {objection.text}.", None, flags)
    if outcome == "inconclusive":
        reason += _why_undecided(evidence, estimate.interval, bounds.values(), unit)
    return _result(claim, outcome, reason, estimate, flags)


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
