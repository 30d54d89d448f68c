"""`explain --verify`: follow-up trials for a run's gaps, kept apart from the run's own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from fairlane.analysis import Analysis
from fairlane.analysis.candidates import OutOfTimeError
from fairlane.analysis.explain.changes import changed_entry
from fairlane.analysis.explain.differences import differing_settings
from fairlane.analysis.explain.gaps import Gap, gaps_in
from fairlane.analysis.explain.investigation import investigate, is_testable
from fairlane.analysis.explain.memory import MemoryKill, memory_kills_in
from fairlane.common.errors import FairlaneError, HostError
from fairlane.host.cpu_lock import hold_cpus
from fairlane.host.facts import read_host_facts
from fairlane.host.layout import plan_cpus
from fairlane.host.topology import read_topology
from fairlane.model.cpus import CpuLayout
from fairlane.model.explanation import Finding, VerifyRequest
from fairlane.model.kinds import kind_of
from fairlane.model.manifest import Manifest
from fairlane.model.study import Scenario, Study
from fairlane.results.folder import RunFolder
from fairlane.results.follow_ups import FollowUps
from fairlane.results.journal import Event, Journal
from fairlane.results.location import current_location
from fairlane.results.lock import hold_run
from fairlane.results.reading import StoredRun, read_run
from fairlane.results.writing import repair_last_line
from fairlane.runner.backend import REAL, Backend
from fairlane.runner.lab import FollowUpLab
from fairlane.runner.progress import Progress, Watcher
from fairlane.runner.setup import Setup, explaining_host_faults, set_up
from fairlane.runner.signals import Interrupts
from fairlane.study.expand.selection import scenarios_named
from fairlane.trials.run_context import Builds

Question = Gap | MemoryKill


def gaps_to_verify(analysis: Analysis, only: Sequence[str]) -> list[Question]:
    """The budget may not reach all: kills come first, then the widest gaps, then side costs."""
    scenarios = scenarios_named(analysis.scenarios, only)
    gaps = [gap for scenario in scenarios for gap in _asked(analysis, scenario) if is_testable(gap)]
    kills = [kill for each in scenarios for kill in memory_kills_in(analysis, each) if kill.suspects()]
    return [*kills, *sorted(gaps, key=lambda gap: ("unhashed" in gap.row.flags, gap.is_side_cost, -gap.size))]


def _asked(analysis: Analysis, scenario: Scenario) -> list[Gap]:
    """At full speed the question is speed, so a cost is tested only where two clients differ in no more."""
    gaps = list(gaps_in(analysis, scenario))
    settled = {
        gap.row.client for gap in gaps if not gap.is_side_cost and not kind_of(scenario.workload).is_paced
    }
    return [gap for gap in gaps if not (gap.is_side_cost and gap.row.client in settled)]


def verify(
    folder: RunFolder, inquiry: VerifyRequest, watcher: Watcher | None, backend: Backend = REAL
) -> None:
    progress, interrupts, journal = Progress(folder, watcher), Interrupts(), Journal(folder)
    follow_ups = FollowUps(folder)
    with following_up(follow_ups, interrupts) as (run, cpus):
        gaps = gaps_to_verify(Analysis(run), inquiry.only)
        follow_ups.save_inquiry(inquiry)
        journal.write("explain-started", pid=os.getpid())
        study, untested = _with_every_option(run.manifest.study, gaps), None
        here = run.manifest.model_copy(update={"study": study, "cpus": cpus})
        try:
            with set_up(folder, here, progress, interrupts, backend) as setup:
                lab, is_elsewhere = _open_lab(setup, run, gaps, inquiry)
                journal.write("explain-ready")
                untested = sum(not _work_on(gap, lab, is_elsewhere, follow_ups) for gap in gaps)
        finally:
            with interrupts.held():
                if location := current_location(folder):
                    with suppress(HostError):  # the disk may be why it stopped
                        Journal(location).write("explain-finished" if untested == 0 else "explain-stopped")
            if location:
                backend.write_report(location, progress.say)
            progress.say(_ending(untested, len(gaps)))


@contextmanager
def following_up(follow_ups: FollowUps, interrupts: Interrupts) -> Iterator[tuple[StoredRun, CpuLayout]]:
    """Holds the run and this host's CPUs for further trials."""
    folder = follow_ups.run
    with interrupts.caught(), hold_run(folder):
        run = read_run(folder)
        cpus = _cpus_here(run.manifest)
        with hold_cpus(cpus.in_use, folder.path), explaining_host_faults(folder):
            follow_ups.prepare()
            repair_last_line(folder.journal, Event)
            yield run, cpus


def _ending(untested: int | None, gaps: int) -> str:
    if untested == 0:
        return "The follow-up trials have finished."
    cause = "Stopped" if untested is None else f"The budget ran out with {untested} of {gaps} gaps unfinished"
    return f"{cause}. Finished follow-up trials are kept, and `fairlane explain --verify` goes on from there."


def _cpus_here(manifest: Manifest) -> CpuLayout:
    try:
        return plan_cpus(read_topology(), manifest.study.cpus)
    except FairlaneError:  # the study names CPUs of another host
        return plan_cpus(read_topology(), None)


def _open_lab(
    setup: Setup, run: StoredRun, gaps: Sequence[Question], inquiry: VerifyRequest
) -> tuple[FollowUpLab, bool]:
    """Returns the lab, and whether the host or the builds changed, so that gaps must be measured again."""
    manifest, host, run_context = run.manifest, read_host_facts(), setup.run_context
    rebuilt = _rebuilt(manifest, run_context.builds, gaps)
    site = host.model_dump_json() + run_context.cpus.model_dump_json() + ",".join(rebuilt)
    lab = FollowUpLab(setup, run, FollowUps(run.folder), inquiry.budget_s, site=site)
    is_elsewhere = (host, run_context.cpus) != (manifest.host, manifest.cpus) or len(manifest.hosts) > 1
    return lab, bool(rebuilt) or is_elsewhere


def _with_every_option(study: Study, gaps: Sequence[Question]) -> Study:
    """A harness is looked up by its options, so each mixture that a search can reach is listed."""
    scenarios = []
    for gap in gaps:
        entries = [gap.behind.entry]
        for change in differing_settings(gap) if isinstance(gap, Gap) else ():
            if any(edit.role is None for edit in change.edits):
                entries += [changed_entry(replace(gap.behind, entry=entry), [change]) for entry in entries]
        scenarios.append(gap.scenario.model_copy(update={"entries": (*entries, gap.sides[-1].entry)}))
    return study.model_copy(update={"scenarios": tuple(scenarios)})


def _rebuilt(manifest: Manifest, builds: Builds, gaps: Sequence[Question]) -> list[str]:
    entries = [side.entry.of(role) for gap in gaps for side in gap.sides for role in side.entry.settings]
    used = [*builds.brokers.values(), *(builds.harness(entry).build for entry in entries)]
    return sorted({record.key for record in manifest.changed_among(build.record for build in used)})


def _work_on(gap: Question, lab: FollowUpLab, is_elsewhere: bool, follow_ups: FollowUps) -> bool:
    """False when the budget ran out."""
    found: list[Finding] = []
    findings = (
        investigate(gap, lab, is_elsewhere=is_elsewhere) if isinstance(gap, Gap) else gap.investigate(lab)
    )
    with lab.working_on(gap.scenario):
        try:
            for finding in findings:
                found.append(finding)
                follow_ups.replace_findings(gap.key, found)
        except OutOfTimeError:
            return False
    return True
