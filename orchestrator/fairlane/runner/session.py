"""One stretch of work on a run: its first, or a resume. However it ends, it leaves nothing running."""

import os
from contextlib import suppress

from fairlane.common.errors import Exit, FairlaneError, HostError, InputError
from fairlane.host.cpu_lock import hold_cpus
from fairlane.host.facts import host_id, read_host_facts
from fairlane.host.layout import plan_cpus
from fairlane.host.topology import read_topology
from fairlane.model.cpus import format_cpus
from fairlane.model.manifest import BuildRecord, Host, Manifest
from fairlane.model.trial import Trial
from fairlane.results.consistency import unplanned_trial
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Event, Journal
from fairlane.results.location import check_in_place, current_location
from fairlane.results.lock import hold_run
from fairlane.results.merging import how_to_finish
from fairlane.results.reading import read_manifest, read_run
from fairlane.results.writing import repair_last_line, write_whole, writing_to
from fairlane.runner.backend import REAL, Backend
from fairlane.runner.planning.plan import PREFLIGHT_FROM_S, BlockHistory
from fairlane.runner.progress import Progress, Watcher
from fairlane.runner.rounds import Rounds
from fairlane.runner.setup import Setup, explaining_host_faults, set_up
from fairlane.runner.signals import Interrupts
from fairlane.trials.pool import read_samples


def work_on(
    folder: RunFolder, watcher: Watcher | None, *, is_unattended: bool = False, backend: Backend = REAL
) -> None:
    """A run with no watcher is unattended too: a failed preflight ends it while its user is still there."""
    manifest = read_manifest(folder)
    progress, interrupts, journal = Progress(folder, watcher), Interrupts(), Journal(folder)
    with interrupts.caught(), hold_run(folder), hold_cpus(manifest.cpus.in_use, folder.path):
        history = _recover(folder, progress)
        if history.done == manifest.planned_trials and not manifest.unstopped:
            progress.say("Every trial of this run is on record already.")
            _write_answers(folder, manifest, progress, backend)
            journal.write("finished")
            return
        if manifest.shards:
            raise InputError(how_to_finish(folder))
        _check_same_host(manifest)
        if manifest.shard and host_id(manifest.seed) not in manifest.hosts:
            manifest = note_host(folder, manifest, Host(facts=read_host_facts(), cpus=manifest.cpus))
        journal.write("started", pid=os.getpid())
        try:
            with (
                explaining_host_faults(folder),
                set_up(folder, manifest, progress, interrupts, backend) as setup,
            ):
                _work(setup, manifest, history, is_detached=is_unattended or watcher is None)
            check_in_place(folder.path)
            _write_answers(folder, manifest, progress, backend)
        except (KeyboardInterrupt, FairlaneError) as error:
            if location := current_location(folder):
                if history.done:
                    backend.write_report(location, progress.say)
                with suppress(HostError):  # the disk may be why it stopped
                    Journal(location).write("stopped", detail=str(error) or None)
            if isinstance(error, KeyboardInterrupt):
                kept = "The search's" if manifest.is_searching and not history.done else history.done
                progress.say(f"Stopped. {kept} trials are kept, and `fairlane resume` goes on from there.")
            raise
        journal.write("finished")
        progress.say("Finished.")


def note_host(folder: RunFolder, manifest: Manifest, host: Host) -> Manifest:
    """A shard goes on here."""
    hosts = manifest.hosts | {host_id(manifest.seed): host}
    manifest = manifest.model_copy(update={"hosts": hosts, "host": host.facts, "cpus": host.cpus})
    write_whole(folder.manifest, manifest, indent=1)
    return manifest


def exit_code_of(trials: tuple[Trial, ...]) -> Exit:
    return Exit.TRIAL_FAILED if any(trial.status in ("failed", "invalid") for trial in trials) else Exit.OK


def _write_answers(folder: RunFolder, manifest: Manifest, progress: Progress, backend: Backend) -> None:
    backend.write_report(folder, progress.say)
    if manifest.tuning:
        # Imported here, as below, so that pandas and Optuna do not swell the orchestrator of a plain run.
        from fairlane.report.tuning import write_tuned_files

        with writing_to(folder.tuned_study):
            write_tuned_files(read_run(folder))


def _recover(folder: RunFolder, progress: Progress) -> BlockHistory:
    with writing_to(folder.logs):
        folder.make_logs()
    repair_last_line(folder.journal, Event)
    if repair_last_line(folder.trials, Trial):
        progress.say("The last line of trials.jsonl was torn, and is dropped. Its block runs again.")
    run = read_run(folder)
    # Blocks are known by their number in the plan, so these records would pass for other trials.
    if mismatch := unplanned_trial(run.records, run.manifest):
        raise InputError(f"{folder.path}: {mismatch}. Restore {folder.manifest.name}, or run anew.")
    for problem in run.problems:
        progress.say(problem)
    return BlockHistory(run.records)


def _work(setup: Setup, manifest: Manifest, history: BlockHistory, *, is_detached: bool) -> None:
    _check_same_inputs(manifest, setup.run_context.builds.records())
    rounds, journal = Rounds(setup, manifest, history), setup.run_context.journal
    is_new = not any(event.event == "ready" for event in journal.read())
    if is_new and (is_detached or rounds.seconds_left() > PREFLIGHT_FROM_S):
        failures = rounds.preflight()
        if failures and is_detached:
            raise FairlaneError(
                f"The run was not detached: {len(failures)} of its preflight trials failed. "
                "Fix the study, or leave them out with --clients or --only."
            )
    journal.write("ready")
    manifest = rounds.fit_rates()
    if manifest.is_searching:
        from fairlane.runner.bisecting.bisector import Bisector
        from fairlane.runner.tuning.tuner import Tuner

        manifest = (Tuner if manifest.tuning else Bisector)(setup, manifest).search()
        rounds = Rounds(setup.with_builds(manifest.study), manifest, history)
    rounds.run()


def _check_same_host(manifest: Manifest) -> None:
    then, now = manifest.cpus, plan_cpus(read_topology(), manifest.study.cpus)
    cpu_model = read_host_facts().cpu_model
    if now != then or cpu_model != manifest.host.cpu_model:
        raise HostError(
            f"This run began on {manifest.host.cpu_model} with the broker on CPUs {format_cpus(then.broker)} "
            f"and the client on {format_cpus(then.client)}. Here the CPU layout would be {cpu_model}, "
            f"{format_cpus(now.broker)} and {format_cpus(now.client)}, and the rounds could not be compared. "
            "Resume it there, or start a new run."
        )


def _check_same_inputs(manifest: Manifest, builds: tuple[BuildRecord, ...]) -> None:
    if changed := manifest.changed_among(builds):
        names = ", ".join(f"{build.name} {build.version}" for build in changed)
        raise HostError(
            f"The build of {names} has changed since this run began: its source, toolchain or "
            "dependencies differ, as after an upgrade of fairlane, and the rounds could not be compared. "
            "Resume with what the run began with, or run anew."
        )
    for payload in {scenario.workload.payload for scenario in manifest.study.scenarios}:
        if payload.source == "file":
            read_samples(payload)
