"""Python's toolchain is the interpreter that runs fairlane."""

import hashlib
import os
import platform
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from fairlane.clients.languages import Language
from fairlane.common.files import replacing
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_folder
from fairlane.runtimes.toolchains.found import HostToolchain, Tool, missing


def find(language: Language, version: str | None, say: Say) -> HostToolchain:
    if not find_spec("ensurepip"):
        raise missing("This Python cannot make a virtual environment with pip", "venv")
    title = f"{platform.python_implementation()} {platform.python_version()}"
    return HostToolchain({"python": title}, (python_folder(),))


def inspect(language: Language) -> list[Tool]:
    found = f"Python {platform.python_version()}" if find_spec("ensurepip") else None
    return [
        Tool(language.title, found, "it has no venv module, which Python clients are built with", ("venv",))
    ]


def python_folder() -> Path:
    """Holds only `python3`: the interpreter behind the orchestrator, without its packages."""
    interpreter = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    folder = cache_folder("toolchains", f"python-{hashlib.sha256(bytes(interpreter)).hexdigest()[:12]}")
    # A script, since a virtual environment made through a symbolic link may not find its library.
    script = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(interpreter))} "$@"\n')
    if not (folder / "python3").exists() or (folder / "python3").read_bytes() != script:
        with replacing(folder / "python3") as file:
            file.write(script)
            os.fchmod(file.fileno(), 0o755)
    return folder
