"""Files that a crash leaves whole, and locks that the kernel frees however their holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """The file appears complete or not at all. It keeps neither the mode nor the readers of an older one."""
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def take_lock(file: IO[bytes] | int, *, shared: bool = False, wait: bool = False) -> bool:
    """Holds until the file is closed. Not `filelock`: these files name their holder, and some are shared."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True
