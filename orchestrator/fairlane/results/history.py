"""Finds the runs of one study under a folder, oldest first."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from fairlane.common.errors import InputError
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_run


@dataclass(frozen=True)
class DatedRun:
    folder: RunFolder
    name: str  # its path below the folder that was searched
    started: datetime
    run_id: str
    study: str
    trials: int
    is_partial: bool
    merged_trials: frozenset[tuple[int, str]] = field(repr=False)  # each one's place and start

    def repeats(self, other: "DatedRun") -> bool:
        """Each merge of the same shards has an id of its own, and starts when the first of them did."""
        if self.merged_trials & other.merged_trials:
            return self.started == other.started or self.is_partial or other.is_partial
        return (self.run_id, self.started) == (other.run_id, other.started)


@dataclass(frozen=True)
class History:
    study: str
    nights: list[DatedRun]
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
    kept: list[DatedRun] = []
    for night in sorted(nights, key=lambda night: -night.trials):  # of two copies, the fuller counts
        if night.study != study:
            skipped[night.name] = f"It is a run of another study, {night.study}; `--study` picks that one."
        elif original := next(filter(night.repeats, kept), None):
            skipped[night.name] = f"It is a copy of {original.name}, or of a part of it."
        else:
            kept.append(night)
    return History(study, [night for night in nights if night in kept], dict(sorted(skipped.items())))


def _candidates(parent: Path) -> Iterator[RunFolder]:
    """A CI system may keep each run in a folder of its own, so one that holds runs is searched in turn."""
    for path in sorted(filter(Path.is_dir, parent.iterdir())):
        is_open = os.access(path, os.R_OK | os.X_OK) and not path.is_symlink()
        if is_open and not RunFolder(path).manifest.exists() and any(path.rglob("manifest.json")):
            yield from _candidates(path)
        else:
            yield RunFolder(path)


def _night(folder: RunFolder, name: str) -> DatedRun:
    if not os.access(folder.path, os.X_OK):
        raise InputError("You have no permission to read it.")
    if not folder.manifest.exists():
        raise InputError("It is not a run: it has no manifest.json.")
    run = read_run(folder)
    if run.problems:
        raise InputError(f"{run.problems[0]}.")
    manifest = run.manifest
    if manifest.shard and manifest.shard.count > 1:
        raise InputError(
            f"It is shard {manifest.shard.title}. Shards count as the one run that `fairlane merge` makes."
        )
    has_figures = any(trial.status == "ok" for trial in run.trials)
    if not has_figures and not any(trial.blame == "client" for trial in run.records):
        raise InputError("None of its trials gave figures.")
    try:
        started = datetime.fromisoformat(manifest.created_at).astimezone(UTC)
    except ValueError as error:
        raise InputError(f"manifest.json is damaged (created_at: {error}).") from error
    merged = run.trials if manifest.shard or manifest.shards else ()
    return DatedRun(
        folder,
        name,
        started,
        manifest.run_id,
        manifest.study.name,
        trials=len(run.trials),
        is_partial=run.is_partial,
        merged_trials=frozenset((trial.order, trial.started_at) for trial in merged if trial.status == "ok"),
    )
