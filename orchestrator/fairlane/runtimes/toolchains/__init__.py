"""The compilers and interpreters on the host, for the process runtime."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from fairlane.model.errors import InputError
from fairlane.runtimes.base import Say, Toolchain
from fairlane.runtimes.scratch import cache_folder
from fairlane.runtimes.toolchains.jdk import find_jdk
from fairlane.runtimes.toolchains.missing import missing

LANGUAGES = ("java", "python", "rust", "c", "go")
_COMPILERS = {"rust": ("rustc", "cc"), "c": ("cc",)}


@dataclass(frozen=True)
class HostToolchain:
    versions: Mapping[str, str]
    folders: tuple[Path, ...]  # go first on PATH
    env: Mapping[str, str] = field(default_factory=dict)


def check_toolchain(toolchain: Toolchain) -> None:
    language, version = toolchain.language, toolchain.version
    if language not in LANGUAGES:
        raise InputError(f"There is no toolchain {language!r}: use one of {', '.join(LANGUAGES)}.")
    if version is not None and language != "java":
        raise InputError(f"Only Java's toolchain takes a version; {language}'s was given {version!r}.")
    if version is not None and not (version.isdecimal() and 17 <= int(version) < 100):
        raise InputError(f"The JDK {version!r} is not a major version from 17 up, such as 21 or 25.")


def find_toolchain(toolchain: Toolchain, say: Say) -> HostToolchain:
    check_toolchain(toolchain)
    if toolchain.language == "java":
        jdk = find_jdk(int(toolchain.version) if toolchain.version else None, say)
        return HostToolchain({"jdk": jdk.title}, (jdk.home / "bin",), {"JAVA_HOME": str(jdk.home)})
    if toolchain.language == "python":
        if not find_spec("ensurepip"):
            raise missing("This Python cannot make a virtual environment with pip", "venv")
        version = f"{platform.python_implementation()} {platform.python_version()}"
        return HostToolchain({"python": version}, (_python_folder(),))
    if toolchain.language == "go":
        return _go_toolchain()
    return _native_toolchain(toolchain.language)


def _go_toolchain() -> HostToolchain:
    """The go command may fetch a newer compiler, which each build then records."""
    if not (program := find_go()) or not (version := _version_of(program, os.defpath, "env", "GOVERSION")):
        raise missing("There is no go command", "go")
    return HostToolchain({"go_command": version}, (Path(program).parent,) * (not shutil.which("go")))


def find_go() -> str | None:
    return shutil.which("go") or shutil.which("go", path="/usr/local/go/bin")


def _python_folder() -> Path:
    """Holds only `python3`: the interpreter behind the orchestrator, without its packages."""
    interpreter = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    folder = cache_folder("toolchains", f"python-{hashlib.sha256(bytes(interpreter)).hexdigest()[:12]}")
    # A script, since a virtual environment made through a symbolic link may not find its library.
    script = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(interpreter))} "$@"\n')
    if not (folder / "python3").exists() or (folder / "python3").read_bytes() != script:
        draft = folder / uuid.uuid4().hex
        draft.write_bytes(script)
        draft.chmod(0o755)
        draft.replace(folder / "python3")
    return folder


def _native_toolchain(language: str) -> HostToolchain:
    path = os.environ.get("PATH", os.defpath)
    rustup = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "bin"
    extra = () if shutil.which("cargo", path=path) else (rustup,)
    path = os.pathsep.join([*map(str, extra), path])
    versions = {name: _version_of(name, path) for name in ("cargo", "rustc", "cc", "make")}
    if absent := [name for name, version in versions.items() if not version]:
        raise missing(f"The {language} toolchain lacks {', '.join(absent)}", *absent)
    return HostToolchain({name: versions[name] for name in _COMPILERS[language]}, (_python_folder(), *extra))


def _version_of(name: str, path: str, *question: str) -> str:
    """Empty where the program is missing or, like rustup's stand-in with no toolchain, cannot run."""
    try:
        answer = subprocess.run(
            [name, *(question or ["--version"])],
            env={**os.environ, "PATH": path, "LC_ALL": "C"},
            cwd="/",  # a rust-toolchain file in the user's folder does not apply to builds
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return answer.stdout.partition("\n")[0].removeprefix(f"{name} ")
