"""Finds the runs of one study under a folder, oldest first."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from fairlane.model.errors import InputError
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_run


@dataclass(frozen=True)
class Night:
    folder: RunFolder
    name: str  # its path below the folder that was searched
    started: datetime
    run_id: str
    study: str


@dataclass(frozen=True)
class History:
    study: str
    nights: list[Night]
    skipped: dict[str, str]  # by folder, the reason


def read_history(root: Path, study: str | None = None) -> History:
    """Without `study`, of the one with the most runs there, or among equals the newest."""
    if not root.is_dir() or RunFolder(root).manifest.exists():
        raise InputError(f"{root} is not a folder of runs. Name the folder that holds them, such as results.")
    nights, skipped = [], {}
    for folder in _candidates(root):
        name = str(folder.path.relative_to(root))
        try:
            nights.append(_night(folder, name))
        except InputError as error:
            skipped[name] = str(error).replace(f"{folder.path}/", "")
    nights.sort(key=lambda night: (night.started, night.name))
    studies = Counter(night.study for night in reversed(nights))
    if not nights or (study and study not in studies):
        there = f"There are runs of {', '.join(studies)}." if studies else "Start one with `fairlane run`."
        reasons = "".join(f"\nSkipped {name}: {reason}" for name, reason in skipped.items())
        raise InputError(f"{root} holds no run{f' of {study}' if study else ''}. {there}{reasons}")
    study = study or studies.most_common(1)[0][0]
    kept: dict[tuple[str, datetime], Night] = {}
    for night in nights:
        if night.study != study:
            skipped[night.name] = f"It is a run of another study, {night.study}; `--study` picks that one."
        elif (first := kept.setdefault((night.run_id, night.started), night)) is not night:
            skipped[night.name] = f"It is a copy of {first.name}."
    return History(study, list(kept.values()), dict(sorted(skipped.items())))


def _candidates(parent: Path) -> Iterator[RunFolder]:
    """A CI system may keep each run in a folder of its own, so one that holds runs is searched in turn."""
    for path in sorted(filter(Path.is_dir, parent.iterdir())):
        is_open = os.access(path, os.R_OK | os.X_OK) and not path.is_symlink()
        if is_open and not RunFolder(path).manifest.exists() and any(path.rglob("manifest.json")):
            yield from _candidates(path)
        else:
            yield RunFolder(path)


def _night(folder: RunFolder, name: str) -> Night:
    if not os.access(folder.path, os.X_OK):
        raise InputError("You have no permission to read it.")
    if not folder.manifest.exists():
        raise InputError("It is not a run: it has no manifest.json.")
    run = read_run(folder)
    if run.problems:
        raise InputError(f"{run.problems[0]}.")
    if not any(trial.status == "ok" for trial in run.trials):
        raise InputError("None of its trials gave figures.")
    try:
        started = datetime.fromisoformat(run.manifest.created_at).astimezone(UTC)
    except ValueError as error:
        raise InputError(f"manifest.json is damaged (created_at: {error}).") from error
    return Night(folder, name, started, run.manifest.run_id, run.manifest.study.name)
