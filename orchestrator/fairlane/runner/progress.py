"""Tells the run's log, and whoever watches, how it goes."""

import re
import time
from contextlib import suppress
from datetime import datetime
from typing import Protocol

from fairlane.common.clock import seconds_since
from fairlane.common.text import format_figure, printable_lines
from fairlane.model.metrics import COUNTS, METRICS
from fairlane.model.trial import Trial
from fairlane.results.folder import RunFolder

_LONGEST_SILENCE_S = 30
_TOLD_FIGURES = {
    "max_rate": "at most {} msg/s",
    "drain_s": "caught up in {} s",
    "msgs_per_s": "{} msg/s",
    "e2e_p50_ms": "p50 {} ms",
    "e2e_p99_ms": "p99 {} ms",
    "recovery_ms": "recovered in {} ms",
}


class Watcher(Protocol):
    def say(self, line: str, trial: Trial | None = None) -> None:
        """`trial` is the measured one that the line tells of."""

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        """The present state, which replaces the last."""


class Progress:
    def __init__(self, folder: RunFolder, watcher: Watcher | None) -> None:
        self._log = folder.run_log
        self._watcher = watcher
        self._shown, self._said_ns = ("", 0, 0, 0.0), time.monotonic_ns()

    def say(self, text: str, trial: Trial | None = None) -> None:
        line, self._said_ns = printable_lines(text), time.monotonic_ns()
        # Neither a full disk nor a closed terminal may end a run by way of its log.
        with suppress(OSError), self._log.open("a", encoding="utf-8") as log:
            log.write(f"{datetime.now():%H:%M:%S} {line}\n")
        if self._watcher:
            with suppress(OSError):
                self._watcher.say(line, trial)

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        self._shown = doing, done, total, left_s
        self._draw(doing)

    def meanwhile(self, state: str) -> None:
        if state.startswith("warming up"):  # drawing inside a window would cost the trial
            self._draw(f"{self._shown[0]}: {state}")
        if seconds_since(self._said_ns) >= _LONGEST_SILENCE_S:
            self.say(f"  {self._shown[0]}: {state}")

    def _draw(self, doing: str) -> None:
        if self._watcher:
            with suppress(OSError):
                self._watcher.show(doing, *self._shown[1:])


def describe(trial: Trial) -> str:
    if trial.status != "ok":
        return f"{trial.scenario}, {trial.client}: {trial.status}: {trial.reason}"
    figures = [
        form.format(format_figure(trial.figures[name]))
        for name, form in _TOLD_FIGURES.items()
        if name in trial.figures and not (trial.steps and name == "msgs_per_s")
    ]
    if (goal := trial.workload.goal) and goal in trial.figures and goal not in _TOLD_FIGURES:
        figures.append(f"{METRICS[goal].label} {format_figure(trial.figures[goal])} {METRICS[goal].unit}")
    figures += (
        _count(trial.figures[name], METRICS[name].label) for name in COUNTS if trial.figures.get(name)
    )
    flags = f" [{', '.join(trial.flags)}]" if trial.flags else ""
    return f"{trial.scenario}, {trial.client}: {', '.join(figures) or 'ok'}{flags}"


def _count(count: float, plural: str) -> str:
    noun = re.sub(r"s\b", "", plural, count=1) if count == 1 else plural
    return f"{count:,.0f} {noun}"
