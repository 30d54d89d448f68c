"""The clear gaps of a run: who is behind whom, by how much, and how noisily."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fairlane.analysis import Analysis
from fairlane.analysis.answers import answer_of, wording
from fairlane.analysis.bottlenecks.limit import symptoms_of
from fairlane.analysis.cells import Cell
from fairlane.analysis.verdicts.choice import clear_gaps
from fairlane.analysis.verdicts.comparisons import Comparison
from fairlane.analysis.verdicts.statistics import deviation_of_pairs
from fairlane.clients import Library, library_here
from fairlane.clients.reading_back import time_units
from fairlane.model.explanation import Finding, GapKey, LimitKind, Standing, Topic, gap_key
from fairlane.model.metrics import COSTS, METRICS, metrics_of
from fairlane.model.study import Client, Entry, Scenario
from fairlane.model.workload import Role

_LEAST_NOISE = 0.05  # a few rounds can agree by luck


@dataclass(frozen=True)
class Side:
    analysis: Analysis
    cell: Cell
    entry: Entry

    @property
    def name(self) -> str:
        return self.entry.client

    @property
    def limit(self) -> LimitKind:
        return self.analysis.limit(self.cell.scenario, self.name).kind

    @cached_property
    def symptoms(self) -> set[LimitKind]:
        return symptoms_of(self.cell.trials, self.analysis.run.series)

    def client(self, role: Role) -> Client:
        return self.analysis.run.manifest.study.client(self.entry.of(role).client)

    def library(self, role: Role) -> Library | None:
        return library_here(self.client(role).library)

    @cached_property
    def units(self) -> dict[str, str]:
        return {
            name: unit
            for role in self.entry.settings
            for name, unit in time_units(self.library(role)).items()
        }

    def given(self, role: Role) -> dict[str, str]:
        return self._by_main_name(role, self.entry.settings.get(role, {}))

    def effective(self, role: Role) -> dict[str, str]:
        reported = {name: value for (of, name), value in self.cell.effective.items() if of == role}
        return self.given(role) | self._by_main_name(role, reported)

    def figure(self, metric: str) -> float | None:
        return self.cell.typical(metric)

    def _by_main_name(self, role: Role, settings: dict[str, str]) -> dict[str, str]:
        if not (library := self.library(role)):
            return settings
        known = library.settings
        return {known.main_name(name): value for name, value in settings.items() if value not in known.unset}


@dataclass(frozen=True)
class Gap:
    scenario: Scenario
    behind: Side
    ahead: Side
    row: Comparison  # either way round

    @property
    def sides(self) -> tuple[Side, ...]:
        return self.behind, self.ahead

    @property
    def metric(self) -> str:
        return self.row.metric

    @property
    def size(self) -> float:
        return abs(math.log(self.row.ratio or 1))

    @property
    def noise(self) -> float:
        """The standard deviation of one round's log ratio."""
        interval, rate = self.row.interval, min(self.behind.cell.error_rate, self.ahead.cell.error_rate)
        return max(_LEAST_NOISE, deviation_of_pairs(interval, self.row.n, rate) if interval else 0)

    def score(self, figure: float) -> float:
        """Higher is better, and differences are log ratios."""
        return math.log(figure) if METRICS[self.metric].good == "high" else -math.log(figure)

    @property
    def is_about_speed(self) -> bool:
        return self.metric not in metrics_of("cpu", "memory", "bytes")

    @property
    def is_side_cost(self) -> bool:
        return self.metric in COSTS and not self.scenario.workload.goal

    @property
    def key(self) -> GapKey:
        return gap_key(self.scenario.id, self.behind.name, self.ahead.name, self.metric)

    @property
    def from_behind(self) -> Comparison:
        return self.row if self.row.client == self.behind.name else self.row.reversed()

    def headline(self) -> str:
        return f"{wording.sentence(answer_of(self.behind.analysis, self.from_behind))}."

    def sentence(self) -> str:
        flagged = f"Flagged {', '.join(self.row.flags)}." if self.row.flags else ""
        return " ".join(filter(None, [self.headline(), wording.why_medians_differ([self.row]), flagged]))

    def finding(self, topic: Topic, status: Standing, text: str, **more: object) -> Finding:
        subject = {"scenario": self.scenario.id, "client": self.behind.name, "against": self.ahead.name}
        said = {
            "topic": topic,
            "limit": self.behind.limit,
            "status": status,
            "text": text,
            "metric": self.metric,
        }
        return Finding.model_validate(subject | said | more)


def gaps_in(analysis: Analysis, scenario: Scenario) -> Iterator[Gap]:
    """Between the baseline and each other client, in the figures that answer the scenario's question."""
    first, *others = (
        Side(analysis, cell, entry)
        for cell, entry in zip(analysis.cells_in(scenario), scenario.entries, strict=True)
    )
    for side in others:
        for row in clear_gaps(analysis, scenario, side.name):
            behind, ahead = (side, first) if row.verdict == "worse" else (first, side)
            yield Gap(scenario, behind, ahead, row)
