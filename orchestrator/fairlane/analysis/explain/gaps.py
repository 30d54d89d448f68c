"""The clear gaps of a run: who is behind whom, by how much, and how noisily."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import median

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell, headline_metric
from fairlane.analysis.comparisons import CLIENT, Comparison
from fairlane.analysis.limits import symptoms_of
from fairlane.analysis.numbers import number, ratio_text
from fairlane.analysis.statistics import deviation_of_pairs
from fairlane.clients import Library, load_library
from fairlane.model.errors import FairlaneError
from fairlane.model.explanation import Finding, LimitKind, Standing, Topic
from fairlane.model.metrics import METRICS
from fairlane.model.study import Client, Entry, Role, Scenario

# Where the tails cannot be told apart, the medians may be.
_MEDIANS = {"e2e_p99_ms": "e2e_p50_ms", "ack_p99_ms": "ack_p50_ms"}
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
        return _library(self.client(role).library)

    def given(self, role: Role) -> dict[str, str]:
        return self._by_main_name(role, self.entry.settings.get(role, {}))

    def effective(self, role: Role) -> dict[str, str]:
        reported = {name: value for (of, name), value in self.cell.effective.items() if of == role}
        return self.given(role) | self._by_main_name(role, reported)

    def figure(self, metric: str) -> float | None:
        return median(self.cell.figures[metric]) if metric in self.cell.figures else None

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
    def metric(self) -> str:
        return self.row.metric

    @property
    def size(self) -> float:
        return abs(math.log(self.row.ratio or 1))

    @property
    def noise(self) -> float:
        """The standard deviation of one round's log ratio."""
        interval = self.row.interval
        return max(_LEAST_NOISE, deviation_of_pairs(interval, self.row.n) if interval else 0)

    def score(self, figure: float) -> float:
        """Higher is better, and differences are log ratios."""
        return math.log(figure) if METRICS[self.metric].good == "high" else -math.log(figure)

    def sentence(self) -> str:
        row, metric = self.row, METRICS[self.metric]
        values, ratios = [row.value, row.baseline_value], [row.ratio, row.low, row.high]
        if row.client != self.behind.name:
            values.reverse()
            ratios = [1 / ratio if ratio else None for ratio in (row.ratio, row.high, row.low)]
        flagged = f" Flagged {', '.join(row.flags)}." if row.flags else ""
        ours, theirs = (number(value, metric.unit) for value in values)
        return (
            f"{self.behind.name}'s {metric.label} was {ours} against {self.ahead.name}'s {theirs}, "
            f"{ratio_text(ratios[0], ratios[1], ratios[2], self.metric)}.{flagged}"
        )

    def finding(self, topic: Topic, status: Standing, text: str, **more: object) -> Finding:
        subject = {"scenario": self.scenario.id, "client": self.behind.name, "against": self.ahead.name}
        said = {"topic": topic, "limit": self.behind.limit, "status": status, "text": text}
        return Finding.model_validate(subject | said | more)


def gaps_in(analysis: Analysis, scenario: Scenario) -> Iterator[Gap]:
    """Between the baseline and each other client, in the figure that the scenario is about."""
    headline = headline_metric(scenario.workload)
    rows = [
        row
        for metric in (headline, _MEDIANS.get(headline, headline))
        for row in analysis.comparisons_in(scenario.id, metric)
        if row.varies == CLIENT and row.has_winner
    ]
    sides = [Side(analysis, analysis.cells[scenario.id, entry.client], entry) for entry in scenario.entries]
    for side in sides[1:]:
        if row := next((row for row in rows if row.client == side.name), None):
            behind, ahead = (side, sides[0]) if row.verdict == "worse" else (sides[0], side)
            yield Gap(scenario, behind, ahead, row)


@cache
def _library(ref: str) -> Library | None:
    try:
        return load_library(ref)
    except FairlaneError:
        return None  # a copied run, whose library folder stayed behind
