"""Finds a JDK on the host, or fetches one."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fairlane.model.paths import cache_dir
from fairlane.runtimes.base import Say
from fairlane.runtimes.locks import making
from fairlane.runtimes.progress import printable
from fairlane.runtimes.scratch import cache_folder
from fairlane.runtimes.toolchains.missing import missing

OLDEST_MAJOR = 17
DEFAULT_MAJOR = 25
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


def find_jdk(major: int | None, say: Say) -> Jdk:
    """The user's own choice where it fits, else the newest installed one, else a download."""
    for jdk in known_jdks():
        if jdk.major == major or (major is None and jdk.major >= OLDEST_MAJOR):
            return jdk
    return _fetch(major, say)


def describe_release(release: str) -> tuple[int, str] | None:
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
        described = describe_release((home / "release").read_text(errors="replace"))
    except OSError:
        return None
    return Jdk(home.resolve(), *described) if described else None


def known_jdks() -> Iterator[Jdk]:
    yield from filter(None, map(_jdk_at, _chosen_homes()))
    folders = [
        *(Path(folder).expanduser() for folder in INSTALL_FOLDERS),
        cache_dir() / "toolchains" / "jdks",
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
    import cjdk

    wanted = major or DEFAULT_MAJOR
    problem = f"No JDK {major or f'{OLDEST_MAJOR} or later'} was found (a JRE is not enough)"
    with making(f"jdk-{wanted}", f"JDK {wanted}", say):
        say(f"{problem}; fetching Temurin {wanted}")
        try:
            home = cjdk.java_home(
                vendor="temurin",
                version=str(wanted),
                cache_dir=cache_folder("toolchains", "cjdk"),
                progress=False,
            )
        except Exception as error:  # cjdk passes on whatever its downloads and archives raise
            cause = printable(str(error))[:200]
            raise missing(f"{problem}, and fetching one failed: {cause}", "jdk", jdk=major or 21) from error
        if not (jdk := _jdk_at(home)):
            raise missing(f"{problem}, and {home} is not one", "jdk", jdk=major or 21)
        # Found like an installed one from now on, with no look at cjdk's index, which needs the network.
        link = cache_folder("toolchains", "jdks") / str(wanted)
        link.unlink(missing_ok=True)
        link.symlink_to(jdk.home)
        return jdk
