"""Tests a study's claims against its trials."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from fairlane.analysis.cells import Cells
from fairlane.analysis.conditions import Condition
from fairlane.analysis.fairness import flags_between
from fairlane.analysis.numbers import bound_text, estimate_text, number
from fairlane.analysis.rule import Evidence
from fairlane.analysis.statistics import Estimate, Interval
from fairlane.model.manifest import Manifest
from fairlane.model.metrics import METRICS
from fairlane.model.study import GIB, Claim, Subject

Outcome = Literal["not-reproduced", "untestable", "inconclusive", "reproduced"]
# Of the entries that share an id, the one whose outcome comes first here decides.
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


def judge_claims(manifest: Manifest, cells: Cells) -> list[ClaimResult]:
    by_id: dict[str, list[ClaimResult]] = {}
    for claim in manifest.study.claims:
        by_id.setdefault(claim.id, []).append(_judge(claim, manifest, cells))
    return [_combine(entries) for entries in by_id.values()]


def _combine(entries: list[ClaimResult]) -> ClaimResult:
    # `published` stays with its own entry's figures: beside another's, it would compare unlike things.
    ranked = sorted(entries, key=lambda entry: (PRECEDENCE.index(entry.outcome), entry.published is None))
    return ranked[0]._replace(
        reason=" ".join(dict.fromkeys(entry.reason for entry in ranked)),
        text=next((entry.text for entry in entries if entry.text), ""),
        flags=sorted({flag for entry in entries for flag in entry.flags}),
    )


def _judge(claim: Claim, manifest: Manifest, cells: Cells) -> ClaimResult:
    named = [subject for subject in (claim.of, claim.over) if subject]
    if absent := [each for each in named if (each.scenario, each.client) not in cells]:
        return _result(claim, "untestable", f"Not tested: this run left out {_named(absent[0])}.")
    subjects = [cells[each.scenario, each.client] for each in named]
    evidence = Evidence(claim.metric, *subjects)
    if obstacle := _obstacle(claim, manifest, evidence):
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
    outcome, objection = _outcome(claim, evidence, estimate.interval)
    if objection:
        return _result(claim, "untestable", f"{reason} That does not test it: {objection.text}.", None, flags)
    return _result(claim, outcome, reason, estimate, flags)


def _obstacle(claim: Claim, manifest: Manifest, evidence: Evidence) -> str | None:
    if claim.above is None and claim.below is None:
        return "it has no bound"
    return (
        _unmet_need(claim, manifest)
        or (evidence.barrier.text if evidence.barrier else None)
        or _first(cell.why_missing(claim.metric) for cell in evidence.sides)
        or ("both sides read the same stored bytes" if evidence.is_one_topic else None)
    )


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
    have = {
        "client_cores": manifest.cpus.client_cores,
        "broker_cores": manifest.cpus.broker_cores,
        "memory": manifest.host.memory_bytes,
    }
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
