"""One run at a time on a CPU, across all of a host's users."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fairlane.common.errors import HostError
from fairlane.common.files import take_lock
from fairlane.common.text import printable
from fairlane.model.cpus import format_cpus

# Not $TMPDIR, which differs between users, and nothing that logind clears at a logout.
_SHARED_FOLDER = Path("/tmp/fairlane-cpu-locks")
_held: set[int] = set()


@contextmanager
def hold_cpus(cpus: Iterable[int], run_folder: Path) -> Iterator[None]:
    """The kernel drops these locks however the process ends, so none is ever stale."""
    wanted = sorted(cpus)
    holder = json.dumps({"pid": os.getpid(), "folder": str(run_folder.absolute())}).encode()
    with ExitStack() as stack:
        for cpu in wanted:
            descriptor = _open_lock(cpu)
            _held.add(descriptor)
            stack.callback(_release, descriptor)
            if not take_lock(descriptor):
                raise HostError(_refusal(cpu, wanted, descriptor))
            with suppress(OSError):  # on a full disk the lock still holds, without a name
                os.ftruncate(descriptor, 0)
                os.write(descriptor, holder)
        yield


def lock_folder() -> Path:
    folder = Path(os.environ.get("FAIRLANE_LOCK_DIR") or _SHARED_FOLDER).absolute()
    with suppress(OSError):  # it exists, or opening a lock will tell what is wrong
        folder.mkdir(parents=True)
        folder.chmod(0o1777)
    return folder


def _open_lock(cpu: int) -> int:
    folder = lock_folder()
    try:
        return _open_shared(folder / f"cpu{cpu}.lock")
    except OSError as error:
        raise HostError(
            f"Cannot use {folder} to reserve CPUs ({error.strerror}). "
            "Set FAIRLANE_LOCK_DIR to a folder that every user of fairlane on this host can write to."
        ) from error


def _open_shared(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        # In a sticky folder, the kernel refuses O_CREAT on another user's file.
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        if os.fstat(descriptor).st_nlink > 1:  # writing would change some other file
            os.close(descriptor)
            raise OSError(0, f"{path.name} is a link") from None
    else:
        os.fchmod(descriptor, 0o666)
    return descriptor


def _refusal(cpu: int, wanted: list[int], descriptor: int) -> str:
    try:
        holder = json.loads(os.read(descriptor, 65536))
        # Any user can write the file, so it must not reach a terminal as it is.
        folder = printable(str(holder["folder"]))
        other = f"the run in {folder} (pid {int(holder['pid'])})"
    except (ValueError, KeyError, TypeError):
        other = "another run"
    return (
        f"This run needs CPUs {format_cpus(wanted)}, but CPU {cpu} is held by {other}. "
        "Wait for it, end it with `fairlane stop THAT_FOLDER`, or give this study other `cpus`."
    )


def _release(descriptor: int) -> None:
    if descriptor in _held:
        _held.remove(descriptor)
        os.close(descriptor)


def _release_all() -> None:
    for descriptor in list(_held):
        _release(descriptor)


# Close-on-exec covers programs; a plain fork would keep the CPUs locked after its parent died.
os.register_at_fork(after_in_child=_release_all)
