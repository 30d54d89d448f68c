"""Folders and locks in the cache, and a run's folder for the files that it shares with its programs."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairlane.common.errors import HostError, InputError
from fairlane.common.files import cache_dir, take_lock
from fairlane.runtimes.base import Say


def checked_run_id(run_id: str) -> str:
    """An id names folders that get deleted, and may come from someone else's manifest."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", run_id):
        raise InputError(
            f"{run_id!r} is not a run id: it takes letters, digits, dots, dashes and underscores."
        )
    return run_id


def cache_folder(*parts: str, mode: int = 0o777) -> Path:
    """A folder in the cache, made if it is missing."""
    folder = cache_dir().joinpath(*parts)
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable_cache(folder, error) from error
    return folder


def unwritable_cache(path: Path, error: OSError) -> HostError:
    return HostError(
        f"Cannot write {path}: {error.strerror}. Set FAIRLANE_CACHE to a folder with room that is yours."
    )


def scratch_dir(run_id: str) -> Path:
    """For its owner alone: it holds the payloads, and the broker's keys."""
    return cache_folder("scratch", checked_run_id(run_id), mode=0o700)


def remove_scratch(run_id: str) -> list[str]:
    folder = cache_dir() / "scratch" / checked_run_id(run_id)
    if not folder.exists():
        return []
    shutil.rmtree(folder, ignore_errors=True)
    return [f"folder {folder}"]


@contextmanager
def cache_lock(name: str, title: str, say: Say) -> Iterator[None]:
    path = cache_folder("making") / f"{name}.lock"
    try:
        lock = path.open("ab")
    except OSError as error:
        raise unwritable_cache(path, error) from error
    with lock:
        if not take_lock(lock):
            say(f"Waiting for another fairlane to finish with {title}")
            take_lock(lock, wait=True)
        yield
