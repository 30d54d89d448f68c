"""Fits a study to `--budget`. Its scenarios and windows are decided from the plan alone."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import median

from fairlane.common.clock import format_duration
from fairlane.common.errors import InputError
from fairlane.model.kinds import kind_of
from fairlane.model.study import LEAST_ROUNDS, Scenario, Study, Subject
from fairlane.study import limits

_MOST_ROUNDS = 30
_WINDOW_SHARES = (1, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_SHORTEST_WINDOW_S = 3.0
# The window whose own noise equals that between two starts of a client.
_EVEN_WINDOW_S = 10.0


@dataclass(frozen=True)
class _Shape:
    rounds: int
    window_share: float


@dataclass(frozen=True)
class Budget:
    typed: str
    seconds: float
    estimate: Callable[[Study], float]
    resources: Mapping[str, int]  # of the host, as `needs` names them
    has_fixed_rounds: bool = False
    is_sequential: bool = False

    def fit(self, study: Study) -> Study:
        """What the claims rest on comes first, up to the study's own rounds and windows. Then comes the
        rest of the study, and what time is still left goes into more rounds."""
        everything = _subjects_of(study.scenarios)
        if self._fits(study):
            chosen, shape = everything, self._sharpest(study, everything, _MOST_ROUNDS, least=study.rounds)
        else:
            chosen = self._essential(study) or everything
            shape = self._sharpest(study, chosen, study.rounds)
            for more in _additions(study, chosen):
                if self._fits(_cut(study, chosen | more, shape)):
                    chosen = chosen | more
        fitted = _cut(study, chosen, shape)
        return fitted.with_notes(*self._notes(study, fitted))

    def _fits(self, study: Study) -> bool:
        return study.planned_trials <= limits.TRIALS and self.estimate(study) <= self.seconds

    def _essential(self, study: Study) -> set[Subject]:
        """Empty for a study with a gate, which would pass on what it never saw."""
        if study.gate or study.absolute_gate:
            return set()
        running = {
            Subject(client=entry.client, scenario=each.id)
            for each in study.scenarios
            for entry in each.running
        }
        return {
            subject
            for claim in study.claims
            if all(self.resources[name] >= least for name, least in claim.needs.items())
            if running.issuperset(claim.subjects)
            for subject in claim.subjects
        }

    def _sharpest(self, study: Study, chosen: set[Subject], most: int, least: int | None = None) -> _Shape:
        """With `least`, the study fits as it is, and its windows stay."""
        # More rounds would move more data than an existing cluster's caps were checked for.
        if any(scenario.broker.external for scenario in study.scenarios):
            most = study.rounds
        rounds = range(least or min(LEAST_ROUNDS, study.rounds), max(most, study.rounds) + 1)
        shapes = [
            _Shape(count, share)
            for count in ([study.rounds] if self.has_fixed_rounds else rounds)
            for share in (_WINDOW_SHARES[:1] if least else _WINDOW_SHARES)
        ]
        for shape in sorted(shapes, key=lambda shape: _interval_width(_cut(study, chosen, shape))):
            if self._fits(_cut(study, chosen, shape)):
                return shape
        smallest = _cut(study, chosen, _Shape(shapes[0].rounds, shapes[-1].window_share))
        what = "this study" if chosen == _subjects_of(study.scenarios) else "what its claims rest on"
        needed = format_duration(self.estimate(smallest) + 30)  # rounded up
        raise InputError(
            f"--budget: {self.typed} is too short. With the shortest windows, {smallest.rounds} rounds of "
            f"{what} need about {needed}. Give that, or narrow the run with --only or --clients."
        )

    def _notes(self, study: Study, fitted: Study) -> Iterator[str]:
        kept = {scenario.id: scenario for scenario in fitted.scenarios}
        windows = {
            (each.workload.duration_s, kept[each.id].workload.duration_s)
            for each in study.scenarios
            if each.id in kept
        }
        shortened = ", ".join(
            f"{new:g} s in place of {old:g} s" for old, new in sorted(windows) if new != old
        )
        yield (
            f"--budget {self.typed} gives {fitted.rounds} rounds{' on average' * self.is_sequential}"
            + (f", and windows of {shortened}" if shortened else "")
            + "."
        )
        if whole := [scenario.id for scenario in study.scenarios if scenario.id not in kept]:
            yield f"--budget leaves out {len(whole)} of {len(study.scenarios)} scenarios: {', '.join(whole)}."
        in_part: dict[str, list[str]] = {}
        for scenario in (each for each in study.scenarios if each.id in kept):
            for entry in scenario.entries:
                if entry not in kept[scenario.id].entries:
                    in_part.setdefault(entry.client, []).append(scenario.id)
        for client, ids in in_part.items():
            yield f"--budget leaves {client} out of {', '.join(ids)}."


def _subjects_of(scenarios: Sequence[Scenario]) -> set[Subject]:
    return {Subject(client=entry.client, scenario=each.id) for each in scenarios for entry in each.entries}


def _additions(study: Study, chosen: set[Subject]) -> list[set[Subject]]:
    """Each scenario's other clients, and then the other scenarios whole, in the study's order."""
    scenarios = [_subjects_of([scenario]) for scenario in study.scenarios]
    return sorted((each for each in scenarios if not each <= chosen), key=chosen.isdisjoint)


def _cut(study: Study, chosen: Collection[Subject], shape: _Shape) -> Study:
    scenarios = []
    for scenario in study.scenarios:
        workload = scenario.workload
        entries = tuple(
            entry
            for entry in scenario.entries
            if Subject(client=entry.client, scenario=scenario.id) in chosen
        )
        if entries:
            shortened = scenario.with_workload(
                duration_s=_window_s(scenario, shape.window_share),
                interleave=workload.interleave and len(entries) > 1,
            )
            scenarios.append(shortened.model_copy(update={"entries": entries}))
    return study.with_scenarios(scenarios).model_copy(update={"rounds": shape.rounds})


def _window_s(scenario: Scenario, share: float) -> float:
    workload = scenario.workload
    if share == 1 or not kind_of(workload).is_timed:
        return workload.duration_s
    one_message_s = 1 / workload.rate if workload.rate else 0
    return min(
        workload.duration_s, max(_SHORTEST_WINDOW_S, one_message_s, round(workload.duration_s * share))
    )


def _interval_width(study: Study) -> float:
    """Up to a constant. Longer windows help only until the noise between starts is all that is left."""
    window_s = median(scenario.workload.duration_s for scenario in study.scenarios)
    spread = sqrt((1 + _EVEN_WINDOW_S / window_s) / study.rounds)
    # Within 3% of Student's t from three rounds on. scipy would stay in the orchestrator's memory all night.
    return (1.96 + 2.4 / max(0.1, study.rounds - 2)) * spread
