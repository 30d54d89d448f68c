"""Folders for a service's data, named after their run."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from fairlane.common.errors import HostError
from fairlane.common.files import cache_dir
from fairlane.common.sizes import format_size
from fairlane.host.facts import available_memory
from fairlane.runtimes.base import Storage
from fairlane.runtimes.cache import cache_folder

_SMALLER = "Lower broker.storage_size"


def tmpfs_root() -> Path:
    return Path(os.environ.get("FAIRLANE_TMPFS") or "/dev/shm").resolve()


def _prefix(run_id: str) -> str:
    return f"fairlane-{run_id}@"  # no id holds an @, so no run's prefix starts another's


def make_storage_folder(run_id: str, storage: Storage) -> Path:
    if storage.medium == "tmpfs":
        root = tmpfs_root()
        fix = "set FAIRLANE_TMPFS to a folder on a tmpfs with room, or set broker.storage to disk"
        if not root.is_dir() or file_system_of(root) != "tmpfs":
            raise HostError(f"{root} is not a folder on a tmpfs. To go on, {fix}.")
        check_memory_for(storage)
    else:
        root = cache_folder("storage")
        fix = "or set FAIRLANE_CACHE to a folder on a larger disk"
    if (free := shutil.disk_usage(root).free) < storage.size:
        raise HostError(
            f"Storage needs {format_size(storage.size)}, but {root} has {format_size(free)} free. "
            f"{_SMALLER}, {fix}."
        )
    try:
        return Path(tempfile.mkdtemp(prefix=_prefix(run_id), dir=root))
    except OSError as error:
        raise HostError(f"Cannot make a storage folder in {root}: {error.strerror}.") from error


def check_memory_for(storage: Storage) -> None:
    """A tmpfs may promise more than the host's memory can hold."""
    if (available := available_memory()) < storage.size:
        raise HostError(
            f"Storage on tmpfs needs {format_size(storage.size)} of memory, but {format_size(available)} "
            f"is available. {_SMALLER}, or set broker.storage to disk."
        )


def file_system_of(folder: Path) -> str:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((kinds[path] for path in (folder, *folder.parents) if path in kinds), "")


def bytes_used(folder: Path, prefixes: tuple[str, ...] = ("",)) -> int:
    """Blocks, not lengths: Kafka's index files are sparse."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names if Path(parent).name.startswith(prefixes) else ():
            with suppress(FileNotFoundError):
                total += os.lstat(f"{parent}/{name}").st_blocks * 512
    return total


def bytes_free(folder: Path, storage: Storage) -> int:
    try:
        return max(0, min(shutil.disk_usage(folder).free, storage.size - bytes_used(folder)))
    except (FileNotFoundError, ProcessLookupError):
        return 0


def remove_storage_folders(run_id: str) -> list[str]:
    roots = {tmpfs_root(), Path("/dev/shm").resolve(), cache_dir() / "storage"}
    folders = sorted(folder for root in roots for folder in root.glob(f"{_prefix(run_id)}*"))
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    return [f"storage {folder}" for folder in folders if not folder.exists()]
