"""Where fairlane keeps its files, how it replaces one whole, and how it locks one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

PACKAGE = Path(__file__).resolve().parent.parent
POD_INPUTS = Path("/run/fairlane/inputs")


def cache_dir() -> Path:
    if chosen := os.environ.get("FAIRLANE_CACHE"):
        return Path(chosen).expanduser().resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "fairlane"


def bundled(name: str) -> Path:
    """A top-level folder or file, such as harness-java: inside the wheel, or in the checkout."""
    in_wheel = PACKAGE / "bundled"
    return (in_wheel if in_wheel.is_dir() else PACKAGE.parent.parent) / name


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
