"""One client's trials in one scenario, over all rounds."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from fairlane.analysis.numbers import number
from fairlane.clients.java_terms import GROUP_PROTOCOL, as_number
from fairlane.common.text import counted
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import JUDGED, METRICS, for_each_pod, metrics_of
from fairlane.model.sequential import ERROR_RATE, Stop
from fairlane.model.study import Broker
from fairlane.model.trial import Trial
from fairlane.model.workload import Pod, Role, Workload
from fairlane.results.reading import StoredRun

RoleSettings = dict[tuple[Role, str], str]
_SESSION_TIMEOUT = re.compile(r"session.?timeout", re.IGNORECASE)


@dataclass
class Cell:
    scenario: str
    client: str
    workload: Workload
    skip: str | None = None
    broker: Broker = field(default_factory=Broker)
    rounds: int = 0  # that were planned for it
    error_rate: float = ERROR_RATE  # of its intervals
    trials: list[Trial] = field(default_factory=list)
    measured: list[Trial] = field(default_factory=list)  # those that are ok, and were not profiled
    figures: dict[str, list[float]] = field(default_factory=dict)  # by metric, of every ok trial
    judged: dict[str, dict[int, float]] = field(default_factory=dict)  # by metric and round; none profiled
    flags: set[str] = field(default_factory=set)
    fault: Trial | None = None  # the first failure that the client caused
    killed: list[Trial] = field(default_factory=list)  # those in which a pod ran out of memory
    common: RoleSettings = field(default_factory=dict)  # in Java's names
    effective: RoleSettings = field(default_factory=dict)  # in the library's own
    versions: dict[str, str] = field(default_factory=dict)  # as its workers report them

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        if trial.status == "skipped":
            self.skip = self.skip or trial.reason or "no reason was stored"
        elif trial.status != "ok" and trial.blame == "client":
            self.fault = self.fault or trial
        elif trial.status == "ok":
            self._add_figures(trial)

    def _add_figures(self, trial: Trial) -> None:
        if not self.measured:
            for worker in trial.workers:
                self.common |= {(worker.role, key): value for key, value in worker.common.items()}
                self.effective |= {(worker.role, key): value for key, value in worker.effective.items()}
                if trial.entry.of(worker.role) is trial.entry:
                    self.versions |= worker.versions
        self.flags.update(trial.flags)
        if not trial.is_measured:
            self.killed.append(trial)
        elif "profiled" not in trial.flags:
            self.measured.append(trial)
        for metric, value in figures_of(trial).items():
            self.figures.setdefault(metric, []).append(value)
            if "profiled" not in trial.flags:
                self.judged.setdefault(metric, {})[trial.round] = value

    @property
    def hosts(self) -> dict[int, str | None]:
        """By round."""
        return {trial.round: trial.host for trial in self.measured}

    @property
    def pods(self) -> list[Pod]:
        return self.trials[0].entry.pods if self.trials else []

    @property
    def memory_kills(self) -> str:
        """Follows the client's name. Empty if there were none."""
        rounds = f"{len(self.killed)} of {counted(len(self.trials), 'round')}"
        return f"ran out of memory in {rounds}" if self.killed else ""

    def limited_figure(self, metric: str) -> str:
        return for_each_pod(metric) if self.pods else metric

    @property
    def is_cold_by_choice(self) -> bool:
        """Whoever fixes the warm-up gets a verdict even so, and must be told."""
        return "cold" in self.flags and not self.workload.warmup.is_auto

    @property
    def session_timeout_s(self) -> float | None:
        """Only where a consumer was killed. Every harness reports it in milliseconds."""
        if all(fault.do != "kill-consumer" for fault in self.workload.faults):
            return None
        if self.common.get(("consume", GROUP_PROTOCOL)) == "consumer":
            return None  # the broker's
        named = (
            value
            for (role, name), value in self.effective.items()
            if role == "consume" and _SESSION_TIMEOUT.search(name)
        )
        return next((each / 1000 for each in map(as_number, named) if each), None)

    def typical(self, metric: str) -> float | None:
        return median(self.figures[metric]) if metric in self.figures else None

    def readings(self, role: Role, own_settings: Mapping[str, str]) -> dict[str, float | None]:
        """What a hypothesis can ask about: figures, and settings by Java's name or the library's."""
        settings = {
            **own_settings,
            **{name: value for (of, name), value in self.common.items() if of == role},
        }
        numbers = {name: as_number(value) for name, value in settings.items()}
        return numbers | {metric: self.typical(metric) for metric in self.figures}

    def why_missing(self, metric: str) -> str | None:
        """Why no trial has this figure, or None when one has."""
        if metric in self.figures:
            return None
        who = f"{self.client} in {self.scenario}"
        if self.skip:
            return f"{who} was skipped: {self.skip}"
        if not self.trials:
            return f"{who} did not run"
        if self.killed and not self.measured:
            return f"{who} {self.memory_kills}"
        if not self.figures:
            return f"no trial of {who} succeeded: {self.trials[0].reason or 'no reason was stored'}"
        cause = next((trial.unavailable[metric] for trial in self.trials if metric in trial.unavailable), "")
        return f"{who} has no {METRICS[metric].label}" + (f": {cause}" if cause else "")

    def why_unjudged(self, metric: str) -> str | None:
        """Why this figure may not be judged, however many rounds there are."""
        if self.fault:
            # The rounds that are left are the ones it survived, which would flatter it.
            return f"{self.client} failed in round {self.fault.round} of {self.scenario}"
        if self.killed:
            return f"{self.client} {self.memory_kills} of {self.scenario}"
        lacking = next((trial for trial in self.trials if metric in trial.unavailable), None)
        if lacking and metric == "max_rate":
            return f"no rate held for {self.client} in round {lacking.round} of {self.scenario}"
        if lacking and metric in metrics_of("duration", "outage"):
            where = f"in round {lacking.round} of {self.scenario}"
            return f"{self.client} has no {METRICS[metric].label} {where}: {lacking.unavailable[metric]}"
        if metric in self.figures and metric not in self.judged:
            return f"{self.client} was profiled"
        return self.why_missing(metric)


Cells = dict[tuple[str, str], Cell]


def cells_of(run: StoredRun) -> Cells:
    """By scenario id and client, in the study's order. A cell that has not run yet is there, empty."""
    cells = {
        (scenario.id, entry.client): Cell(
            scenario.id, entry.client, scenario.workload, entry.skip, scenario.broker
        )
        for scenario in run.manifest.study.scenarios
        for entry in scenario.entries
    }
    for trial in run.trials:
        key = trial.scenario, trial.client
        if key not in cells:
            cells[key] = Cell(*key, trial.workload)
        cells[key].add(trial)
    for key, cell in cells.items():
        cell.rounds = run.manifest.rounds_of(*key)
        if plan := run.manifest.sequential:
            so_far = Stop(rounds=max((trial.round for trial in cell.trials), default=0))
            cell.error_rate = plan.error_rate(plan.stop_of(*key) or so_far)
    return cells


def both_medians(cell: Cell, other: Cell, metric: str) -> str:
    """Such as "280k msg/s against 365k msg/s"."""
    return " against ".join(number(each.typical(metric), METRICS[metric].unit) for each in (cell, other))


def cell_of(trials: Sequence[Trial]) -> Cell:
    """Of one entry's follow-up trials."""
    cell = Cell(trials[0].scenario, trials[0].client, trials[0].workload)
    for trial in trials:
        cell.add(trial)
    return cell


def figures_of(trial: Trial) -> dict[str, float]:
    if trial.status != "ok":
        return {}
    return {name: value for name, value in trial.figures.items() if name in METRICS and math.isfinite(value)}


def headline_metric(workload: Workload) -> str:
    return workload.goal or kind_of(workload).headline


def judged_metrics(cells: Iterable[Cell], workload: Workload) -> list[str]:
    """The metrics with a direction that any of the cells has, and always the headline."""
    if kind_of(workload).searches_rate:
        return list(dict.fromkeys(["max_rate", headline_metric(workload)]))
    present = {headline_metric(workload)}.union(*(cell.figures for cell in cells))
    return [name for name in JUDGED if name in present]
