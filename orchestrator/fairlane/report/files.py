"""Writes a file whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path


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
