"""Notices that a live run's folder was moved or deleted, by the lock file that the run keeps open."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairlane.common.errors import HostError
from fairlane.results.folder import RunFolder

_open_locks: dict[RunFolder, int] = {}


@contextmanager
def tracking(folder: RunFolder, lock_descriptor: int) -> Iterator[None]:
    _open_locks[folder] = lock_descriptor
    try:
        yield
    finally:
        del _open_locks[folder]


def current_location(folder: RunFolder) -> RunFolder | None:
    """Where a folder that this process holds is now. None once it is deleted."""
    if (descriptor := _open_locks.get(folder)) is None:
        return folder
    lock = os.fstat(descriptor)
    if _is_file(folder.lock, lock):
        return folder
    moved = RunFolder(Path(f"/proc/self/fd/{descriptor}").resolve().parent)
    return moved if _is_file(moved.lock, lock) else None


def check_in_place(path: Path) -> None:
    """Raises HostError if `path` is in a held folder that is no longer there."""
    for folder in _open_locks:
        if path.is_relative_to(folder.path) and (now := current_location(folder)) != folder:
            raise HostError(
                f"{folder.path} was moved to {now.path} during the run. Finished trials are safe there: "
                f"go on with `fairlane resume {now.path}`."
                if now
                else f"{folder.path} or its {folder.lock.name} was deleted during the run, or moved to "
                "another file system. If there is a copy, `fairlane resume` goes on with that."
            )


def _is_file(path: Path, wanted: os.stat_result) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.path.samestat(path.stat(), wanted)
    return False
