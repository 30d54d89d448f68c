"""Finds the runs that may still have something on a cluster, for a `clean` that names none."""

import os
from collections.abc import Iterator
from pathlib import Path

from fairlane.common.errors import FairlaneError, InputError
from fairlane.results.folder import RunFolder, list_runs
from fairlane.results.journal import Journal
from fairlane.results.writing import writing_to
from fairlane.runner.kubernetes.pods import CLEANED, Pods
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_folder


def remember(folder: RunFolder, name: str) -> None:
    """For a run outside results/."""
    with writing_to(marker := cache_folder("kubernetes") / name):
        marker.write_bytes(bytes(folder.path.resolve()))


def clean_all(say: Say) -> tuple[list[str], list[FairlaneError]]:
    """What it removed, and why each other run is left. An InputError marks one that is still of use."""
    removed: list[str] = []
    left: list[FairlaneError] = []
    for folder in filter(_may_have_objects, _runs(say)):
        try:
            removed += Pods(folder, say).clean(keeps_unfinished=True)
        except InputError as error:
            left.append(error)
        except FairlaneError as error:
            left.append(type(error)(f"{folder.path} is not cleaned up: {error}"))
    return removed, left


def _runs(say: Say) -> list[RunFolder]:
    return list({each.path.resolve(): each for each in (*_remembered(say), *list_runs())}.values())


def _remembered(say: Say) -> Iterator[RunFolder]:
    for marker in sorted(cache_folder("kubernetes").iterdir()):
        folder = RunFolder(Path(os.fsdecode(marker.read_bytes())))
        if _may_have_objects(folder):
            yield folder
            continue
        if not folder.deployment.exists():
            say(
                f"{folder.path} was moved or deleted. Name its new place to `fairlane clean`, or look for "
                f"what it left: kubectl get job,configmap,secret,pvc {marker.name}"
            )
        marker.unlink()


def _may_have_objects(folder: RunFolder) -> bool:
    if not folder.deployment.exists():
        return False
    events = [each.event for each in Journal(folder).read() if each.event in ("started", CLEANED)]
    return events[-1:] != [CLEANED]
