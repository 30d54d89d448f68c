"""What `fairlane profile` found: each client's stacks in CPU time a message, and how two of them differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple, TypeVar

from fairlane.analysis import Analysis, headline_metric
from fairlane.analysis.cells import Cell
from fairlane.analysis.profiles.frames import Purpose, function_of, purpose_of
from fairlane.clients import library_here
from fairlane.model.study import references_of
from fairlane.results.follow_ups import FollowUps
from fairlane.results.stacks import Stack, parse_folded

_CPU = "cpu_s_per_million"  # which is also microseconds a message
_MOST_SCENARIOS = 3
_C_FUNCTION = re.compile(r"^\w[^;(=]*?(\w+)\([^;]*?\{$", re.MULTILINE)
Key = tuple[str, str]  # a scenario's id and a client
T = TypeVar("T")


class FunctionRow(NamedTuple):
    scenario: str
    client: str
    function: str
    cpu_us_per_message: float
    change_us_per_message: float | None  # None where nothing of the same library is there to compare with


@dataclass(frozen=True)
class Profile:
    scenario: str
    client: str
    path: Path  # of its folded stacks
    samples: int
    stacks: dict[Stack, float]  # in microseconds of CPU a message
    harness_functions: frozenset[str] = frozenset()
    base: "Profile | None" = None  # another build or other settings of the same library

    @property
    def total(self) -> float:
        return sum(self.stacks.values())

    @property
    def base_name(self) -> str:
        assert self.base
        return self.base.client if self.base.scenario == self.scenario else self.base.scenario

    @cached_property
    def functions(self) -> dict[str, float]:
        return self._summed(function_of)

    @cached_property
    def purposes(self) -> dict[Purpose, float]:
        return self._summed(lambda stack: purpose_of(stack, self.harness_functions))

    @cached_property
    def rows(self) -> list[FunctionRow]:
        before = self.base.functions if self.base else {}
        now = dict.fromkeys(before, 0.0) | self.functions
        return largest_first(
            [
                FunctionRow(
                    self.scenario, self.client, name, us, us - before.get(name, 0) if self.base else None
                )
                for name, us in now.items()
            ]
        )

    def _summed(self, key_of: Callable[[Stack], T]) -> dict[T, float]:
        sums: defaultdict[T, float] = defaultdict(float)
        for stack, us in self.stacks.items():
            sums[key_of(stack[1:])] += us
        return dict(sums)


def largest_first(rows: Sequence[FunctionRow]) -> list[FunctionRow]:
    return sorted(rows, key=lambda row: (-abs(row.change_us_per_message or 0), -row.cpu_us_per_message))


def can_profile(cell: Cell) -> bool:
    return any(cell.judged.get(_CPU, {}).values())


def widest_gaps(analysis: Analysis) -> list[Key]:
    """Both sides of the widest clear gaps, or else of the widest ratio, or else the first scenario."""
    rows = [
        row
        for row in analysis.comparison_rows
        if row.ratio and row.metric == headline_metric(analysis.scenarios[row.scenario].workload)
    ]
    rows.sort(key=lambda row: -row.size)
    rows = [row for row in rows if row.has_winner] or rows[:1]
    widest = list(dict.fromkeys(row.scenario for row in rows))[:_MOST_SCENARIOS]
    sides = [side for row in rows if row.scenario in widest for side in (row[2:4], row[:2])]
    measured = [key for key, cell in analysis.cells.items() if can_profile(cell)]
    return [key for key in measured if key in sides] or [key for key in measured if key[0] == measured[0][0]]


def profiles_of(analysis: Analysis) -> list[Profile]:
    """In the study's order."""
    follow_ups = FollowUps(analysis.run.folder, "profile")
    paths = {
        (trial.scenario, trial.client): follow_ups.folder.stacks(trial.files)
        for trial in follow_ups.trials()
        if trial.is_measured and trial.purpose == "measure" and trial.files
    }
    found: dict[Key, Profile] = {}
    for key, cell in analysis.cells.items():
        if key in paths and can_profile(cell):
            with suppress(FileNotFoundError):
                found[key] = _read(analysis, cell, paths[key])
    return [
        replace(profile, base=next((found[each] for each in _bases(analysis, *key) if each in found), None))
        for key, profile in found.items()
    ]


def _bases(analysis: Analysis, scenario_id: str, client: str) -> Iterator[Key]:
    study = analysis.run.manifest.study
    for entry in analysis.scenarios[scenario_id].entries:
        if entry.client == client:
            break
        if study.client(entry.client).library == study.client(client).library:
            yield scenario_id, entry.client
    yield from ((first.id, client) for first in references_of(study.scenarios)[scenario_id].values())


def _read(analysis: Analysis, cell: Cell, path: Path) -> Profile:
    """The samples give the shares, and the run's own rounds the total, since a profiler costs time itself."""
    counts = parse_folded(path.read_text(encoding="utf-8", errors="replace"))
    total_us = geometric_mean(filter(None, cell.judged[_CPU].values()))
    samples, seconds = Counter[str](), defaultdict[str, float](float)
    for stack, count in counts.items():
        samples[stack[0]] += count
    for thread in (
        thread for trial in cell.measured for thread in trial.threads if thread.process in samples
    ):
        seconds[thread.process] += thread.cores
    shares = seconds if sum(seconds.values()) else samples
    each_us = {
        name: total_us * shares[name] / sum(shares.values()) / count for name, count in samples.items()
    }
    stacks = {stack: count * each_us[stack[0]] for stack, count in counts.items() if stack[1:]}
    library = library_here(analysis.run.manifest.study.client(cell.client).library)
    files = library.source.glob("src/*.[ch]") if library else ()
    in_c = frozenset(name for file in files for name in _C_FUNCTION.findall(file.read_text(errors="replace")))
    return Profile(cell.scenario, cell.client, path, counts.total(), stacks, in_c)
