"""After a round of a sequential run: which clients need no more. `python -m` prints that as JSON."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from fairlane.analysis import Analysis
from fairlane.analysis.cells import headline_metric
from fairlane.analysis.verdicts.checks import Check
from fairlane.analysis.verdicts.choice import limit_checks
from fairlane.analysis.verdicts.gate import gate_of
from fairlane.analysis.verdicts.statistics import Interval, log_half_width
from fairlane.model.sequential import Stop, Stops
from fairlane.results.folder import RunFolder
from fairlane.results.reading import StoredRun, read_run

Key = tuple[str, str]  # a scenario's id and a client


class Question(NamedTuple):
    """A headline comparison, a part of a claim, or a check of a gate or a limit."""

    sides: tuple[Key, ...]
    interval: Interval | None
    is_decided: bool  # or no number of rounds could decide it


def stops_after(run: StoredRun, round_: int) -> Stops:
    plan = run.manifest.sequential
    assert plan
    running = run.manifest.unstopped
    # Judged as they would stand if all stopped here, so that the report shows what the look saw.
    as_if = plan.with_stops(_stops(dict.fromkeys(running, Stop(rounds=round_, is_early=True))))
    analysis = Analysis(replace(run, manifest=run.manifest.model_copy(update={"sequential": as_if})))
    questions = [each for each in _questions(analysis) if set(each.sides) <= set(running)]
    asked = {side for each in questions for side in each.sides}
    unsettled = {
        side for each in questions if not _is_settled(analysis, each, plan.precision) for side in each.sides
    }
    stops = {}
    for key in running:
        is_due = round_ >= plan.usual_rounds
        if key not in asked and is_due:
            stops[key] = Stop(rounds=round_)
        elif (
            key in asked - unsettled
            and round_ in plan.looks
            and (is_due or not analysis.cells[key].workload.faults)
        ):
            stops[key] = Stop(rounds=round_, is_early=True)
    return _stops(stops)


def _is_settled(analysis: Analysis, question: Question, precision: float | None) -> bool:
    cells, interval = [analysis.cells[side] for side in question.sides], question.interval
    if question.is_decided or any(cell.skip or cell.fault or cell.killed for cell in cells):
        return True
    return bool(
        precision and interval and interval.low > 0 and log_half_width(interval) <= math.log1p(precision)
    )


def _questions(analysis: Analysis) -> Iterator[Question]:
    for row in analysis.comparison_rows:
        if row.metric == headline_metric(analysis.scenarios[row.scenario].workload):
            # A busy host passes. Any other reason to withhold a verdict would be there in later rounds too.
            is_open = row.verdict == "inconclusive" or row.withheld == "noisy-host"
            yield Question((row[:2], row[2:4]), row.interval, not is_open)
    for claim, result, _ in (part for each in analysis.judged_claims for part in each.parts):
        interval = None if result.low is None or result.high is None else Interval(result.low, result.high)
        sides = tuple((each.scenario, each.client) for each in claim.subjects)
        yield Question(sides, interval, result.outcome != "inconclusive" or interval is None)
    gate = gate_of(analysis)
    limits = (each for cell in analysis.cells.values() for each in limit_checks(cell))
    yield from map(_of_check, (*(gate.checks if gate else ()), *limits))


def _of_check(check: Check) -> Question:
    interval = check.estimate.interval if check.estimate else None
    sides = tuple((check.scenario, client) for client in (check.client, check.baseline) if client)
    return Question(sides, interval, check.outcome != "undecided" or interval is None)


def _stops(by_key: dict[Key, Stop]) -> Stops:
    stops: Stops = {}
    for (scenario_id, client), stop in by_key.items():
        stops.setdefault(scenario_id, {})[client] = stop
    return stops


if __name__ == "__main__":
    found = stops_after(read_run(RunFolder(Path(sys.argv[1]))), int(sys.argv[2]))
    print(TypeAdapter(Stops).dump_json(found).decode())
