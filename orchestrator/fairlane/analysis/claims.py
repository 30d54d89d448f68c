"""Tests a study's claims against its trials."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from fairlane.analysis.cells import Cell, Cells
from fairlane.analysis.comparisons import CLIENT, compare_cells, too_few
from fairlane.analysis.numbers import against_edges, number
from fairlane.analysis.statistics import Estimate, Interval, geometric_mean, mean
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


class _Measurement(NamedTuple):
    estimate: Estimate | None
    doubt: str | None  # why it has no interval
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
    subjects = [_cell(subject, cells) for subject in (claim.of, claim.over) if subject]
    obstacle = _unmet_need(claim, manifest) or _first(cell.why_missing(claim.metric) for cell in subjects)
    if claim.above is None and claim.below is None:
        obstacle = "it has no bound"
    if obstacle:
        return _result(claim, "untestable", f"Not tested: {obstacle}.", _Measurement(None, None, []))
    measurement = _ratio(claim.metric, *subjects) if claim.over else _level(claim.metric, subjects[0])
    what = f"{claim.metric} of " + " over ".join(f"{cell.client} {cell.scenario}" for cell in subjects)
    estimate = measurement.estimate
    if estimate is None or estimate.interval is None:
        return _result(claim, "inconclusive", f"{what} has no interval: {measurement.doubt}.", measurement)
    bounds = {
        word: bound for word, bound in (("above", claim.above), ("below", claim.below)) if bound is not None
    }
    value, low, high = against_edges((estimate.value, *estimate.interval), bounds.values())
    unit = "x" if claim.over else f" {METRICS[claim.metric].unit}".rstrip()
    claimed = " and ".join(f"{word} {bound:,.12g}" for word, bound in bounds.items())
    reason = f"{what} is {value}{unit} ({low} to {high}); claimed {claimed}."
    return _result(claim, _outcome(claim, estimate.interval), reason, measurement)


def _outcome(claim: Claim, interval: Interval) -> Outcome:
    above = float("-inf") if claim.above is None else claim.above
    below = float("inf") if claim.below is None else claim.below
    if above < interval.low and interval.high < below:
        return "reproduced"
    return "not-reproduced" if interval.high <= above or interval.low >= below else "inconclusive"


def _ratio(metric: str, cell: Cell, baseline: Cell) -> _Measurement:
    [row] = compare_cells(cell, baseline, [metric], CLIENT)
    return _Measurement(
        None if row.ratio is None else Estimate(row.ratio, row.interval), row.reason, row.flags
    )


def _level(metric: str, cell: Cell) -> _Measurement:
    values = list(cell.judged.get(metric, {}).values())
    doubt = cell.why_unjudged(metric) or too_few(len(values))
    if not values:
        return _Measurement(None, doubt, sorted(cell.flags))
    # Zero has no log, and is a usual value of a share or a count.
    estimate = geometric_mean(values) if min(values) > 0 else mean(values)
    return _Measurement(Estimate(estimate.value) if doubt else estimate, doubt, sorted(cell.flags))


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


def _cell(subject: Subject, cells: Cells) -> Cell:
    return cells.get((subject.scenario, subject.client)) or Cell(subject.scenario, subject.client)


def _first(reasons: Iterable[str | None]) -> str | None:
    return next(filter(None, reasons), None)


def _result(claim: Claim, outcome: Outcome, reason: str, measurement: _Measurement) -> ClaimResult:
    measured, interval = measurement.estimate or (None, None)
    low, high = interval or (None, None)
    return ClaimResult(
        id=claim.id,
        outcome=outcome,
        published=claim.published,
        measured=measured,
        low=low,
        high=high,
        reason=reason,
        text=claim.text,
        metric=claim.metric,
        is_ratio=claim.over is not None,
        above=claim.above,
        below=claim.below,
        flags=measurement.flags,
    )
