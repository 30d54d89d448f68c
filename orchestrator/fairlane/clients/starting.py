"""Writes a working library for a user to change."""

import shutil
from pathlib import Path

from fairlane.common.errors import InputError

_STARTER = Path(__file__).parent / "starter"


def write_starter_library(folder: Path) -> None:
    files = sorted(path for path in _STARTER.iterdir() if path.is_file())
    try:
        if taken := [folder / file.name for file in files if (folder / file.name).exists()]:
            raise InputError(f"{taken[0]} already exists; give --harness another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise InputError(
            f"cannot write into {folder}: {error.strerror}; give --harness another folder"
        ) from None
