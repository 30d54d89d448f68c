"""Judges each client against the baseline by the study's `gate:` limits."""

from dataclasses import dataclass
from typing import Literal

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell
from fairlane.analysis.comparisons import CLIENT, Comparison, comparison_of
from fairlane.analysis.conditions import THROUGHPUTS, fell_behind
from fairlane.analysis.rule import Evidence
from fairlane.analysis.settings import ChangedDefault, changed_defaults
from fairlane.analysis.statistics import MOST_ROUNDS, Interval, edge, rounds_to_clear
from fairlane.model.errors import Exit, InputError
from fairlane.model.metrics import METRICS, Metric
from fairlane.model.study import Workload

Outcome = Literal["regression", "undecided", "pass"]


@dataclass(frozen=True)
class Check:
    comparison: Comparison
    bound: float  # the worst ratio that is allowed
    outcome: Outcome
    reason: str | None = None  # why it is undecided
    rounds_needed: int | None = None


@dataclass(frozen=True)
class Gate:
    checks: list[Check]
    changed_defaults: list[ChangedDefault]
    unfinished: str | None  # how much of a partial run there is

    @property
    def exit_code(self) -> Exit:
        outcomes = {check.outcome for check in self.checks}
        if "regression" in outcomes:
            return Exit.REGRESSION
        return Exit.UNDECIDED if "undecided" in outcomes or self.unfinished else Exit.OK


def judge_gate(analysis: Analysis) -> Gate:
    run = analysis.run
    if not run.manifest.study.gate:
        raise InputError(
            f"The study in {run.folder.manifest} has no `gate`. Add limits to it, such as "
            "`gate: {msgs_per_s: 15%}`, and run it again."
        )
    checks = [
        check for name, share in run.manifest.study.gate.items() for check in _checks(analysis, name, share)
    ]
    unfinished = f"{len(run.trials):,} of {run.manifest.planned_trials:,} trials" if run.is_partial else None
    return Gate(checks, changed_defaults(analysis), unfinished)


def _checks(analysis: Analysis, name: str, share: float) -> list[Check]:
    where = f"gate.{name} in {analysis.run.folder.manifest}"
    metric = METRICS.get(name)
    if metric is None or metric.good is None:
        usable = ", ".join(metric.name for metric in METRICS.values() if metric.good)
        raise InputError(f"{where} is not a metric that can get better or worse. Gate one of {usable}.")
    bound = edge(-share if metric.good == "high" else share)
    checks, is_measured, is_paced = [], False, False
    for scenario in analysis.scenarios.values():
        baseline, *others = cells = [analysis.cells[scenario.id, entry.client] for entry in scenario.entries]
        if not _applies(name, scenario.workload, cells):
            continue
        for cell in others:
            check = _check(Evidence(name, cell, baseline), bound, analysis.run.manifest.study.rounds)
            if name not in THROUGHPUTS or not scenario.workload.rate:
                is_measured = True
                checks.append(check)
                continue
            # Holding a fixed rate proves nothing of throughput, but failing to hold it does.
            is_paced = True
            if check.outcome == "regression" or cell.fault or _may_be_slower(check, cell):
                checks.append(check)
    if is_paced and not is_measured:
        raise InputError(
            f"{where} applies nowhere: at a fixed `rate`, throughput only restates the rate. Add a scenario "
            "without `rate`, or gate a latency such as e2e_p99_ms instead, and run the study again."
        )
    if not is_measured:
        raise InputError(
            f"{where} applies nowhere: no scenario measures it for two clients. Add such a scenario or "
            "client to the study, or take the limit out, and run it again."
        )
    return checks


def _may_be_slower(check: Check, cell: Cell) -> bool:
    interval = check.comparison.interval
    return bool(interval and interval.low < check.bound and fell_behind(cell, check.comparison.metric))


def _applies(metric: str, workload: Workload, cells: list[Cell]) -> bool:
    """Asks the workload too: a scenario whose trials all failed has no figure, and must not slip through."""
    if workload.kind == "capacity":
        return metric == "max_rate"
    if any(metric in trial.figures or metric in trial.unavailable for cell in cells for trial in cell.trials):
        return True
    if metric.startswith("e2e_"):
        return workload.kind == "latency"
    if metric.startswith("ack_"):
        return workload.kind != "consume" and workload.rate is not None
    return metric != "max_rate"


def _check(evidence: Evidence, bound: float, rounds: int) -> Check:
    row, estimate, metric = comparison_of(evidence, CLIENT), evidence.estimate, METRICS[evidence.metric]
    if evidence.barrier or evidence.lack or estimate is None or (interval := estimate.interval) is None:
        return Check(row, bound, "undecided", row.reason)
    # The limit is another edge than the margin, so a withheld verdict may still pass or fail.
    row = row._replace(low=interval.low, high=interval.high)
    outcome = "pass" if evidence.is_one_topic else _outcome(interval, metric, bound)
    if outcome == "undecided":
        return _crossing(row, evidence, estimate.value, interval, bound)
    is_above = (outcome == "pass") == (metric.good == "high")
    if objection := evidence.objection(above=bound) if is_above else evidence.objection(below=bound):
        return Check(row, bound, "undecided", objection.text)
    if outcome == "pass" and row.n < rounds:
        return Check(row, bound, "undecided", f"only {row.n} of {rounds} rounds gave a pair")
    return Check(row, bound, outcome, row.reason if evidence.is_one_topic else None)


def _crossing(row: Comparison, evidence: Evidence, ratio: float, interval: Interval, bound: float) -> Check:
    opening = "the interval crosses the limit"
    if hindrance := evidence.hindrance():
        return Check(row, bound, "undecided", f"{opening}, and {hindrance.text}")
    needed = rounds_to_clear(ratio, interval, row.n, bound)
    advice = f"about {needed} rounds" if needed else f"not even {MOST_ROUNDS:,} rounds"
    return Check(row, bound, "undecided", f"{opening}; {advice} would decide", needed)


def _outcome(interval: Interval, metric: Metric, bound: float) -> Outcome:
    beyond = [end < bound if metric.good == "high" else end > bound for end in interval]
    return "regression" if all(beyond) else "undecided" if any(beyond) else "pass"
