"""Which figures answer a scenario's question, and which client they favour."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell, headline_metric
from fairlane.analysis.verdicts.checks import Check, Outcome, check
from fairlane.analysis.verdicts.comparisons import CLIENT, Comparison, compare_cells
from fairlane.analysis.verdicts.conditions import fell_behind
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import COSTS, CPU, METRICS
from fairlane.model.study import Scenario

# Where the tails cannot be told apart, the medians may be.
_MEDIANS = {"e2e_p99_ms": "e2e_p50_ms", "ack_p99_ms": "ack_p50_ms"}
_WORST_FIRST: tuple[Outcome, ...] = ("regression", "undecided", "pass")


@dataclass(frozen=True)
class Standing:
    """One client against its scenario's `limit`."""

    outcome: Outcome
    text: str


@dataclass(frozen=True)
class Lead:
    """How the best client stands against the others."""

    close: list[Cell]  # the others that are not clearly behind it
    over_next: Comparison | None  # the best over the nearest of those that are


def clear_gaps(analysis: Analysis, scenario: Scenario, client: str) -> Iterator[Comparison]:
    """Against the baseline: in the goal, or without one, in speed and in each cost."""

    def clear(metric: str) -> Comparison | None:
        rows = analysis.comparisons_in(scenario.id, metric)
        return next(
            (row for row in rows if (row.client, row.varies) == (client, CLIENT) and row.has_winner), None
        )

    workload, headline = scenario.workload, headline_metric(scenario.workload)
    speed = clear(headline) or (None if workload.goal else clear(_MEDIANS.get(headline, headline)))
    if speed:
        yield speed
    for cost in filter(None, map(clear, () if workload.goal else COSTS)):
        # At full speed, the faster client's lower CPU a message is the same gap again.
        if not (
            speed and cost.metric == CPU and not kind_of(workload).is_paced and cost.verdict == speed.verdict
        ):
            yield cost


def standings(analysis: Analysis, scenario: Scenario) -> dict[str, Standing]:
    """By client. Empty without a limit, or if a capacity search has kept to it already."""
    return {
        cell.client: _standing(cell, checks)
        for cell in analysis.cells_in(scenario)
        if (checks := limit_checks(cell))
    }


def limit_checks(cell: Cell) -> list[Check]:
    limits = kind_of(cell.workload).judged_limit if cell.trials and not cell.skip else {}
    return [check(Evidence(cell.limited_figure(name), cell), bound) for name, bound in limits.items()]


def _standing(cell: Cell, checks: list[Check]) -> Standing:
    if cell.killed:
        return Standing("regression", f"it {cell.memory_kills}")
    if behind := fell_behind(cell, "msgs_per_s"):
        return Standing("regression", behind.cause)
    outcome = min((each.outcome for each in checks), key=_WORST_FIRST.index)
    return Standing(outcome, "; ".join(each.text for each in checks if each.outcome == outcome))


def ranked(cells: Sequence[Cell], metric: str) -> list[Cell]:
    """Those that have the figure, the best first, by the medians that the tables show."""
    having = [cell for cell in cells if min(cell.figures.get(metric, [0])) > 0]
    is_high_good = METRICS[metric].good == "high"
    return sorted(having, key=lambda cell: cell.typical(metric) or 0, reverse=is_high_good)


def lead_of(analysis: Analysis, best: Cell, others: Sequence[Cell], metric: str) -> Lead:
    rows = [
        (other, _over(analysis, best, other, metric)) for other in ranked(others, metric) if other is not best
    ]
    close = [other for other, row in rows if row.verdict != "better"]
    return Lead(close, next((row for _, row in rows if row.verdict == "better"), None))


def _over(analysis: Analysis, cell: Cell, other: Cell, metric: str) -> Comparison:
    """A pair that the run has judged keeps that verdict, which allows for the number of comparisons."""
    for row in analysis.comparisons_in(cell.scenario, metric):
        if row.varies == CLIENT and {row.client, row.baseline_client} == {cell.client, other.client}:
            return row if row.client == cell.client else row.reversed()
    return compare_cells(cell, other, metric)
