"""How well two hours of the published study were spent. It reads results/example, or RUN=folder."""

import math
import os
from collections.abc import Iterator
from datetime import datetime
from statistics import median

import fairlane
from bench.support import show
from fairlane.analysis.cells import Cells
from fairlane.analysis.verdicts.claims import ClaimResult
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.common.files import bundled
from fairlane.model.study import Claim
from fairlane.results.journal import Journal

# The findings that release 0.2.0 left undecided, each with the log of its widest interval's span.
_WIDTHS_BEFORE: dict[str, float] = {
    "A1": 0.292,
    "A2": 0.155,
    "A3": 0.608,
    "A4": 0.256,
    "A5": 0.193,
    "A6": 0.498,
    "A10": 0.201,
    "A12": 0.278,
    "A18": 3.05,
}


def measure() -> Iterator[bool]:
    analysis = fairlane.load(os.environ.get("RUN") or bundled("results") / "example")
    events = Journal(analysis.run.folder).read()
    began, ended = (
        datetime.fromisoformat(next(each.at for each in events if each.event == name))
        for name in ("started", "finished")
    )
    windows_s = sum(trial.phases_s.get("window", 0) for trial in analysis.run.trials)
    yield show("time outside windows", 100 * (1 - windows_s / (ended - began).total_seconds()), 55, "%")
    parts = {each.row.id: each.parts for each in analysis.judged_claims}
    widths = [max(_width(part.claim, analysis.cells) for part in parts[name]) for name in _WIDTHS_BEFORE]
    yield show(
        "median interval, over that of 0.2.0", median(widths) / median(_WIDTHS_BEFORE.values()), 0.5, "x"
    )
    undecided = [each.row.id for each in analysis.judged_claims if each.row.outcome == "inconclusive"]
    yield show("undecided findings", len(undecided), 4, "", ", ".join(undecided))
    for name in undecided:
        distance = max(
            _from_bound(part.result) for part in parts[name] if part.result.outcome == "inconclusive"
        )
        yield show(f"{name}: from its nearest bound", 100 * distance, 5, "%")


def _width(claim: Claim, cells: Cells) -> float:
    """From the trials, since the row of an untestable claim has no interval."""
    estimate = Evidence(
        claim.metric, *(cells[each.scenario, each.client] for each in claim.subjects)
    ).estimate
    if not (estimate and estimate.interval):
        return math.inf
    return math.log(estimate.interval.high / estimate.interval.low)


def _from_bound(part: ClaimResult) -> float:
    return min(abs((part.measured or 0) / bound - 1) for bound in (part.above, part.below) if bound)
