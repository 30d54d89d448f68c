"""Writes a file whole or not at all, and never over a run's data. What a private run gives stays private."""

import os
import stat
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from fairlane.common.errors import InputError
from fairlane.common.files import replacing
from fairlane.results.reading import NOT_OWNER

_DATA_SUFFIXES = (".json", ".jsonl")


def check_destination(flag: str, out: Path, suffixes: Collection[str], advice: str) -> str:
    """Gives its suffix. A link is replaced, not followed, so no slip can cost results."""
    if os.path.isdir(out):  # noqa: PTH112 - unlike Path's, it does not raise for a name that is too long
        raise InputError(f"{flag} {out} is a folder. Name a file in it.")
    if (suffix := out.suffix.lower()) not in suffixes:
        raise InputError(f"{flag} {out} {advice}.")
    if suffix in _DATA_SUFFIXES and any((each / "manifest.json").exists() for each in out.resolve().parents):
        raise InputError(f"{flag} {out} is inside a run's folder, among its data. Name another place.")
    return suffix


def write_output(out: Path, parts: Iterable[str], *, private: bool) -> None:
    try:
        write_text_file(out, parts, private=private)
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a part of its path is a file, not a folder" if in_the_way else error.strerror
        raise InputError(f"Cannot write {out}: {cause}. Choose another file.") from error


def write_text_file(path: Path, parts: Iterable[str], *, private: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, private=private) as file:
        # A path that is not UTF-8 reaches Python as lone surrogates, which must not cost the report.
        file.writelines(part.encode(errors="replace") for part in parts)


def make_stdout_private() -> None:
    """For `fairlane export > trials.csv`. A log that holds other output already keeps its readers."""
    with suppress(OSError):
        file = os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(file.st_mode) and not file.st_size:
            os.fchmod(sys.stdout.fileno(), stat.S_IMODE(file.st_mode) & ~NOT_OWNER)
