"""A copy of a run that is small enough to commit, and gives the same figures and verdicts."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from fairlane.common.errors import InputError
from fairlane.model.trial import Trial
from fairlane.results.folder import RunFolder
from fairlane.results.follow_ups import Command, FollowUps
from fairlane.results.journal import Journal
from fairlane.results.lock import running_pid
from fairlane.results.reading import is_private, read_run
from fairlane.results.starting import whole_folder

_IDLE_CORES = 0.001  # of a broker's hundred threads, most use less
_RESOURCE_EVENTS = ("topic", "group", "worker")


def pack(source: RunFolder, target: Path) -> None:
    """The copy appears whole or not at all."""
    run = read_run(source)
    if running_pid(source):
        raise InputError(f"{source.path} is still running. Wait for it, or use `fairlane stop`.")
    if run.problems:
        raise InputError(f"{source.path} is damaged, which a copy would hide: {run.problems[0]}")
    if target.exists():
        raise InputError(f"{target} exists. Name a new folder.")
    with whole_folder(target) as draft:
        _write_trials(source, draft, run.records)
        if is_private(source):
            draft.path.chmod(0o700)
        shutil.copyfile(source.manifest, draft.manifest)
        events = (each for each in Journal(source).read() if each.event not in _RESOURCE_EVENTS)
        _write_lines(draft.journal, (each.model_dump_json(exclude_none=True) for each in events))
        for command in get_args(Command):
            _copy_follow_ups(FollowUps(source, command), FollowUps(draft, command).folder)
        for path in filter(Path.exists, (source.tuned_study, source.tuned_rows)):
            shutil.copyfile(path, draft.path / path.name)


def _copy_follow_ups(source: FollowUps, target: RunFolder) -> None:
    if source.folder.path.is_dir():
        _write_trials(source.folder, target, source.trials())
        for path in (*source.folder.path.glob("*.json"), *source.folder.path.glob("*.folded")):
            shutil.copyfile(path, target.path / path.name)


def _write_trials(source: RunFolder, target: RunFolder, trials: Iterable[Trial]) -> None:
    kept = [each for each in trials if each.purpose in ("measure", "capacity") or each.status != "ok"]
    target.series("any").parent.mkdir(parents=True)
    _write_lines(target.trials, (_without_idle_threads(each).model_dump_json() for each in kept))
    for stem in {each.files for each in kept if each.files and source.series(each.files).exists()}:
        shutil.copyfile(source.series(stem), target.series(stem))


def _without_idle_threads(trial: Trial) -> Trial:
    busy = tuple(each for each in trial.threads if each.process != "broker" or each.cores >= _IDLE_CORES)
    return trial.model_copy(update={"threads": busy})


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
