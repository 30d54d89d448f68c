"""Finds what killed runs left behind, wherever their folders are."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from fairlane.results.folder import RunFolder
from fairlane.results.lock import hold_run
from fairlane.results.reading import read_manifest
from fairlane.results.writing import writing_to
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Runtime, Say
from fairlane.runtimes.scratch import cache_folder, checked_run_id


@contextmanager
def registered(runtime: Runtime, run_id: str) -> Iterator[None]:
    """Keeps a locked marker in the cache while a run owns anything. An unlocked marker is a dead run's."""
    marker = cache_folder("active") / f"{checked_run_id(run_id)}.{runtime.name}"
    with writing_to(marker):
        file = marker.open("a")
    with file:
        fcntl.flock(file, fcntl.LOCK_SH)
        try:
            yield
        finally:
            runtime.remove_leftovers()
            marker.unlink(missing_ok=True)


def clean_run(folder: RunFolder, say: Say) -> list[str]:
    manifest = read_manifest(folder)
    with hold_run(folder):
        return _clean(manifest.run_id, manifest.runtime, say)


def clean_all(say: Say) -> list[str]:
    removed = []
    for marker in sorted(cache_folder("active").iterdir()):
        removed += _clean(marker.stem, marker.suffix.lstrip("."), say)
    return removed


def _clean(run_id: str, runtime: str, say: Say) -> list[str]:
    marker = cache_folder("active") / f"{checked_run_id(run_id)}.{runtime}"
    with marker.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return []  # alive, perhaps in the folder that this one is a copy of
        removed = open_runtime(runtime, run_id, say).remove_leftovers()
        marker.unlink()
    return removed
