"""Makes one ordinary run of a study's shards."""

import secrets
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fairlane.common.errors import InputError
from fairlane.model.manifest import Manifest, Shard, host_resources
from fairlane.model.trial import Trial
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.reading import StoredRun, is_private
from fairlane.results.starting import check_unused, start_folder, whole_folder
from fairlane.results.writing import write_lines, write_whole


def merge(runs: Sequence[StoredRun], out: Path, say: Callable[[str], None], *, partial: bool = False) -> None:
    """The run appears whole or not at all."""
    if RunFolder(out).manifest.exists():
        raise InputError(f"{out} holds a run already. Give --out a new folder.")
    check_unused(RunFolder(out))
    shards = one_of_each(runs, say)
    lacks = list(_lacks(shards))
    if lacks and not partial:
        raise InputError(f"Cannot merge: {'; '.join(lacks)}. With --partial, the run holds what there is.")
    with whole_folder(out) as draft:
        manifest = merged_manifest(shards, secrets.token_hex(6))
        start_folder(draft, manifest)
        if any(is_private(run.folder) for run in shards):
            draft.path.chmod(0o700)
        write_merged(shards, manifest, draft)
        for run in shards:
            if run.folder.logs.is_dir():
                shutil.copytree(run.folder.logs, draft.logs / f"shard-{_shard_of(run).number}")
        if moved := sum(Journal(run.folder).moved_bytes() for run in runs):
            Journal(draft).write("load", name="shards", moved_bytes=moved)
        Journal(draft).write("stopped" if lacks else "finished", detail="; ".join(lacks) or None)
    if lacks:
        say(f"The run is partial: {'; '.join(lacks)}. Then merge again, with a new folder as --out.")


def how_to_finish(merged: RunFolder) -> str:
    """For a merged run with trials still to come."""
    lacks = next((event.detail for event in Journal(merged).read() if event.event == "stopped"), None)
    return (
        f"{merged.path} is a merged run, and cannot go on by itself. Resume its shards where they ran"
        + (f": {lacks}" if lacks else "")
        + ". Then merge them all again, with a new folder as --out."
    )


def one_of_each(runs: Sequence[StoredRun], say: Callable[[str], None]) -> list[StoredRun]:
    """Of a shard that ran twice, the copy that got further counts, or else the earlier; never the faster."""
    for run in runs:
        if run.damage:
            raise InputError(
                f"{run.folder.path} is damaged, which a merge would hide: {run.damage[0]}. Copy it again "
                "from its host. If it is damaged there too, delete the lines at fault, and "
                f"{_resume_command(run)} runs their trials again."
            )
        if difference := next(_differences(run, runs[0]), None):
            raise InputError(f"{run.folder.path} cannot be merged with {runs[0].folder.path}: {difference}.")
    chosen: dict[int, StoredRun] = {}
    for run in sorted(runs, key=lambda run: (-len(run.trials), run.manifest.created_at)):
        if (counted := chosen.setdefault(_shard_of(run).number, run)) is not run:
            say(f"Shard {_shard_of(run).title} is there twice. {counted.folder.path} counts.")
    return [chosen[number] for number in sorted(chosen)]


def merged_manifest(shards: Sequence[StoredRun], run_id: str) -> Manifest:
    manifests = [run.manifest for run in shards]
    first = min(manifests, key=lambda each: each.created_at)
    hosts = {name: host for each in manifests for name, host in each.hosts.items()}
    smallest = min(manifests, key=lambda each: list(host_resources(each.host, each.cpus).values()))
    # A rate that follows the capacity is known only to the shard that measured it.
    measured = {name: each.study.scenario(name) for each in manifests for name in each.capacities}
    study = first.study.model_copy(
        update={
            "scenarios": tuple(measured.get(each.id, each) for each in first.study.scenarios),
            "notes": tuple(dict.fromkeys(note for each in manifests for note in each.study.notes)),
            "rounds": max(each.study.rounds for each in manifests),
        }
    )
    sequential = first.sequential
    for each in manifests:
        sequential = sequential and each.sequential and sequential.with_stops(each.sequential.stops)
    return first.model_copy(
        update={
            "sequential": sequential,
            "run_id": run_id,
            "study": study,
            "host": smallest.host,
            "cpus": smallest.cpus,
            "capacities": {name: rate for each in manifests for name, rate in each.capacities.items()},
            "shard": None,
            "shards": _shard_of(shards[0]).count,
            "hosts": hosts,
        }
    )


def write_merged(shards: Sequence[StoredRun], manifest: Manifest, target: RunFolder) -> None:
    """Can be repeated as the shards grow."""
    target.series("any").parent.mkdir(exist_ok=True)
    trials: list[Trial] = []
    for run in shards:
        for trial in run.records:
            # Only a measured trial's files are named by its place in the whole plan.
            trials.append(trial if trial.purpose == "measure" else trial.model_copy(update={"files": None}))
            if (
                (stem := trials[-1].files)
                and run.folder.series(stem).exists()
                and not target.series(stem).exists()
            ):
                shutil.copyfile(run.folder.series(stem), target.series(stem))
    write_whole(target.manifest, manifest, indent=1)
    write_lines(target.trials, sorted(trials, key=lambda trial: (trial.block, trial.attempt, trial.order)))


def _shard_of(run: StoredRun) -> Shard:
    if not run.manifest.shard:
        raise InputError(f"{run.folder.path} is no shard. Merge the folders of `fairlane run --shard`.")
    return run.manifest.shard


def _differences(run: StoredRun, other: StoredRun) -> Iterator[str]:
    ours, theirs, shard, their_shard = run.manifest, other.manifest, _shard_of(run), _shard_of(other)
    digests, their_digests = shard.workloads_sha256, their_shard.workloads_sha256
    if ours.study.name != theirs.study.name:
        yield f"it is of the study {ours.study.name}, not {theirs.study.name}"
    if ours.seed != theirs.seed:
        yield f"its seed is {ours.seed}, not {theirs.seed}"
    if ours.invocation.precision != theirs.invocation.precision:
        yield "its --precision differs"
    if shard.count != their_shard.count:
        yield f"it is one of {shard.count} shards, not of {their_shard.count}"
    # A fit also decides how the plan is divided.
    is_same_plan = digests == their_digests and (
        shard.number == their_shard.number or not set(shard.blocks) & set(their_shard.blocks)
    )
    if not is_same_plan and ours.invocation.fit_to != theirs.invocation.fit_to:
        yield (
            f"its study was fitted to {ours.invocation.fit_to}, not {theirs.invocation.fit_to}. "
            "Give every shard the --fit-to of the smallest host"
        )
    for name in (name for name in digests | their_digests if digests.get(name) != their_digests.get(name)):
        yield f"it is of another study, or has other flags: they differ in {name}"
    if ours.fairlane_version != theirs.fairlane_version:
        yield f"it ran on fairlane {ours.fairlane_version}, not {theirs.fairlane_version}"
    if ours.runtime != theirs.runtime:
        yield f"its runtime is {ours.runtime}, not {theirs.runtime}"
    # By content, since each host makes its own images.
    builds = [
        [(each.name, each.version, each.source_sha256, each.versions) for each in side.builds]
        for side in (ours, theirs)
    ]
    for name, version, *_ in (build for build in builds[0] if build not in builds[1]):
        yield f"its build of {name} {version} has another source, toolchain or dependency"


def _lacks(shards: Sequence[StoredRun]) -> Iterator[str]:
    count, present = _shard_of(shards[0]).count, {_shard_of(run).number for run in shards}
    blocks = [number for run in shards for number in _shard_of(run).blocks]
    study, plan = shards[0].manifest.study, shards[0].manifest.sequential
    rounds = plan.usual_rounds if plan else study.rounds
    if len(set(blocks)) < len(blocks) or (
        len(present) == count and len(blocks) != rounds * len(study.scenarios)
    ):
        raise InputError(
            "These shards divided the plan in different ways. Give every shard the same --fit-to."
        )
    for number in sorted(set(range(1, count + 1)) - present):
        flags = _shard_flags(shards[0].manifest, f"{number}/{count}")
        yield f"shard {number}/{count} is missing, so name its folder, or run it as the others with `{flags}`"
    for run in (run for run in shards if run.is_partial or run.problems):
        done = f"{len(run.trials)} of {run.manifest.planned_trials} trials"
        torn = " and a torn last line" if run.problems else ""
        yield (
            f"shard {_shard_of(run).title} has {done}{torn}, "
            f"and {_resume_command(run)} on its host finishes it"
        )


def _shard_flags(manifest: Manifest, title: str) -> str:
    fit = ["--fit-to", manifest.invocation.fit_to] if manifest.invocation.fit_to else []
    return shlex.join(["--shard", title, "--seed", str(manifest.seed), *fit])


def _resume_command(run: StoredRun) -> str:
    """With its folder, since the newest run may be another shard, or the merged one."""
    return f"`fairlane resume {shlex.quote(str(run.folder.path))}`"
