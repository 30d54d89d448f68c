"""Searches scenario by scenario, then adds each client's finalist to the run's rounds."""

from collections.abc import Sequence
from functools import partial
from math import ceil

from fairlane.analysis.candidates import edited_entry, edits_in
from fairlane.analysis.tune.search import Search, TunedClient
from fairlane.clients import Library
from fairlane.common.clock import format_duration
from fairlane.model.manifest import LEAST_PROOF_ROUNDS, Finalist, Manifest
from fairlane.model.study import Entry, Scenario, Study
from fairlane.results.follow_ups import FollowUps
from fairlane.results.journal import Journal
from fairlane.results.reading import read_run, read_series
from fairlane.results.writing import write_whole
from fairlane.runner.lab import FollowUpLab
from fairlane.runner.planning.estimate import spent_s
from fairlane.runner.setup import Setup
from fairlane.runner.tuning.schedule import TuningSchedule, as_searched, plan_of, tunable

_SECOND_LOOK_FROM = 9  # candidates; a shorter search keeps time for only one look at each setting


class Tuner:
    def __init__(self, setup: Setup, manifest: Manifest) -> None:
        assert manifest.tuning
        self._setup, self._manifest, self._tuning = setup, manifest, manifest.tuning
        self._folder = folder = setup.run_context.folder
        follow_ups, run = FollowUps(folder, "tune"), read_run(folder)
        follow_ups.prepare()
        self._series = partial(read_series, follow_ups.folder)
        left_s = self._tuning.budget_s - spent_s([*run.records, *follow_ups.trials()], Journal(folder).read())
        self._lab = FollowUpLab(setup, run, follow_ups, left_s)
        self._schedule = TuningSchedule(
            manifest.study, self._lab.estimator, self._tuning.budget_s, self._lab.trials
        )
        self._leaders = {
            (each.scenario, each.client): self._entry_of(each) for each in self._tuning.finalists
        }

    def search(self) -> Manifest:
        """Gives the manifest of the proof."""
        done = {each.scenario for each in self._tuning.finalists}
        scenarios = sorted(self._manifest.study.scenarios, key=lambda each: repr(each.broker))
        pending = [each for each in scenarios if each.id not in done and tunable(each)]
        while pending:
            with self._lab.working_on(as_searched(pending[0])):
                self._save(finalists=(*self._tuning.finalists, *self._finalists(pending)))
            del pending[0]
        self._plan_proof()
        return self._manifest

    def _finalists(self, pending: Sequence[Scenario]) -> list[Finalist]:
        scenario, lab = pending[0], self._lab
        lab.has_room = lambda _seconds, _trials: True  # a step that has begun is finished for every client
        searches = [
            Search(
                TunedClient(scenario, entry, self._library_of(entry)), lab, self._series, self._manifest.seed
            )
            for entry in tunable(scenario)
        ]
        running, number = [each for each in searches if each.can_run], 1
        while running and (
            number <= self._tuning.steps.get(scenario.id, 1) or self._has_step(pending, running)
        ):
            self._save(
                steps=self._tuning.steps | {scenario.id: max(number, self._tuning.steps.get(scenario.id, 0))}
            )
            for search in running:
                search.step(number)
                self._leaders[scenario.id, search.subject.entry.client] = search.subject.entry_with(
                    search.best
                )
            number += 1
        return [self._trim(pending, searches[place:]) for place in range(len(searches))]

    def _has_step(self, pending: Sequence[Scenario], searches: Sequence[Search]) -> bool:
        scenario, schedule = pending[0], self._schedule
        needed_s = schedule.step_s(scenario) + sum(map(self._trim_s, searches))
        return needed_s <= self._left_s(pending) and all(
            self._has_trials(each, plan_of(scenario).width + _trim_trials(each)) for each in searches
        )

    def _trim(self, pending: Sequence[Scenario], searches: Sequence[Search]) -> Finalist:
        """Of the first of these. It leaves the others their part of the time."""
        search, whole_s = searches[0], sum(map(self._trim_s, searches))
        kept_s = self._left_s(pending) * (1 - self._trim_s(search) / whole_s)
        self._lab.has_room = lambda seconds, trials: (
            seconds <= self._left_s(pending) - kept_s and self._has_trials(search, trials)
        )
        finalist = search.finalist()
        self._leaders[finalist.scenario, finalist.client] = self._entry_of(finalist)
        named = ", ".join(f"{edit.name}={edit.value}" for edit in edits_in(finalist.settings))
        self._setup.progress.say(
            f"{finalist.scenario}, {finalist.client}: "
            + (
                f"the proof will measure {named}."
                if named
                else f"there is nothing to prove, since {finalist.why_none}"
            )
        )
        return finalist

    def _left_s(self, pending: Sequence[Scenario]) -> float:
        return self._schedule.search_left_s(pending, self._lab.left_s(), self._leaders)

    def _has_trials(self, search: Search, trials: int) -> bool:
        left = self._schedule.trials_left(search.subject.scenario, search.subject.entry.client)
        return trials <= left - 2 * LEAST_PROOF_ROUNDS

    def _trim_s(self, search: Search) -> float:
        subject = search.subject
        return _trim_trials(search) * self._schedule.trial_s(
            subject.scenario, subject.entry_with(search.best)
        )

    def _plan_proof(self) -> None:
        study, finalists = self._manifest.study, self._tuning.finalists
        found = {(each.scenario, each.client) for each in finalists}
        untuned = [
            Finalist(
                scenario=each.id, client=entry.client, why_none=entry.skip or "it has no setting to tune"
            )
            for each in study.scenarios
            for entry in each.entries
            if (each.id, entry.client) not in found
        ]
        proved = {(each.scenario, each.client): self._entry_of(each) for each in finalists if each.settings}
        names = {client: _tuned_name(client, study) for _, client in proved}
        rounds = (
            self._schedule.proof_rounds(self._lab.left_s(), self._leaders) if proved else LEAST_PROOF_ROUNDS
        )
        study = _with_finalists(study, proved, names).model_copy(update={"rounds": rounds})
        self._manifest = self._manifest.model_copy(update={"study": study})
        self._save(finalists=(*finalists, *untuned), tuned_names=names, is_searched=True)
        left = format_duration(self._lab.left_s())
        self._setup.progress.say(
            f"The search is over. The proof has {rounds} rounds, in the {left} that are left."
        )

    def _save(self, **changes: object) -> None:
        self._tuning = self._tuning.model_copy(update=changes)
        self._manifest = self._manifest.model_copy(update={"tuning": self._tuning})
        write_whole(self._folder.manifest, self._manifest, indent=1)

    def _library_of(self, entry: Entry) -> Library:
        return self._setup.run_context.builds.harness(entry).library

    def _entry_of(self, finalist: Finalist) -> Entry:
        entries = self._manifest.study.scenario(finalist.scenario).entries
        entry = next(each for each in entries if each.client == finalist.client)
        return edited_entry(entry, edits_in(finalist.settings), lambda _: self._library_of(entry))


def _trim_trials(search: Search) -> int:
    """The next step may well find a leader with two changes."""
    changes, per_block = max(2, len(search.best)), plan_of(search.subject.scenario).width - 1
    return (changes + ceil(changes / per_block)) * (2 if search.tried >= _SECOND_LOOK_FROM else 1) + 2


def _tuned_name(client: str, study: Study) -> str:
    name, taken = f"{client} (tuned)", {each.name for each in study.clients}
    while name in taken:
        name += "+"
    return name


def _with_finalists(study: Study, entries: dict[tuple[str, str], Entry], names: dict[str, str]) -> Study:
    """Each finalist is a client of its own, right after the one that it came from."""
    clients = [
        each
        for client in study.clients
        for each in (client, client.model_copy(update={"name": names.get(client.name)}))
        if each.name
    ]
    scenarios = []
    for scenario in study.scenarios:
        both: list[Entry] = []
        for entry in scenario.entries:
            both.append(entry)
            if tuned := entries.get((scenario.id, entry.client)):
                both.append(tuned.model_copy(update={"client": names[entry.client]}))
        scenarios.append(scenario.model_copy(update={"entries": tuple(both)}))
    return study.model_copy(update={"clients": tuple(clients), "scenarios": tuple(scenarios)})
