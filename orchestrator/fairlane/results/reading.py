"""Reads a run folder, finished or not, without changing it."""

import json
import stat
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from fairlane.common.errors import InputError
from fairlane.model.manifest import FORMAT, Manifest
from fairlane.model.trial import Series, Trial
from fairlane.results.consistency import contradictions_in, unplanned_trial
from fairlane.results.folder import RunFolder

Record = TypeVar("Record", bound=BaseModel)

_CUT_SHORT = "it is cut short"


@dataclass(frozen=True)
class StoredRun:
    folder: RunFolder
    manifest: Manifest
    records: tuple[Trial, ...]  # every attempt and purpose, in the order written
    problems: tuple[str, ...]  # damaged lines, each with its number, and trials that are not of this run

    @cached_property
    def trials(self) -> tuple[Trial, ...]:
        """What the tables hold: each block's last attempt, in planned order."""
        measured = [trial for trial in self.records if trial.purpose == "measure"]
        last_attempt: dict[int, int] = {}
        for trial in measured:
            last_attempt[trial.block] = max(trial.attempt, last_attempt.get(trial.block, 0))
        kept = {trial.order: trial for trial in measured if trial.attempt == last_attempt[trial.block]}
        return tuple(kept[order] for order in sorted(kept))

    @property
    def is_partial(self) -> bool:
        return len(self.trials) < self.manifest.planned_trials or bool(self.manifest.unstopped)

    @property
    def damage(self) -> list[str]:
        """Its problems, less a torn last line: any crash can leave one, and a resume drops it."""
        return [problem for problem in self.problems if not problem.endswith(_CUT_SHORT)]

    def series(self, trial: Trial) -> Series | None:
        return read_series(self.folder, trial)


def read_series(folder: RunFolder, trial: Trial) -> Series | None:
    if trial.files is None:
        return None
    try:
        return Series.model_validate_json(folder.series(trial.files).read_bytes())
    except (OSError, ValidationError):
        return None


def read_run(folder: RunFolder) -> StoredRun:
    manifest = read_manifest(folder)
    records, problems = read_lines(folder.trials, Trial)
    if mismatch := unplanned_trial(records, manifest):
        problems.append(mismatch)
    return StoredRun(folder, manifest, tuple(records), tuple(problems))


def read_manifest(folder: RunFolder) -> Manifest:
    damaged = f"{folder.manifest} is damaged ({{}}). Copy it again from the host that made the run."
    try:
        document = json.loads(folder.manifest.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {folder.manifest}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(damaged.replace("{}", str(error))) from error
    stored_format = document.get("format") if isinstance(document, dict) else None
    if not isinstance(stored_format, int):
        raise InputError(damaged.replace("{}", "it names no format"))
    if stored_format > FORMAT:
        raise InputError(
            f"{folder.manifest} is in results format {stored_format}, and this fairlane reads up to "
            f"format {FORMAT}. Upgrade fairlane to open it."
        )
    try:
        manifest = Manifest.model_validate(document)
    except ValidationError as error:
        raise InputError(damaged.replace("{}", first_problem(error))) from error
    if contradiction := next(contradictions_in(manifest), None):
        raise InputError(damaged.replace("{}", contradiction))
    return manifest


def read_lines(path: Path, model: type[Record]) -> tuple[list[Record], list[str]]:
    """The good lines of a JSON Lines file, and a sentence for each damaged one."""
    records: list[Record] = []
    problems: list[str] = []
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                try:
                    records.append(model.model_validate_json(line))
                except ValidationError as error:
                    cause = first_problem(error) if line.endswith(b"\n") else _CUT_SHORT
                    problems.append(f"{path.name}, line {number}, is damaged and was left out: {cause}")
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return records, problems


def first_problem(error: ValidationError) -> str:
    problem = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(str(part) for part in problem["loc"])
    return f"{place}: {problem['msg']}" if place else problem["msg"]


NOT_OWNER = stat.S_IRWXG | stat.S_IRWXO


def has_private_inputs(manifest: Manifest) -> bool:
    """The reason of a failed trial quotes a library, which may quote a record or a cluster's address."""
    return any(each.workload.payload.file or each.broker.external for each in manifest.study.scenarios)


def is_private(folder: RunFolder) -> bool:
    """The study counts too, since git and CI artifacts do not keep a folder's mode."""
    return not folder.path.stat().st_mode & NOT_OWNER or has_private_inputs(read_manifest(folder))
