"""The runs of a study in which a client gave no figures, which no step in a figure could show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell, headline_metric
from fairlane.analysis.verdicts.conditions import fell_behind
from fairlane.results.history import DatedRun

State = Literal["ok", "failed", "skipped", "behind"]


class Health(NamedTuple):
    """Of one client in one scenario of one run."""

    night: DatedRun
    scenario: str
    client: str
    state: State
    reason: str = ""


@dataclass(frozen=True)
class Lapse:
    runs: Sequence[Health]  # in a row
    has_worked: bool  # before them
    is_over: bool

    @property
    def latest(self) -> Health:
        return self.runs[-1]


def health_in(analysis: Analysis, night: DatedRun) -> Iterator[Health]:
    """A client that did not run, or that only the host kept from running, tells nothing."""
    unfit = {
        (trial.scenario, trial.client): trial.reason or ""
        for trial in analysis.run.records
        if trial.purpose == "preflight" and trial.blame == "client"
    }
    for key, cell in analysis.cells.items():
        if cell.fault:
            yield Health(night, *key, "failed", cell.fault.reason or "")
        elif cell.figures:
            reason = _why_behind(cell)
            yield Health(night, *key, "behind" if reason else "ok", reason or "")
        elif key in unfit:
            yield Health(night, *key, "failed", unfit[key])
        elif cell.skip:
            yield Health(night, *key, "skipped", cell.skip)


def _why_behind(cell: Cell) -> str | None:
    if not cell.measured:
        return None  # it was profiled
    metric = headline_metric(cell.workload)
    behind = fell_behind(cell, metric)
    return behind.cause if behind else cell.why_unjudged(metric)


def lapses_of(runs: Sequence[Health]) -> Iterator[Lapse]:
    """From one client's runs in one scenario, oldest first. What it never could do is no news."""
    stretches = [list(group) for _, group in groupby(runs, lambda run: run.state == "ok")]
    for place, stretch in enumerate(stretches):
        state = stretch[-1].state
        if state == "failed" or (state != "ok" and place > 0):
            yield Lapse(stretch, has_worked=place > 0, is_over=stretch is not stretches[-1])
