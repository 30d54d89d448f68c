"""A run's progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Column

from fairlane.common.clock import format_duration
from fairlane.runner.progress import Watcher


class PlainWatcher:
    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        """Each trial's line says as much."""


class BarWatcher:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("", total=None, left="")

    def say(self, line: str) -> None:
        self._progress.console.print(line, markup=False, highlight=False, emoji=False)

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        left = f"about {format_duration(left_s)} left"
        self._progress.update(
            self._task, description=doing, completed=done, total=total, left=left, refresh=True
        )


@contextmanager
def watching() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield PlainWatcher()
        return
    columns = (
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        TextColumn("{task.fields[left]}"),
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
    )
    # Drawn only between trials: a ticking bar would spend the orchestrator's CPU inside windows.
    with Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, expand=True
    ) as progress:
        yield BarWatcher(progress)
