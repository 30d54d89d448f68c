"""Lets one fairlane at a time make something in the cache."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from fairlane.runtimes.base import Say
from fairlane.runtimes.scratch import cache_folder, unwritable_cache


@contextmanager
def cache_lock(name: str, title: str, say: Say) -> Iterator[None]:
    path = cache_folder("making") / f"{name}.lock"
    try:
        lock = path.open("a")
    except OSError as error:
        raise unwritable_cache(path, error) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another fairlane to finish with {title}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
