"""Writes a run folder so that a crash or a full disk costs no finished line."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from fairlane.common.errors import HostError
from fairlane.common.files import replacing
from fairlane.results.location import check_in_place

_FIXES = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EACCES: "Fix the permissions",
}


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    check_in_place(path)
    try:
        yield
    except OSError as error:
        check_in_place(path)
        raise HostError(
            f"Cannot write {path}: {error.strerror}. Finished trials are safe. "
            f"{_FIXES.get(error.errno or 0, 'Fix that')}, then use `fairlane resume`."
        ) from error


def write_whole(path: Path, record: BaseModel, *, indent: int | None = None) -> None:
    _replace(path, [record.model_dump_json(indent=indent)])


def write_lines(path: Path, records: Iterable[BaseModel]) -> None:
    _replace(path, (record.model_dump_json() for record in records))


def _replace(path: Path, lines: Iterable[str]) -> None:
    with writing_to(path):
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.writelines(line.encode() + b"\n" for line in lines)
        _sync_folder(path.parent)


def append_line(path: Path, record: BaseModel, *, exclude_none: bool = False) -> None:
    line = record.model_dump_json(exclude_none=exclude_none).encode() + b"\n"
    with writing_to(path), path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            file.truncate(size)
            raise
        os.fsync(file.fileno())
        if size == 0:
            _sync_folder(path.parent)


def repair_last_line(path: Path, model: type[BaseModel]) -> bool:
    """Makes a file safe to append to after a crash. True when a torn last line had to go."""
    content = path.read_bytes() if path.exists() else b""
    if not content or content.endswith(b"\n"):
        return False
    start = content.rfind(b"\n") + 1
    with writing_to(path), path.open("ab") as file:
        try:
            model.model_validate_json(content[start:])
        except ValueError:
            file.truncate(start)
            return True
        file.write(b"\n")
    return False


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
