"""What a run's trials show: tables, verdicts and claims. Pure, and linear in the number of trials."""

from functools import cached_property

import pandas as pd

from fairlane.analysis import tables
from fairlane.analysis.bottlenecks.limit import Limit, limit_of
from fairlane.analysis.cells import Cell, Cells, cells_of, headline_metric
from fairlane.analysis.verdicts.claims import ClaimResult, JudgedClaim, judge_claims
from fairlane.analysis.verdicts.comparisons import CLIENT, Comparison, compare_study
from fairlane.analysis.verdicts.fairness import GUARANTEES_DIFFER, Difference, differences, guarantee_note
from fairlane.model.study import Scenario
from fairlane.model.trial import Trial
from fairlane.results.reading import StoredRun

__all__ = ["Analysis", "Comparison", "Difference", "headline_metric"]


class Analysis:
    """A run's tables as pandas frames, each made on first use."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self._limits: dict[tuple[str, str], Limit] = {}

    @cached_property
    def trials(self) -> pd.DataFrame:
        return tables.trials_frame(self.run.trials, self.flags_of, self.run.series)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return tables.summary_frame(self.cells.values(), self.flags_of_cell)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return tables.frame_of(Comparison._fields, self.comparison_rows)

    @cached_property
    def threads(self) -> pd.DataFrame:
        return tables.threads_frame(self.run.trials)

    @cached_property
    def steps(self) -> pd.DataFrame:
        return tables.steps_frame(self.run.trials)

    @cached_property
    def claims(self) -> pd.DataFrame:
        return tables.frame_of(ClaimResult._fields, self.claim_rows)

    @cached_property
    def cells(self) -> Cells:
        return cells_of(self.run)

    @cached_property
    def scenarios(self) -> dict[str, Scenario]:
        return {scenario.id: scenario for scenario in self.run.manifest.study.scenarios}

    @cached_property
    def comparison_rows(self) -> list[Comparison]:
        return compare_study(self.run.manifest.study, self.cells)

    @cached_property
    def judged_claims(self) -> list[JudgedClaim]:
        return judge_claims(self.run.manifest, self.cells)

    @property
    def claim_rows(self) -> list[ClaimResult]:
        return [claim.row for claim in self.judged_claims]

    def comparisons_in(self, scenario_id: str, metric: str) -> list[Comparison]:
        return self._comparisons_by_subject.get((scenario_id, metric), [])

    def cells_in(self, scenario: Scenario) -> list[Cell]:
        """The baseline's comes first."""
        return [self.cells[scenario.id, entry.client] for entry in scenario.entries]

    def fairness(self, scenario_id: str) -> list[Difference]:
        """Where the scenario's clients differ in a guarantee, the partitioner or linger."""
        return self._differences.get(scenario_id, [])

    def limit(self, scenario_id: str, client: str) -> Limit:
        key = scenario_id, client
        if key not in self._limits:
            self._limits[key] = limit_of(self.cells[key].trials, self.run.series)
        return self._limits[key]

    def flags_of(self, trial: Trial) -> dict[str, str]:
        """Its stored flags, and guarantees-differ if another client of its scenario promised otherwise."""
        note = guarantee_note(trial.client, self.fairness(trial.scenario)) if trial.status == "ok" else ""
        return trial.flags | ({GUARANTEES_DIFFER: note} if note else {})

    def flags_of_cell(self, cell: Cell) -> list[str]:
        is_unequal = guarantee_note(cell.client, self.fairness(cell.scenario))
        return sorted(cell.flags | ({GUARANTEES_DIFFER} if is_unequal else set()))

    def detectable(self, scenario_id: str, metric: str) -> float | None:
        """The least gap that would have made a winner.

        It holds for the noisiest comparison of clients, or with one client, of settings.
        """
        rows = [row for row in self.comparisons_in(scenario_id, metric) if row.detectable is not None]
        rows = [row for row in rows if row.varies == CLIENT] or rows
        return max((row.detectable or 0 for row in rows), default=None)

    @cached_property
    def _comparisons_by_subject(self) -> dict[tuple[str, str], list[Comparison]]:
        grouped: dict[tuple[str, str], list[Comparison]] = {}
        for row in self.comparison_rows:
            grouped.setdefault((row.scenario, row.metric), []).append(row)
        return grouped

    @cached_property
    def _differences(self) -> dict[str, list[Difference]]:
        return {scenario.id: differences(self.cells_in(scenario)) for scenario in self.scenarios.values()}
