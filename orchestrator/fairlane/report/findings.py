"""The analysis, arranged as a report reads it: by scenario, then by client."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TypeGuard

from fairlane.analysis import Analysis, Comparison, headline_metric
from fairlane.analysis.bottlenecks.broker_cost import broker_costs
from fairlane.analysis.bottlenecks.limit import Limit
from fairlane.analysis.explain import Explanation
from fairlane.analysis.verdicts.choice import Standing, standings
from fairlane.analysis.verdicts.comparisons import CLIENT
from fairlane.analysis.verdicts.conditions import PACED, RATE_NOT_REACHED
from fairlane.model.metrics import METRICS
from fairlane.model.study import Entry, Scenario
from fairlane.model.trial import Trial
from fairlane.report.causes import Why, causes_in
from fairlane.results.reading import StoredRun


@dataclass(frozen=True, slots=True)
class Spread:
    n: int
    median: float
    min: float
    max: float


@dataclass(frozen=True)
class ClientFigures:
    """One client in one scenario, over all rounds."""

    entry: Entry
    colour: int  # the client's place in the study
    headline: str
    trials: list[Trial]
    spreads: dict[str, Spread]
    flags: list[str]
    limit: Limit | None

    @property
    def client(self) -> str:
        return self.entry.client

    @property
    def absence(self) -> str:
        """In a word or two, why it has no headline figure."""
        if self.entry.skip or not self.trials:
            return "skipped" if self.entry.skip else "not run"
        if any("out-of-memory" in trial.flags for trial in self.trials):
            return "out of memory"
        return next((trial.status for trial in self.trials if trial.status != "ok"), "unavailable")

    @cached_property
    def measured(self) -> list[Trial]:
        return [
            trial
            for trial in self.trials
            if trial.status == "ok" and is_number(trial.figures.get(self.headline))
        ]

    @property
    def searched(self) -> list[Trial]:
        """Also the rounds in which no rate held."""
        return [trial for trial in self.trials if trial.status == "ok" and trial.steps]

    @cached_property
    def middle(self) -> Trial | None:
        """The round with the median headline figure; the lower of the middle two, if there are two."""
        ranked = sorted(self.measured, key=lambda trial: trial.figures[self.headline])
        return ranked[(len(ranked) - 1) // 2] if ranked else None


@dataclass(frozen=True)
class Section:
    """One scenario."""

    scenario: Scenario
    anchor: str  # made from its place, since a name can hold anything
    headline: str
    cells: list[ClientFigures]
    comparisons: list[Comparison]  # for every metric
    detectable: float | None
    unequal: list[str]  # the guarantees in which its clients differ
    standings: dict[str, Standing]  # by client, against the scenario's `limit`
    broker_costs: list[str]

    def between_clients(self, metric: str) -> list[Comparison]:
        """Less those of a skipped client."""
        skipped = {cell.client for cell in self.cells if cell.entry.skip}
        rows = (row for row in self.comparisons if row.metric == metric and across_clients(row))
        return [row for row in rows if skipped.isdisjoint((row.client, row.baseline_client))]

    @property
    def headline_rows(self) -> list[Comparison]:
        return self.between_clients(self.headline)

    def between_settings(self) -> list[Comparison]:
        """In the headline figure, against the first value of a sweep or the first case."""
        rows = (row for row in self.comparisons if row.metric == self.headline and not across_clients(row))
        return [row for row in rows if row.ratio]

    @property
    def has_goal(self) -> bool:
        """Or a limit, which is judged after the run."""
        return bool(self.scenario.workload.goal or self.standings)

    @property
    def hosts(self) -> list[str]:
        return sorted({trial.host for cell in self.cells for trial in cell.trials if trial.host})

    def reasons(self, *, of_headline: bool) -> dict[str, list[str]]:
        """Why verdicts between its clients are not what their ratios suggest, each with its figures."""
        grouped: dict[str, dict[str, None]] = defaultdict(dict)
        for row in filter(across_clients, self.comparisons):
            if (row.metric == self.headline) != of_headline:
                continue
            is_restated = row.withheld == PACED  # true of every fixed rate, so no news
            if row.reason and not is_restated and (row.withheld or row.interval):
                label = "latency" if row.withheld == RATE_NOT_REACHED else METRICS[row.metric].label
                grouped[row.reason][label if row.withheld else f"{label} of {row.client}"] = None
        return {reason: list(labels) for reason, labels in grouped.items()}

    def cells_by_limit(self) -> dict[str, list[ClientFigures]]:
        grouped = defaultdict(list)
        for cell in self.cells:
            if cell.limit:
                grouped[cell.limit.text].append(cell)
        return grouped

    def against_baseline(self, client: str, metric: str, varies: str = CLIENT) -> Comparison | None:
        return self._by_subject.get((client, metric, varies))

    @cached_property
    def _by_subject(self) -> dict[tuple[str, str, str], Comparison]:
        return {(row.client, row.metric, row.varies): row for row in self.comparisons}


class Findings:
    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self.manifest = run.manifest
        self.study = run.manifest.study
        self.analysis = Analysis(run)
        self.explanation = Explanation(self.analysis)
        self.colours = {client.name: place for place, client in enumerate(self.study.clients)}
        self.flags = {trial.order: self.analysis.flags_of(trial) for trial in run.trials}

    def causes(self, section: Section) -> list[Why]:
        return causes_in(self.analysis, self.explanation, section.scenario)

    @cached_property
    def sections(self) -> dict[str, Section]:
        comparisons = defaultdict(list)
        for row in self.analysis.comparison_rows:
            comparisons[row.scenario].append(row)
        sections = {}
        for place, scenario in enumerate(self.study.scenarios, 1):
            headline = headline_metric(scenario.workload)
            sections[scenario.id] = Section(
                scenario,
                f"scenario-{place}",
                headline,
                [self._cell(scenario, entry, headline) for entry in scenario.entries],
                comparisons[scenario.id],
                self.analysis.detectable(scenario.id, headline),
                [each.setting for each in self.analysis.fairness(scenario.id) if each.is_guarantee],
                standings(self.analysis, scenario),
                [cost.text for cost in broker_costs(self.analysis.cells_in(scenario))],
            )
        return sections

    def _cell(self, scenario: Scenario, entry: Entry, headline: str) -> ClientFigures:
        key = scenario.id, entry.client
        trials = self._trials[key]
        flags = dict.fromkeys(flag for trial in trials for flag in self.flags[trial.order])
        limit = self.analysis.limit(*key) if any(trial.status == "ok" for trial in trials) else None
        return ClientFigures(
            entry, self.colours[entry.client], headline, trials, self._spreads[key], list(flags), limit
        )

    @cached_property
    def _trials(self) -> dict[tuple[str, str], list[Trial]]:
        trials = defaultdict(list)
        for trial in self.run.trials:
            trials[trial.scenario, trial.client].append(trial)
        return trials

    @cached_property
    def _spreads(self) -> dict[tuple[str, str], dict[str, Spread]]:
        spreads: dict[tuple[str, str], dict[str, Spread]] = defaultdict(dict)
        columns = ("scenario", "client", "metric", "n", "median", "min", "max")
        rows = zip(*(self.analysis.summary[column].tolist() for column in columns), strict=True)
        for scenario, client, metric, n, *figures in rows:
            if all(map(is_number, figures)):
                spreads[scenario, client][metric] = Spread(n, *figures)
        return spreads


def across_clients(comparison: Comparison) -> bool:
    """False for a comparison of one client's swept values or cases."""
    return comparison.varies == CLIENT


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value)
