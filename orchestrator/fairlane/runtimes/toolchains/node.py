"""Finds a Node.js on the host, or fetches one. On an older one npm would pick older libraries."""

import platform
import re
import shutil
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
    output_of,
    why_failed,
)
from fairlane.runtimes.toolchains.python import python_folder

OLDEST = (24, 6)  # platformatic's own floor in the first line of releases that names its threads
RELEASES = f"https://nodejs.org/dist/latest-v{OLDEST[0]}.x"
INSTALL_FOLDERS = ("~/.nvm/versions/node", "~/.asdf/installs/nodejs", "~/.local/share/mise/installs/node")
_WANTED = f"Node.js {OLDEST[0]}.{OLDEST[1]} or later"


@dataclass(frozen=True)
class NodeInstallation:
    folder: Path
    version: str


def find(language: Language, version: str | None, say: Say) -> HostToolchain:
    node = _installed() or _fetch(say)
    return HostToolchain({"node": node.version}, (python_folder(), node.folder))  # node-gyp runs Python


def folder() -> Path:
    """For the harness's linters and unit tests."""
    return (_installed() or _fetch(lambda _: None)).folder


def inspect(language: Language) -> list[Tool]:
    node = _installed()
    return [Tool(language.title, node.version if node else None, f"{_WANTED} is {FETCHED}", ("node",))]


def _installed() -> NodeInstallation | None:
    for program in _candidates():
        # A version manager puts a script on PATH, and only Node.js knows where it leads.
        question = "process.versions.node + ' ' + process.execPath"
        if found := re.fullmatch(r"((\d+)\.(\d+)\S*) (.+)\n", output_of([str(program), "-p", question])):
            folder = Path(found[4]).parent
            if (int(found[2]), int(found[3])) >= OLDEST and (folder / "npm").exists():
                return NodeInstallation(folder, found[1])
    return None


def _candidates() -> Iterator[Path]:
    if on_path := shutil.which("node"):
        yield Path(on_path)
    for folder in (cache_dir() / "toolchains" / "node", *map(Path, INSTALL_FOLDERS)):
        yield from sorted(folder.expanduser().glob("*/bin/node"), reverse=True)


def _fetch(say: Say) -> NodeInstallation:
    home, problem = cache_folder("toolchains", "node") / "official", f"No {_WANTED} was found, with its npm"
    with cache_lock("node", "Node.js", say):
        if not _installed():
            say(f"{problem}; fetching it from nodejs.org")
            shutil.rmtree(home, ignore_errors=True)
            if failure := why_failed(lambda: _install(home)):
                raise missing(f"{problem}, and fetching one failed: {failure}", "node")
    if not (node := _installed()):
        raise missing(f"{problem}, and the one in {home} does not run here", "node")
    return node


def _install(home: Path) -> None:
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    listing = download(f"{RELEASES}/SHASUMS256.txt").decode()
    listed = re.search(rf"^(\w+) +(node-v[\d.]+-linux-{machine}\.tar\.gz)$", listing, re.MULTILINE)
    if not listed:
        raise ValueError(f"it lists no build for {machine} with a checksum")
    install(f"{RELEASES}/{listed[2]}", "sha256", listed[1], home)
