"""A run's progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from statistics import median

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Column, Table
from rich.text import Text

from fairlane.common.clock import format_duration
from fairlane.common.text import counted, format_figure, printable
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import METRICS
from fairlane.model.trial import Trial
from fairlane.runner.progress import Watcher


class PlainWatcher:
    def say(self, line: str, trial: Trial | None = None) -> None:
        print(line, file=sys.stderr, flush=True)

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        """Each trial's line says as much."""


class BarWatcher:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("", total=None, left="")

    def say(self, line: str, trial: Trial | None = None) -> None:
        self._progress.console.print(line, markup=False, highlight=False, emoji=False)

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        left = f"about {format_duration(left_s)} left"
        self._progress.update(
            self._task, description=doing, completed=done, total=total, left=left, refresh=True
        )


class FiguresWatcher(BarWatcher):
    """Keeps each client's median so far above the bar, in place of a line for each trial."""

    def __init__(self, progress: "_Display") -> None:
        super().__init__(progress)
        self._display = progress
        self._figures: dict[tuple[str, str, str], list[float]] = {}

    def say(self, line: str, trial: Trial | None = None) -> None:
        metric = trial.workload.goal or kind_of(trial.workload).headline if trial else ""
        if not trial or metric not in trial.figures:
            super().say(line)
            return
        self._figures.setdefault((trial.scenario, trial.client, metric), []).append(trial.figures[metric])
        self._display.above = Table.grid(
            Column(), Column(), Column(justify="right"), Column(), padding=(0, 2)
        )
        for (scenario, client, name), values in sorted(self._figures.items()):
            figure = f"{format_figure(median(values))} {METRICS[name].unit}"
            texts = scenario, client, figure, f"{METRICS[name].words.topic}, {counted(len(values), 'round')}"
            self._display.above.add_row(*(Text(printable(each)) for each in texts))
        self._display.refresh()


class _Display(Progress):
    above: Table | None = None

    def get_renderables(self) -> Iterable[RenderableType]:
        return [*([self.above] if self.above else []), *super().get_renderables()]


@contextmanager
def watching(*, shows_figures: bool = False) -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield PlainWatcher()
        return
    columns = (
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        TextColumn("{task.fields[left]}"),
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
    )
    # Drawn only outside windows: a ticking bar would spend the orchestrator's CPU inside them.
    with _Display(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, expand=True
    ) as progress:
        yield FiguresWatcher(progress) if shows_figures else BarWatcher(progress)
