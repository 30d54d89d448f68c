"""Finds a toolchain that is a few programs on PATH."""

import os
import shutil
from pathlib import Path

from fairlane.clients.languages import Language
from fairlane.runtimes.base import Say
from fairlane.runtimes.toolchains.found import (
    HostToolchain,
    Tool,
    missing,
    output_of,
    path_with,
    read_versions,
)
from fairlane.runtimes.toolchains.python import python_folder


def find(language: Language, version: str | None, say: Say) -> HostToolchain:
    folders = _folders_off_path(language)
    if absent := [name for name in language.programs if not _answers(name, folders)]:
        raise missing(f"The toolchain for {language.title} lacks {', '.join(absent)}", *absent)
    versions = read_versions(output_of(["/bin/sh", "-c", language.version_script], folders))
    return HostToolchain(versions, (python_folder(), *folders))  # librdkafka's build runs Python


def inspect(language: Language) -> list[Tool]:
    """Looks them up and runs none: rustup's stand-ins download a toolchain when they have none."""
    path = path_with(_folders_off_path(language))
    places = {name: shutil.which(name, path=path) for name in language.programs}
    absent = tuple(name for name, place in places.items() if not place)
    lack = f"no {' or '.join(absent)}, which only what is written in {language.title} needs"
    return [Tool(language.title, None if absent else ", ".join(map(str, places.values())), lack, absent)]


def _folders_off_path(language: Language) -> list[Path]:
    if shutil.which(language.programs[0]):
        return []
    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in language.folders)
    return [folder for folder in folders if folder.is_absolute() and folder.is_dir()]


def _answers(program: str, folders: list[Path]) -> bool:
    return any(output_of([program, question], folders) for question in ("--version", "version"))
