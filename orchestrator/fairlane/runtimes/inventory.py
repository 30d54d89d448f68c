"""Lists the files of a finished build, to tell later whether one has changed."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from fairlane.common.files import replacing

_FINISHED = ".finished"


class _File(NamedTuple):
    ctime_ns: int  # while this stays, the content need not be read
    fingerprint: str


_INVENTORY = TypeAdapter(dict[str, _File])


def is_finished(folder: Path) -> bool:
    return (folder / _FINISHED).exists()


def write_inventory(folder: Path) -> None:
    """Marks the build as finished."""
    files = {
        str(path.relative_to(folder)): _File(path.lstat().st_ctime_ns, _fingerprint(path))
        for path in _paths_in(folder)
        if not stat.S_ISDIR(path.lstat().st_mode)
    }
    # Writing it all out now also keeps the kernel from doing so during the first trial.
    os.sync()
    with replacing(folder / _FINISHED) as file:
        file.write(json.dumps(files).encode())


def find_damage(folder: Path) -> str | None:
    """The first difference from the finished build. Files that were added since do not count."""
    try:
        return next((f"{path} has changed" for path in _changed_files(folder)), None)
    except FileNotFoundError as error:
        return f"{error.filename if folder.exists() else folder} was deleted"
    except OSError as error:
        return f"{error.filename or folder} cannot be read: {error.strerror}"
    except ValueError:
        return f"{folder / _FINISHED} lists no files"


def _changed_files(folder: Path) -> Iterator[Path]:
    listed = (folder / _FINISHED).read_bytes()
    for name, file in _INVENTORY.validate_python(json.loads(listed)).items():
        path = folder / name
        if path.lstat().st_ctime_ns != file.ctime_ns and _fingerprint(path) != file.fingerprint:
            yield path


def _paths_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        # Python writes its bytecode whenever it likes.
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (Path(parent, name) for name in folders + names if not name.startswith(_FINISHED))


def _fingerprint(path: Path) -> str:
    mode = path.lstat().st_mode
    if not stat.S_ISREG(mode):
        return f"link to {path.readlink()}" if stat.S_ISLNK(mode) else "no file"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() + (
            " executable" if mode & stat.S_IXUSR else ""
        )
