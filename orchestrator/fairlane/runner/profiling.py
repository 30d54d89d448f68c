"""`fairlane profile`: repeats some of a run's trials under a profiler, apart from the run's own."""

from collections.abc import Sequence
from dataclasses import replace

from fairlane.analysis import Analysis
from fairlane.analysis.profiles import Key, can_profile, widest_gaps
from fairlane.common.errors import InputError
from fairlane.model.study import Scenario, Study
from fairlane.model.trial import Trial
from fairlane.results.folder import RunFolder
from fairlane.results.follow_ups import FollowUps
from fairlane.runner.backend import REAL, Backend
from fairlane.runner.follow_up import following_up
from fairlane.runner.lab import FollowUpLab
from fairlane.runner.progress import Progress, Watcher
from fairlane.runner.setup import set_up
from fairlane.runner.signals import Interrupts
from fairlane.runtimes.profilers import Profilers
from fairlane.study.expand.selection import scenarios_named

_LEAST_WINDOW_S = 10.0  # a thousand samples of a busy thread, even at 100 a second


def to_profile(analysis: Analysis, only: Sequence[str]) -> list[Key]:
    named = {each.id for each in scenarios_named(analysis.scenarios, only)}
    measured = [key for key, cell in analysis.cells.items() if key[0] in named and can_profile(cell)]
    if not measured:
        raise InputError("No such trial of this run has a CPU figure, so there is nothing to profile.")
    return measured if only else widest_gaps(analysis)


def profile(
    folder: RunFolder, keys: Sequence[Key], watcher: Watcher | None, backend: Backend = REAL
) -> list[Trial]:
    progress, interrupts, follow_ups = Progress(folder, watcher), Interrupts(), FollowUps(folder, "profile")
    trials: list[Trial] = []
    with following_up(follow_ups, interrupts) as (run, cpus):
        study = _as_profiled(run.manifest.study, keys)
        here = run.manifest.model_copy(update={"study": study, "cpus": cpus})
        with set_up(folder, here, progress, interrupts, backend) as setup:
            context = setup.run_context
            languages = {each.library.toolchain for each in context.builds.harnesses.values()}
            profilers = Profilers(context.runtime, languages, context.scratch, progress.say)
            setup = replace(setup, run_context=replace(context, profilers=profilers))
            lab = FollowUpLab(
                setup, run, follow_ups, site=",".join(each.key for each in context.builds.records())
            )
            failures = sum(trial.status != "ok" for trial in lab.trials)
            for scenario in sorted(study.scenarios, key=lambda each: repr(each.broker)):
                with lab.working_on(scenario):
                    for entry in scenario.entries:
                        (trial,) = lab.run("profile", 1, [entry])
                        if trial.status != "ok" and failures:  # on record from an earlier try
                            (trial,) = lab.run("profile", 1 + failures, [entry])
                        trials.append(trial)
    backend.write_report(folder, progress.say)
    return trials


def _as_profiled(study: Study, keys: Sequence[Key]) -> Study:
    def alone(scenario: Scenario) -> Scenario:
        workload = scenario.workload
        # An existing cluster's caps were checked for the study's own windows.
        may_be_longer = scenario.may_take_turns and not scenario.broker.external
        duration_s = max(workload.duration_s, _LEAST_WINDOW_S) if may_be_longer else workload.duration_s
        entries = tuple(entry for entry in scenario.entries if (scenario.id, entry.client) in keys)
        return scenario.with_workload(interleave=False, duration_s=duration_s).model_copy(
            update={"entries": entries}
        )

    return study.with_scenarios(each for each in map(alone, study.scenarios) if each.entries)
