"""A client that ran out of memory in its pod: the setting behind that, and the experiment that proves it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb

from fairlane.analysis import Analysis
from fairlane.analysis.candidates import Edit, Lab
from fairlane.analysis.explain.changes import Change, changed_entry, named, paste_lines, settings_of
from fairlane.analysis.explain.gaps import Side
from fairlane.analysis.numbers import number
from fairlane.model.explanation import Finding, GapKey, Standing, gap_key
from fairlane.model.sequential import ERROR_RATE
from fairlane.model.study import Scenario
from fairlane.model.trial import PodUsage, Trial

_ROUNDS, _ROUNDS_IF_SELDOM = 4, 8


@dataclass(frozen=True)
class MemoryKill:
    scenario: Scenario
    behind: Side

    @property
    def sides(self) -> tuple[Side, ...]:
        return (self.behind,)

    @property
    def key(self) -> GapKey:
        return gap_key(self.scenario.id, self.behind.name, None, None)

    @property
    def _pod(self) -> PodUsage:
        return self.behind.cell.killed[0].pods[0]

    def headline(self) -> str:
        return f"{self.behind.name} {self.behind.cell.memory_kills}."

    def suspects(self) -> list[tuple[str, Change]]:
        """Each with its mechanism. A pod that never connected has fetched nothing."""
        side, role = self.behind, self._pod.role
        library, effective = side.library(role), side.effective(role)
        return [
            (hypothesis.because, Change("", tuple(Edit(role, *each) for each in settings.items())))
            for hypothesis in (library.hypotheses if library and self._pod.start_rss_mb else ())
            if hypothesis.role == role
            and hypothesis.fits({"out-of-memory"}, side.cell.readings(role, effective))
            for settings in hypothesis.attempts
            if all(_is_lower(value, effective.get(name)) for name, value in settings.items())
        ]

    def untested(self) -> Iterator[Finding]:
        if self._pod.start_rss_mb is None:
            yield self._finding(
                "observed", "It was killed before it had connected, so no setting helps. Raise pod.memory."
            )
        for because, change in self.suspects()[:1]:
            start = f"It started with {number(self._pod.start_rss_mb, 'MB')}."
            yield self._finding("suspected", f"{start} {because} Try {named(self.behind, [change])}.", change)

    def investigate(self, lab: Lab) -> Iterator[Finding]:
        for because, change in self.suspects():
            entry, name = changed_entry(self.behind, [change]), named(self.behind, [change])
            if not lab.run("screen", 1, [entry])[0].is_measured:
                yield self._finding(
                    "refuted", f"{because} But with {name} it did not get through either.", change
                )
                continue
            cell = self.behind.cell
            count = _ROUNDS if len(cell.killed) == len(cell.trials) else _ROUNDS_IF_SELDOM
            rounds = [lab.run("confirm", each + 1, [self.behind.entry, entry]) for each in range(count)]
            status, seen = _judge(*zip(*rounds, strict=True))
            yield self._finding(status, f"{because} With {name} {seen}", change)
            if status == "confirmed":
                return

    def _finding(self, status: Standing, text: str, change: Change | None = None) -> Finding:
        return Finding(
            scenario=self.scenario.id,
            client=self.behind.name,
            topic="memory",
            limit="out-of-memory",
            status=status,
            text=text,
            metric="oom_kills",
            settings=settings_of([change]) if change else {},
            paste=tuple(paste_lines(self.behind, [change])) if change and status == "confirmed" else (),
        )


def memory_kills_in(analysis: Analysis, scenario: Scenario) -> list[MemoryKill]:
    pairs = zip(analysis.cells_in(scenario), scenario.entries, strict=True)
    return [MemoryKill(scenario, Side(analysis, cell, entry)) for cell, entry in pairs if cell.killed]


def _is_lower(value: str, in_force: str | None) -> bool:
    return not (value.isdecimal() and in_force and in_force.isdecimal()) or int(value) < int(in_force)


def _judge(before: Sequence[Trial], after: Sequence[Trial]) -> tuple[Standing, str]:
    count, died = len(before), sum(bool(each.figures.get("oom_kills")) for each in before)
    lived = [each.figures["pod_rss_mb"] for each in after if each.is_measured]
    peak = f", with at most {number(max(lived), 'MB')} in a pod" if lived else ""
    seen = f"it lived through {len(lived)} of {count} fresh rounds{peak}. Without, it was killed in {died}."
    if len(lived) < count:
        return "suspected", f"{seen} That is not enough."
    chance = comb(count, died) / comb(2 * count, died)  # Fisher's exact test
    return ("confirmed", seen) if chance < ERROR_RATE else ("suspected", f"{seen} That decides nothing.")
