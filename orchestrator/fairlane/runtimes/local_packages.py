"""Packages that a build would take from this host. Unlike a release, one can change under its version."""

import hashlib
import os
from collections.abc import Iterator
from configparser import Error, RawConfigParser
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

_PIP_KEYS = ("find-links", "index-url", "extra-index-url")


def local_packages(toolchain: str, version: str) -> list[str]:
    """The SHA-256 of each that has this version."""
    finder = {"python": _of_pip, "java": _of_maven}.get(toolchain)
    files = sorted(set(finder(version))) if finder else []
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]


def _of_pip(version: str) -> Iterator[Path]:
    for location in map(urlsplit, " ".join(_pip_locations()).split()):
        if location.scheme in ("", "file"):
            path = Path(unquote(location.path)).expanduser()
            folder = path.parent if path.is_file() else path
            # An index has a folder for each project, and its links often lead to a folder beside it.
            for pattern in ("*", "*/*", "../packages/**/*"):
                yield from (each for each in folder.glob(pattern) if f"-{version}" in each.name)


def _pip_locations() -> Iterator[str]:
    yield from (os.environ.get("PIP_" + key.upper().replace("-", "_"), "") for key in _PIP_KEYS)
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    files = [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", config / "pip/pip.conf"]
    parser = RawConfigParser()
    with suppress(Error, UnicodeError):  # pip will say what is wrong
        parser.read([*files, Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))])
    for section in parser.values():
        yield from (value for key, value in section.items() if key.replace("_", "-") in _PIP_KEYS)


def _of_maven(version: str) -> Iterator[Path]:
    """What `mvn install` or Gradle's publishToMavenLocal has put there, and no download."""
    for metadata in Path.home().glob(".m2/repository/org/apache/kafka/*/maven-metadata-local.xml"):
        if f">{version}<".encode() in metadata.read_bytes():
            yield from (metadata.parent / version).glob("*.jar")
