"""What the search for a toolchain gives."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

FETCHED = "not installed, so the first run tries to download it"


@dataclass(frozen=True)
class HostToolchain:
    versions: Mapping[str, str]
    folders: tuple[Path, ...]  # go first on PATH
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tool:
    """One line of `fairlane doctor`."""

    title: str
    found: str | None
    lack: str  # what to say if it was not found
    packages: tuple[str, ...]


def read_versions(text: str) -> dict[str, str]:
    """From the output of a language's version script."""
    return dict(re.findall(r"^(\w+) (.+)$", text, re.MULTILINE))


def path_with(folders: Sequence[Path]) -> str:
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])


def output_of(command: Sequence[str], folders: Sequence[Path] = ()) -> str:
    """Empty where the program is missing or, like rustup's stand-in with no toolchain, cannot run."""
    try:
        return subprocess.run(
            command,
            env={**os.environ, "PATH": path_with(folders), "LC_ALL": "C"},
            cwd="/",  # a rust-toolchain file in the user's folder does not apply to builds
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
