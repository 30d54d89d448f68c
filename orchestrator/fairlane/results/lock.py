"""One orchestrator a run folder. The kernel frees the lock when its holder dies, however it dies."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fairlane.common.clock import wait_until
from fairlane.common.errors import InputError
from fairlane.common.files import take_lock
from fairlane.results.folder import RunFolder
from fairlane.results.location import tracking
from fairlane.results.writing import writing_to

_PID_WIDTH = 10


@contextmanager
def hold_run(folder: RunFolder) -> Iterator[None]:
    with writing_to(folder.lock):
        descriptor = os.open(folder.lock, os.O_RDWR | os.O_CREAT, 0o644)
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        # `status` holds the lock for an instant to test it.
        if not wait_until(lambda: take_lock(file), 1):
            raise InputError(
                f"{folder.path} is running already, as process {running_pid(folder)}. "
                "`fairlane status` shows its progress, and `fairlane stop` ends it."
            )
        # Overwritten in place, so that it needs no new space on a full disk.
        with writing_to(folder.lock):
            file.write(str(os.getpid()).ljust(_PID_WIDTH).encode())
        with tracking(folder, descriptor):
            yield


def running_pid(folder: RunFolder) -> int | None:
    try:
        file = folder.lock.open("rb")
    except OSError:
        return None
    with file:
        if take_lock(file, shared=True):
            return None
        time.sleep(0.02)  # a new holder writes its pid just after it locks
        content = file.read().strip()
    return int(content) if content.isdigit() else None
