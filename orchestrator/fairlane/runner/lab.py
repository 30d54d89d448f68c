"""Runs the experiments that `explain --verify`, `tune`, `bisect` and `profile` ask for, once each."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from math import inf
from statistics import median

from fairlane.analysis.candidates import OutOfTimeError
from fairlane.common.clock import format_duration
from fairlane.common.errors import HostError
from fairlane.kafka.cluster import Cluster
from fairlane.model.explanation import FollowUpTrial, Stage
from fairlane.model.study import Entry, Scenario
from fairlane.model.trial import Trial
from fairlane.results.follow_ups import FollowUps
from fairlane.results.reading import StoredRun
from fairlane.results.writing import append_line
from fairlane.runner.brokers import TRIES
from fairlane.runner.planning.estimate import Estimator
from fairlane.runner.progress import describe
from fairlane.runner.setup import Setup
from fairlane.trials.block import Block, HostFault, Slot


class FollowUpLab:
    def __init__(
        self, setup: Setup, run: StoredRun, follow_ups: FollowUps, budget_s: float = inf, *, site: str = ""
    ) -> None:
        """`site` describes the host and the builds: trials from another are never reused."""
        # It keeps the run's own journal and label, so that `clean` finds what a killed follow-up left.
        self._run_context = run_context = replace(setup.run_context, folder=follow_ups.folder)
        self._brokers, self._progress, self._interrupts = setup.brokers, setup.progress, setup.interrupts
        self._now_s = setup.backend.now_s
        self._site, self._budget_s, self._began_s = site, budget_s, self._now_s()
        self.estimator = Estimator(run.manifest.study, run_context.cpus, run_context.journal.read())
        # From an experiment's seconds and trials, whether it may begin.
        self.has_room: Callable[[float, int], bool] = lambda needed_s, _: needed_s <= self.left_s()
        self._runner = setup.backend.block_runner(run_context, self)
        self._elapsed_s: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self._blocks: defaultdict[str, dict[int, list[Trial]]] = defaultdict(dict)
        self.trials = follow_ups.trials()
        for trial in (*run.trials, *self.trials):
            self._remember(trial)
        self._numbers = count(max((trial.order for trial in self.trials), default=0) + 1)

    @contextmanager
    def working_on(self, scenario: Scenario) -> Iterator[None]:
        self._scenario = scenario
        with self._runner:
            yield

    def run(self, stage: Stage, repeat: int, entries: Sequence[Entry]) -> Sequence[Trial]:
        # A look at one change is the same experiment, whichever stage asks for it.
        what = [self._site, self._scenario.id, repeat, [entry.model_dump() for entry in entries]]
        key = hashlib.sha256(json.dumps(what, sort_keys=True).encode()).hexdigest()[:16]
        self._stage, self._key = stage, key
        if found := self._on_record(entries):
            return found
        self._check_room(entries)
        attempt = partial(self._try_block, repeat, entries)
        if self._brokers.run_with_retries(self._scenario.broker, self.estimator, attempt):
            logs = self._run_context.folder.logs
            raise HostError(
                f"The host disturbed an experiment {TRIES} times in a row. See the logs in {logs}."
            )
        return self._on_record(entries)

    def beginning(self, block: Block, slot: Slot) -> None:
        spent_s = round(self._now_s() - self._began_s)
        doing = f"{self._stage}: {block.scenario.id}, {slot.entry.client}"
        if self._budget_s < inf:
            self._progress.show(doing, spent_s, round(self._budget_s), self.left_s())
        else:
            self._progress.show(doing, 0, 1, self.estimator.seconds([block], self._brokers.running))

    def record(self, trial: Trial) -> None:
        stored = FollowUpTrial(**dict(trial), stage=self._stage, experiment=self._key)
        with self._interrupts.held():
            append_line(self._run_context.folder.trials, stored)
            self.trials.append(stored)
            self._remember(stored)
        if trial.purpose == "measure":
            changes = ", ".join(_changes(trial.entry, self._scenario))
            told = f"{describe(trial)}; with {changes}" if changes else describe(trial)
            left = f" ({format_duration(self.left_s())} of the budget left)" if self._budget_s < inf else ""
            self._progress.say(f"{self._stage} {trial.round}, {told}{left}")

    def left_s(self) -> float:
        return max(0.0, self._began_s + self._budget_s - self._now_s())

    def _remember(self, trial: Trial) -> None:
        if trial.status == "ok" and trial.purpose == "measure":
            self._elapsed_s[trial.scenario, trial.client].append(trial.elapsed_s)
        if isinstance(trial, FollowUpTrial) and trial.purpose == "measure" and not trial.voids_attempt:
            self._blocks[trial.experiment].setdefault(trial.block, []).append(trial)

    def _on_record(self, entries: Sequence[Entry]) -> list[Trial]:
        """Only from a block that ran whole."""
        for trials in self._blocks[self._key].values():
            if len(trials) == len(entries):
                left = list(trials)
                return [left.pop([trial.entry for trial in left].index(entry)) for entry in entries]
        return []

    def _check_room(self, entries: Sequence[Entry]) -> None:
        scenario = self._scenario
        needed_s = sum(median(self._elapsed_s[scenario.id, entry.client] or [0]) for entry in entries)
        if self._brokers.running != scenario.broker:
            needed_s += self.estimator.broker_start_s(scenario.broker)
        if not self.has_room(needed_s, len(entries)):
            raise OutOfTimeError

    def _try_block(
        self, repeat: int, entries: Sequence[Entry], cluster: Cluster, is_last_try: bool
    ) -> HostFault | None:
        self._check_room(entries)  # a retry needs its own
        turn = repeat % len(entries)
        slots = tuple(Slot(entry, next(self._numbers)) for entry in (*entries[turn:], *entries[:turn]))
        block = Block(self._scenario, slots, number=slots[0].order, round=repeat)
        return self._runner.run(cluster, block, is_last_try=is_last_try)


def _changes(entry: Entry, scenario: Scenario) -> list[str]:
    """How an entry differs from its client's own."""
    own = next((each for each in scenario.entries if each.client == entry.client), entry)
    changes = [
        f"{name}={value}"
        for role, settings in entry.settings.items()
        for name, value in settings.items()
        if own.settings[role].get(name) != value
    ]
    return changes or (["other settings"] if entry != own else [])
