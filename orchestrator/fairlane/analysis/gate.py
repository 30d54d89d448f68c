"""Judges each client against the baseline by the study's `gate:` limits."""

from dataclasses import dataclass
from typing import Literal

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell
from fairlane.analysis.comparisons import CLIENT, Comparison, compare_cells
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
    checks = []
    for scenario in analysis.scenarios.values():
        cells = [analysis.cells[scenario.id, entry.client] for entry in scenario.entries]
        if _applies(name, scenario.workload, cells):
            for cell in cells[1:]:
                [comparison] = compare_cells(cell, cells[0], [name], CLIENT)
                checks.append(_check(comparison, metric, bound, analysis.run.manifest.study.rounds))
    if not checks:
        raise InputError(
            f"{where} applies nowhere: no scenario measures it for two clients. Add such a scenario or "
            "client to the study, or take the limit out, and run it again."
        )
    return checks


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


def _check(comparison: Comparison, metric: Metric, bound: float, rounds: int) -> Check:
    ratio, interval = comparison.ratio, comparison.interval
    if ratio is None or interval is None:
        return Check(comparison, bound, "undecided", comparison.reason)
    outcome = _outcome(interval, metric, bound)
    if outcome == "undecided":
        needed = rounds_to_clear(ratio, interval, comparison.n, bound)
        advice = (
            f"about {needed} rounds would decide"
            if needed
            else f"not even {MOST_ROUNDS:,} rounds would decide"
        )
        return Check(comparison, bound, outcome, f"the interval crosses the limit; {advice}", needed)
    if outcome == "pass" and comparison.n < rounds:
        return Check(comparison, bound, "undecided", f"only {comparison.n} of {rounds} rounds gave a pair")
    return Check(comparison, bound, outcome)


def _outcome(interval: Interval, metric: Metric, bound: float) -> Outcome:
    beyond = [end < bound if metric.good == "high" else end > bound for end in interval]
    return "regression" if all(beyond) else "undecided" if any(beyond) else "pass"
