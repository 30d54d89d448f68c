"""Writes a file whole or not at all, and never over a run's data."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from fairlane.model.errors import InputError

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


def write_output(out: Path, parts: Iterable[str]) -> None:
    try:
        write_atomically(out, parts)
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a part of its path is a file, not a folder" if in_the_way else error.strerror
        raise InputError(f"Cannot write {out}: {cause}. Choose another file.") from error


def write_atomically(path: Path, parts: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".fairlane-{os.urandom(8).hex()}.tmp")
    try:
        # A path that is not UTF-8 reaches Python as lone surrogates, which must not cost the report.
        with draft.open("x", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines(parts)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
