"""Finds a JDK on the host, or fetches one."""

import json
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fairlane.clients.languages import Language
from fairlane.common.files import cache_dir
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_folder, cache_lock
from fairlane.runtimes.toolchains.found import (
    FETCHED,
    HostToolchain,
    Tool,
    download,
    install,
    missing,
    why_failed,
)

OLDEST_MAJOR = 17
DEFAULT_MAJOR = 25
RELEASES = "https://api.adoptium.net/v3/assets/latest"
INSTALL_FOLDERS = (
    "/usr/lib/jvm",
    "/usr/lib64/jvm",
    "/usr/java",
    "/opt/java",
    "/opt",
    "~/.sdkman/candidates/java",
    "~/.jdks",
    "~/.asdf/installs/java",
    "~/.local/share/mise/installs/java",
)


@dataclass(frozen=True)
class Jdk:
    home: Path
    major: int
    title: str


def find(language: Language, version: str | None, say: Say) -> HostToolchain:
    jdk = find_jdk(int(version) if version else None, say)
    return HostToolchain({"jdk": jdk.title}, (jdk.home / "bin",), {"JAVA_HOME": str(jdk.home)})


def inspect(language: Language) -> list[Tool]:
    title = next((jdk.title for jdk in known_jdks() if jdk.major >= OLDEST_MAJOR), None)
    return [
        Tool("JDK", title, f"JDK {OLDEST_MAJOR} or later is {FETCHED}", ("jdk",)),
        Tool("Maven", shutil.which("mvn"), FETCHED, ("maven",)),
    ]


def find_jdk(major: int | None, say: Say) -> Jdk:
    """The user's own choice where it fits, else the newest installed one, else a download."""
    for jdk in known_jdks():
        if jdk.major == major or (major is None and jdk.major >= OLDEST_MAJOR):
            return jdk
    return _fetch(major, say)


def _describe_release(release: str) -> tuple[int, str] | None:
    """The major version and the title in a JDK's `release` file."""
    facts = dict(re.findall(r'^(\w+)="(.*)"', release, re.MULTILINE))
    version = facts.get("JAVA_RUNTIME_VERSION") or facts.get("JAVA_VERSION", "")
    major = re.match(r"(?:1\.)?([0-9]+)", version)
    return (int(major[1]), f"{facts.get('IMPLEMENTOR', 'OpenJDK')} {version}") if major else None


def _jdk_at(home: Path) -> Jdk | None:
    # A JRE has no javac.
    if not all(os.access(home / "bin" / name, os.X_OK) for name in ("java", "javac")):
        return None
    try:
        described = _describe_release((home / "release").read_text(errors="replace"))
    except OSError:
        return None
    return Jdk(home.resolve(), *described) if described else None


def known_jdks() -> Iterator[Jdk]:
    yield from filter(None, map(_jdk_at, _chosen_homes()))
    folders = [
        *(Path(folder).expanduser() for folder in INSTALL_FOLDERS),
        cache_dir() / "toolchains" / "temurin",
    ]
    installed = filter(None, (_jdk_at(home) for folder in folders for home in sorted(folder.glob("*"))))
    yield from sorted(installed, key=lambda jdk: -jdk.major)


def _chosen_homes() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home)
    if java := shutil.which("java"):
        yield Path(java).resolve().parent.parent
        yield from _home_behind_shim(java)


def _home_behind_shim(java: str) -> list[Path]:
    """Version managers put a script on PATH, and only the JVM knows where it leads."""
    try:
        answer = subprocess.run(
            [java, "-XshowSettings:properties", "-version"], capture_output=True, errors="replace", timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [Path(home) for home in re.findall(r"^\s*java\.home = (.+)$", answer.stderr, re.MULTILINE)]


def _fetch(major: int | None, say: Say) -> Jdk:
    wanted = major or DEFAULT_MAJOR
    home = cache_folder("toolchains", "temurin") / str(wanted)
    problem = f"No JDK {major or f'{OLDEST_MAJOR} or later'} was found (a JRE is not enough)"
    with cache_lock(f"jdk-{wanted}", f"JDK {wanted}", say):
        if not _jdk_at(home):
            say(f"{problem}; fetching Temurin {wanted}")
            shutil.rmtree(home, ignore_errors=True)
            if failure := why_failed(lambda: _install_temurin(wanted, home)):
                raise missing(f"{problem}, and fetching one failed: {failure}", "jdk", jdk=major or 21)
    if not (jdk := _jdk_at(home)):
        raise missing(f"{problem}, and {home} is not one", "jdk", jdk=major or 21)
    return jdk


def _install_temurin(major: int, home: Path) -> None:
    """Adoptium's own server gives the checksum, and another one the archive."""
    machine = platform.machine().replace("x86_64", "x64")
    wanted = {"os": "linux", "architecture": machine, "image_type": "jdk", "vendor": "eclipse"}
    try:
        package = json.loads(download(f"{RELEASES}/{major}/hotspot", params=wanted))[0]["binary"]["package"]
        install(package["link"], "sha256", package["checksum"], home)
    except (LookupError, TypeError):
        raise ValueError(f"Adoptium lists no Temurin {major} for {machine} with a checksum") from None
