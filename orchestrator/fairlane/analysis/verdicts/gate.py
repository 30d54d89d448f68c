"""Judges a run by its study's `gate`: each client against the baseline, and against absolute limits."""

from dataclasses import dataclass, field

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell
from fairlane.analysis.settings import ChangedDefault, changed_defaults
from fairlane.analysis.verdicts.checks import Check, check, check_count
from fairlane.analysis.verdicts.conditions import fell_behind
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.analysis.verdicts.statistics import edge
from fairlane.common.errors import Exit, InputError
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import COUNTS, JUDGED, METRICS, OF_MEMBER_FAULTS, OF_PODS, THROUGHPUTS
from fairlane.model.workload import Workload


@dataclass
class Gate:
    changed_defaults: list[ChangedDefault]
    unfinished: str | None  # how much of a partial run there is
    checks: list[Check] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)  # limits that test nothing

    @property
    def exit_code(self) -> Exit:
        outcomes = {each.outcome for each in self.checks}
        if "regression" in outcomes:
            return Exit.REGRESSION
        return Exit.UNDECIDED if "undecided" in outcomes or self.unfinished or self.mistakes else Exit.OK


def judge_gate(analysis: Analysis) -> Gate:
    """Raises InputError if the study has no gate, or a limit that tests nothing."""
    manifest = analysis.run.folder.manifest
    if (gate := gate_of(analysis)) is None:
        raise InputError(
            f"The study in {manifest} has no `gate`. Add limits to it, such as "
            "`gate: {msgs_per_s: 15%, e2e_p99_ms: 20ms}`, and run it again."
        )
    if gate.mistakes:
        raise InputError("\n".join(f"{manifest}: {mistake}" for mistake in gate.mistakes))
    return gate


def gate_of(analysis: Analysis) -> Gate | None:
    run, study = analysis.run, analysis.run.manifest.study
    if not study.gate and not study.absolute_gate:
        return None
    unfinished = f"{len(run.trials):,} of {run.manifest.planned_trials:,} trials" if run.is_partial else None
    gate = Gate(changed_defaults(analysis), unfinished)
    for limits, add in ((study.gate, _add_relative), (study.absolute_gate, _add_absolute)):
        for name, limit in limits.items():
            if name in (*JUDGED, *COUNTS):
                add(gate, analysis, name, limit)
            else:
                gate.mistakes.append(
                    f"gate.{name} is not a metric that can get better or worse. "
                    f"Gate one of {', '.join(JUDGED)}."
                )
    return gate


def _add_relative(gate: Gate, analysis: Analysis, name: str, share: float) -> None:
    limit = edge(-share if METRICS[name].good == "high" else share)
    is_tested = is_paced = False
    for baseline, *others in _scenarios_measuring(analysis, name):
        for cell in others:
            result = check(Evidence(name, cell, baseline), limit)
            if name not in THROUGHPUTS or not cell.workload.rate:
                is_tested = True
                gate.checks.append(result)
                continue
            # Holding a fixed rate proves nothing of throughput, but failing to hold it does.
            is_paced = True
            if result.outcome == "regression" or cell.fault or _may_be_slower(result, cell):
                gate.checks.append(result)
    if not is_tested:
        gate.mistakes.append(
            f"gate.{name} applies nowhere: at a fixed `rate`, throughput only restates the rate. Add a "
            "scenario without `rate`, or gate a latency such as e2e_p99_ms instead, and run the study again."
            if is_paced
            else f"gate.{name} applies nowhere: no scenario measures it for two clients. Add such a scenario "
            "or client, or give a value in place of the percentage, and run the study again."
        )


def _add_absolute(gate: Gate, analysis: Analysis, name: str, limit: float) -> None:
    checks = [
        check_count(cell, name, limit)
        if name in COUNTS
        else check(Evidence(cell.limited_figure(name), cell), limit)
        for cells in _scenarios_measuring(analysis, name)
        for cell in cells
        if not _is_paced_below(cell.workload, name, limit)
    ]
    gate.checks += checks
    if not checks:
        what = "runs unpaced, or at that rate" if name in THROUGHPUTS else "measures it"
        gate.mistakes.append(
            f"gate.{name} applies nowhere: no scenario {what}. Add one, or take the limit out, "
            "and run the study again."
        )


def _is_paced_below(workload: Workload, metric: str, limit: float) -> bool:
    """No client could reach the limit there."""
    if metric not in THROUGHPUTS or not workload.rate:
        return False
    return workload.rate * (workload.payload.mean_size / 1e6 if metric == "mb_per_s" else 1) < limit


def _may_be_slower(result: Check, cell: Cell) -> bool:
    interval = result.estimate and result.estimate.interval
    return bool(interval and interval.low < result.limit and fell_behind(cell, result.metric))


def _scenarios_measuring(analysis: Analysis, metric: str) -> list[list[Cell]]:
    by_scenario = (analysis.cells_in(scenario) for scenario in analysis.scenarios.values())
    return [cells for cells in by_scenario if _measures(metric, cells[0].workload, cells)]


def _measures(metric: str, workload: Workload, cells: list[Cell]) -> bool:
    """Asks the workload too: a scenario whose trials all failed has no figure, and must not slip through."""
    if metric in OF_PODS:
        return any(cell.pods for cell in cells)
    if metric in OF_MEMBER_FAULTS and all(fault.hits_broker for fault in workload.faults):
        return False
    if metric == "evictions":
        return bool(workload.groups)
    if kind_of(workload).searches_rate:
        return metric == "max_rate"
    if any(metric in trial.figures or metric in trial.unavailable for cell in cells for trial in cell.trials):
        return True
    return metric in THROUGHPUTS or kind_of(workload).measures(metric, has_rate=bool(workload.rate))
