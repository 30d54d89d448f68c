"""Why one client is behind another: what the run's trials show, and what follow-up trials have added."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from fairlane.analysis import Analysis, headline_metric
from fairlane.analysis.bottlenecks.broker_cost import broker_costs
from fairlane.analysis.explain.contrasts import contrasts
from fairlane.analysis.explain.differences import are_one_program, differing_settings
from fairlane.analysis.explain.gaps import Gap, gaps_in
from fairlane.analysis.explain.memory import MemoryKill, memory_kills_in
from fairlane.analysis.explain.suspects import suspects
from fairlane.analysis.verdicts.comparisons import CLIENT
from fairlane.analysis.verdicts.fairness import unequal_guarantees
from fairlane.model.explanation import Finding, GapKey
from fairlane.model.metrics import METRICS, metrics_of
from fairlane.model.study import Scenario
from fairlane.results.follow_ups import FollowUps

_MOST_LISTED = 12


class Explanation:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._found: dict[GapKey, list[Finding]] = {}

    def of(self, scenario: Scenario) -> list[Finding]:
        """Each client's limit, then each gap with what is known of its causes."""
        gaps = (each for gap in gaps_in(self._analysis, scenario) for each in self.of_gap(gap))
        kills = (each for kill in memory_kills_in(self._analysis, scenario) for each in self.of_kill(kill))
        return [
            *self._limits(scenario),
            *self._unjudged(scenario),
            *self._broker_costs(scenario),
            *kills,
            *gaps,
        ]

    def of_kill(self, kill: MemoryKill) -> list[Finding]:
        return self._verified.get(kill.key) or list(kill.untested())

    def of_gap(self, gap: Gap) -> list[Finding]:
        if gap.key not in self._found:
            self._found[gap.key] = self._examine(gap)
        return self._found[gap.key]

    @cached_property
    def _verified(self) -> dict[GapKey, list[Finding]]:
        grouped = defaultdict(list)
        for finding in FollowUps(self._analysis.run.folder).findings():
            grouped[finding.gap_key].append(finding)
        return grouped

    def _limits(self, scenario: Scenario) -> Iterator[Finding]:
        for client in (entry.client for entry in scenario.entries):
            if self._analysis.cells[scenario.id, client].figures:
                limit = self._analysis.limit(scenario.id, client)
                yield Finding(
                    scenario=scenario.id,
                    client=client,
                    topic="limit",
                    limit=limit.kind,
                    status="observed",
                    text=limit.text,
                )

    def _broker_costs(self, scenario: Scenario) -> Iterator[Finding]:
        for cost in broker_costs(self._analysis.cells_in(scenario)):
            yield Finding(
                scenario=scenario.id,
                client=cost.costly.client,
                against=cost.cheap.client,
                topic="broker",
                metric="broker_cores",
                limit=self._analysis.limit(scenario.id, cost.costly.client).kind,
                status="observed",
                text=cost.text,
            )

    def _unjudged(self, scenario: Scenario) -> Iterator[Finding]:
        """Where the figures suggest a gap or none, and the rule or chance forbids saying so."""
        for row in self._analysis.comparisons_in(scenario.id, headline_metric(scenario.workload)):
            if row.varies == CLIENT and row.reason and (row.withheld or row.interval):
                yield Finding(
                    scenario=scenario.id,
                    client=row.client,
                    topic="gap",
                    limit=self._analysis.limit(scenario.id, row.client).kind,
                    status="observed",
                    text=f"No winner between {row.client} and {row.baseline_client} in "
                    f"{METRICS[row.metric].label}: {row.reason}.",
                )

    def _examine(self, gap: Gap) -> list[Finding]:
        verified = self._verified.get(gap.key, [])
        is_settled = any(each.status == "confirmed" for each in verified)
        tested = {each.hypothesis for each in verified}
        untested = [each.finding(gap) for each in suspects(gap) if each.place not in tested]
        labels = [change.label for change in differing_settings(gap)]
        is_itself = are_one_program(gap) and not labels
        return [*_observed(gap, labels), *([] if is_settled or is_itself else untested), *verified]


def _observed(gap: Gap, labels: list[str]) -> Iterator[Finding]:
    yield gap.finding("gap", "observed", gap.sentence())
    if figures := contrasts(gap):
        yield gap.finding("figures", "observed", " ".join(figures))
    yield gap.finding("settings", "observed", _settings(gap, labels))
    if unequal := unequal_guarantees(gap.behind.cell, gap.ahead.cell):
        text = f"The two clients promise different things: {', '.join(unequal)}."
        yield gap.finding("guarantees", "observed", text)
    if unmatched := gap.scenario.unmatched_between(gap.behind.name, gap.ahead.name):
        yield gap.finding(
            "settings", "observed", f"`match` could not make these equal: {', '.join(unmatched)}."
        )
    if gap.behind.figure("broker_cores") is None:
        yield gap.finding(
            "unseen",
            "observed",
            "The cluster gave no figures, so these could not be seen: its CPU and threads, "
            "batches a request, records a batch and wire bytes.",
        )
    if not all(gap.behind.library(role) for role in gap.behind.entry.settings):
        text = f"The library folder of {gap.behind.name} is not on this host, so its hypotheses are unknown."
        yield gap.finding("unseen", "observed", text)


def _settings(gap: Gap, labels: list[str]) -> str:
    if labels:
        more = f"; and {len(labels) - _MOST_LISTED} more" if len(labels) > _MOST_LISTED else ""
        return f"Settings that differ: {'; '.join(labels[:_MOST_LISTED])}{more}."
    if are_one_program(gap):
        return "They are one library with the same settings, so the gap is chance, as in one run of 20."
    if gap.behind.limit in ("client-cpu", "client-thread") or gap.metric in metrics_of("cpu"):
        return "No setting that both report differs. `fairlane profile` shows where the CPU time goes."
    return "No setting that both report differs."
