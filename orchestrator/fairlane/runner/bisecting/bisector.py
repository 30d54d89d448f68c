"""Builds and measures the revisions that the search asks for, then makes its last step the run's rounds."""

import re
from collections.abc import Sequence

from fairlane.analysis.bisecting import block_of
from fairlane.analysis.bisecting.levels import Block
from fairlane.analysis.bisecting.search import Bracket, Search
from fairlane.analysis.cells import headline_metric
from fairlane.common.errors import FairlaneError, InputError
from fairlane.model.manifest import LEAST_PROOF_ROUNDS, Manifest
from fairlane.model.sequential import Sequential
from fairlane.model.trial import Trial
from fairlane.results.follow_ups import FollowUps
from fairlane.results.journal import Journal
from fairlane.results.reading import read_run
from fairlane.results.writing import write_whole
from fairlane.runner.lab import FollowUpLab
from fairlane.runner.planning.estimate import spent_s
from fairlane.runner.setup import Setup
from fairlane.runtimes.build_errors import DoesNotBuildError
from fairlane.runtimes.snapshots import with_snapshots

_MOST_PROOF_ROUNDS = 32
_FOLDERS = re.compile(r"(?<![\w.])/[^\s\"']*/")  # of this host: results get forwarded


class Bisector:
    def __init__(self, setup: Setup, manifest: Manifest) -> None:
        assert manifest.bisection
        self._setup, self._manifest, self._bisection = setup, manifest, manifest.bisection
        self._folder = folder = setup.run_context.folder
        follow_ups, run = FollowUps(folder, "bisect"), read_run(folder)
        follow_ups.prepare()
        used_s = spent_s([*run.records, *follow_ups.trials()], Journal(folder).read())
        self._lab = FollowUpLab(setup, run, follow_ups, self._bisection.budget_s - used_s)
        self._scenario = manifest.study.scenarios[0]
        self._built = {0, len(self._bisection.revisions) - 1}

    def search(self) -> Manifest:
        """Gives the manifest of the proof."""
        with self._lab.working_on(self._scenario):
            bracket = Search(self, len(self._bisection.revisions) - 1).bracket()
        self._plan_proof(bracket)
        return self._manifest

    def measure(self, repeat: int, places: Sequence[int]) -> Block | None:
        if not all(map(self._build, places)):
            return None
        entries = self._bisection.study_of(self._manifest.study, *places).scenarios[0].entries
        good, *between, bad = self._lab.run("search" if places[2:] else "gap", repeat, entries)
        for end in filter(_has_failed, (good, bad)):
            raise FairlaneError(f"{end.client} cannot be measured: {end.reason}. Choose another end.")
        for trial in filter(_has_failed, between):
            self._pass_over(trial.client, f"it failed: {trial.reason}")
            return None
        return block_of((good, *between, bad), self._bisection, headline_metric(self._scenario.workload))

    def _build(self, place: int) -> bool:
        revision, setup = self._bisection.revisions[place], self._setup
        # One that was passed over for a failed trial is built again, so that a resume replays that trial.
        has_trials = any(trial.client == revision.name for trial in self._lab.trials)
        if revision.name in self._bisection.passed_over and not has_trials:
            return False
        if revision.entry and revision.entry.skip:
            self._pass_over(revision.name, f"it cannot run this: {revision.entry.skip}")
        elif place not in self._built:
            try:
                study = self._bisection.study_of(self._manifest.study, place)
                setup.run_context.builds.add(setup.with_builds(study).run_context.builds)
                self._built.add(place)
            except (DoesNotBuildError, InputError) as error:
                cause = _FOLDERS.sub("", " ".join(str(error).split("\n")[1:-1][:2]))
                self._pass_over(revision.name, f"it does not build: {' '.join(cause.split())}")
        return place in self._built

    def _pass_over(self, name: str, reason: str) -> None:
        self._setup.progress.say(f"Passing over {name}: {reason}")
        self._save(passed_over=self._bisection.passed_over | {name: reason})

    def _plan_proof(self, bracket: Bracket) -> None:
        study = self._bisection.study_of(self._manifest.study, bracket.before, bracket.after)
        study = with_snapshots(study, self._setup.progress.say)
        self._manifest = self._manifest.model_copy(
            update={
                "study": study,
                "builds": self._setup.with_builds(study).run_context.builds.records(),
                "sequential": Sequential(
                    usual_rounds=LEAST_PROOF_ROUNDS, most_rounds=most_proof_rounds(bracket)
                ),
            }
        )
        self._save(is_searched=True)
        before, after = (entry.client for entry in study.scenarios[0].entries)
        self._setup.progress.say(f"The search is over. Fresh rounds now compare {after} with {before}.")

    def _save(self, **changes: object) -> None:
        self._bisection = self._bisection.model_copy(update=changes)
        self._manifest = self._manifest.model_copy(update={"bisection": self._bisection})
        write_whole(self._folder.manifest, self._manifest, indent=1)


def most_proof_rounds(bracket: Bracket) -> int:
    return _MOST_PROOF_ROUNDS if bracket.has_gap else LEAST_PROOF_ROUNDS


def _has_failed(trial: Trial) -> bool:
    return trial.status != "ok" and trial.blame == "client"
