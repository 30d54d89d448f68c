"""The search for one client's best settings in one scenario, less each that does not matter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from statistics import fmean
from typing import TypeVar

import optuna

from fairlane.analysis.bottlenecks.limit import ReadSeries, symptoms_of
from fairlane.analysis.candidates import Edit, Lab, OutOfTimeError, edited_entry
from fairlane.analysis.cells import cell_of
from fairlane.analysis.tune.proposals import (
    FAILED,
    Proposer,
    Score,
    Setting,
    Values,
    mean_score,
    nearest,
    score_of,
)
from fairlane.analysis.verdicts.fairness import unequal_guarantees
from fairlane.clients import Library
from fairlane.clients.java_terms import CODEC, is_same
from fairlane.clients.reading_back import by_main_name
from fairlane.model.manifest import Finalist
from fairlane.model.study import Entry, Scenario
from fairlane.model.trial import Trial
from fairlane.model.workload import Role

# The settings that differ from the client's own, in the order of the space.
Candidate = tuple[tuple[Setting, str], ...]

_DRAWS = 20  # for a candidate that is new; a small space runs out of them
_COST_OF_A_CHANGE = 0.01  # of two that are about equal, the one with fewer changes is quicker to trim
_REPEATS_FROM = 9  # candidates; with fewer, a new one tells more than a second look at the leader


@dataclass(frozen=True)
class TunedClient:
    scenario: Scenario
    entry: Entry
    library: Library

    @property
    def space(self) -> dict[Setting, tuple[str, ...]]:
        by_role = self.scenario.search.spaces[self.entry.client] if self.scenario.search else {}
        return {(role, name): values for role, ranges in by_role.items() for name, values in ranges.items()}

    def entry_with(self, candidate: Candidate) -> Entry:
        edits = [Edit(role, name, value) for (role, name), value in candidate]
        return edited_entry(self.entry, edits, lambda _: self.library)


class Search:
    def __init__(self, subject: TunedClient, lab: Lab, series: ReadSeries, seed: int) -> None:
        """Runs the client as it is, which shows its settings in force and what holds it back."""
        self.subject = subject
        self._lab, self._series, self._space = lab, series, subject.space
        self._per_block = subject.scenario.search.width - 1 if subject.scenario.search else 1
        self._proposer = Proposer(self._space, f"{seed} {subject.scenario.id} {subject.entry.client}")
        (self._start,) = lab.run("start", 1, [subject.entry])
        own = {role: self._in_force(self._start, role) for role, _ in self._space}
        self._own = {(role, name): own[role][name] for role, name in self._space if name in own[role]}
        self._scores: dict[Candidate, list[Score]] = {(): [score_of(self._start)]}
        self._latest: dict[Candidate, Trial] = {(): self._start}
        self._level = self._scores[()][0]
        self._proposer.tell(self._proposer.ask_for(self._own), self._level)
        self.tried = 0

    @property
    def can_run(self) -> bool:
        return self._start.is_measured

    @property
    def best(self) -> Candidate:
        """Of those that differ from the start and have run. Empty if there is none."""
        ran = (each for each, scores in self._scores.items() if each and FAILED not in scores)
        return min(ran, key=self._rank, default=())

    def step(self, number: int) -> None:
        """Runs a block of candidates beside the client as it was, which cancels the host's drift."""
        proposed = self._proposals()
        entries = [self.subject.entry, *(self.subject.entry_with(each) for each, _ in proposed)]
        anchor, *trials = self._lab.run("search", number, entries)
        drift = self._drift(score_of(anchor))
        for (candidate, asked), trial in zip(proposed, trials, strict=True):
            score = self._score(trial)
            score = score._replace(goal=score.goal - drift) if score.is_steady else score
            self._scores.setdefault(candidate, []).append(score)
            self._latest[candidate] = trial
            self._proposer.tell(asked, score)
        self.tried += len(trials)

    def finalist(self) -> Finalist:
        chosen, is_trimmed = trimmed(self.best, self._losses)
        why_none = "every candidate failed" if self.can_run else f"it failed as it is: {self._start.reason}"
        return Finalist(
            scenario=self.subject.scenario.id,
            client=self.subject.entry.client,
            candidates=self.tried,
            settings=_by_role(dict(chosen)),
            replaced=_by_role({each: self._own[each] for each, _ in chosen if each in self._own}),
            is_trimmed=is_trimmed,
            why_none=None if chosen else why_none,
        )

    def _rank(self, candidate: Candidate) -> tuple[float, float]:
        """The lowest is the best."""
        score = mean_score(self._scores[candidate])
        return score.excess, _COST_OF_A_CHANGE * len(candidate) - score.goal

    def _drift(self, anchor: Score) -> float:
        if anchor.is_steady and not self._level.is_steady:
            self._level = anchor
        return anchor.goal - self._level.goal if anchor.is_steady else 0.0

    def _score(self, trial: Trial) -> Score:
        """A library may give up a guarantee by itself, when it is given some other setting."""
        unequal = unequal_guarantees(cell_of([trial]), cell_of([self._start]))
        return score_of(trial) if all(each.startswith(CODEC) for each in unequal) else FAILED

    def _proposals(self) -> list[tuple[Candidate, optuna.Trial]]:
        leader = min(self._scores, key=self._rank)
        suggested = (each for each in dict.fromkeys(self._suggested(leader)) if each not in self._scores)
        known = list(islice(suggested, max(1, self._per_block - 1)))
        if leader and len(self._scores[leader]) == 1 and self.tried >= _REPEATS_FROM:
            known = [leader, *known][: self._per_block]
        proposed = [(each, self._proposer.ask_for(self._own | dict(each))) for each in known]
        while len(proposed) < self._per_block:
            proposed.append(self._drawn([*self._scores, *(each for each, _ in proposed)]))
        return proposed

    def _drawn(self, seen: Sequence[Candidate]) -> tuple[Candidate, optuna.Trial]:
        for draws_left in reversed(range(_DRAWS)):
            asked, values = self._proposer.ask()
            candidate = self._candidate(values)
            if candidate not in seen or not draws_left:
                break
            self._proposer.withdraw(asked)
        return candidate, asked

    def _suggested(self, leader: Candidate) -> Iterator[Candidate]:
        """The leader with each remedy of the hypotheses that fit it, as near as the space allows."""
        trial, main = self._latest[leader], self.subject.library.settings.main_name
        cell, symptoms = cell_of([trial]), symptoms_of([trial], self._series)
        for hypothesis in self.subject.library.hypotheses:
            role = hypothesis.role
            for attempt in hypothesis.attempts:
                wanted = {(role, main(name)): value for name, value in attempt.items()}
                if wanted.keys() <= self._space.keys() and hypothesis.fits(
                    symptoms, cell.readings(role, self._in_force(trial, role))
                ):
                    near = {
                        each: self._space[each][nearest(self._space[each], wanted[each])] for each in wanted
                    }
                    yield self._candidate(dict(leader) | near)

    def _candidate(self, values: Values) -> Candidate:
        given = ((each, values[each]) for each in self._space if each in values)
        return tuple((each, value) for each, value in given if not is_same(value, self._own.get(each, "")))

    def _in_force(self, trial: Trial, role: Role) -> dict[str, str]:
        reported = next((worker.effective for worker in trial.workers if worker.role == role), {})
        library = self.subject.library
        given = by_main_name(library, trial.entry.settings[role]) | by_main_name(library, reported)
        return library.unless_set(role) | given

    def _losses(self, whole: Candidate, parts: Sequence[Candidate], look: int) -> list[float]:
        losses: list[float] = []
        for first in range(0, len(parts), self._per_block):
            block = (whole, *parts[first : first + self._per_block])
            anchor, *scores = map(
                self._score, self._lab.run("trim", look, [*map(self.subject.entry_with, block)])
            )
            losses += (score.behind(anchor) for score in scores)
        return losses


def _by_role(values: Values) -> dict[Role, dict[str, str]]:
    found: dict[Role, dict[str, str]] = {}
    for (role, name), value in values.items():
        found.setdefault(role, {})[name] = value
    return found


Item = TypeVar("Item")
# From a set of changes, smaller sets and the look's number: how far each is behind it, as a log ratio.
Losses = Callable[[tuple[Item, ...], Sequence[tuple[Item, ...]], int], Sequence[float]]

# By the number of looks, the mean loss without it that keeps a change. One look is given some slack.
_MATTERS = (0.03, 0.05, 0.05, 0.05)
_PLAINLY_MATTERS = 0.25
_MATTER_TOGETHER = 0.1


def trimmed(changes: tuple[Item, ...], losses: Losses[Item]) -> tuple[tuple[Item, ...], bool]:
    """Also whether there was time to look at each. One change always stays, for the proof to judge."""
    seen: dict[Item, list[float]] = {each: [] for each in changes}
    looks = count(1)
    try:
        while len(changes) > 1 and (unclear := [each for each in changes if _is_unclear(seen[each])]):
            look = next(looks)
            parts = [_without(changes, [each]) for each in unclear]
            for each, loss in zip(unclear, losses(changes, parts, look), strict=True):
                seen[each].append(loss)
            ranked = sorted(changes, key=lambda each: fmean(seen[each]))
            idle = [each for each in ranked[:-1] if fmean(seen[each]) < _MATTERS[len(seen[each]) - 1]]
            whole, changes = changes, _without(changes, idle[:1])
            # Two settings can stand in for each other, so that neither is missed alone.
            seen |= {each: [] for each in idle}
            if len(idle) > 1 and losses(whole, [_without(whole, idle)], look)[0] < _MATTER_TOGETHER:
                changes = _without(whole, idle)
    except OutOfTimeError:
        return changes, len(changes) == 1 or all(seen[each] for each in changes)
    return changes, True


def _is_unclear(losses: Sequence[float]) -> bool:
    return not losses or (len(losses) < len(_MATTERS) and fmean(losses) < _PLAINLY_MATTERS)


def _without(changes: tuple[Item, ...], removed: Sequence[Item]) -> tuple[Item, ...]:
    return tuple(each for each in changes if each not in removed)
