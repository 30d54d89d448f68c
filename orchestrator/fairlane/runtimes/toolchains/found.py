"""What the search for a toolchain gives, and how one that is missing is fetched or installed."""

import hashlib
import io
import os
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairlane.common.errors import HostError
from fairlane.host.kernel import ROOT, read_table
from fairlane.runtimes.progress import quoted_line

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


_APT = {
    "jdk": "openjdk-{jdk}-jdk-headless",
    "maven": "maven",
    "venv": "python3-venv",
    "cc": "build-essential pkg-config libssl-dev zlib1g-dev libzstd-dev",
    "make": "make",
    "go": "golang-go",
}
_DNF = _APT | {
    "jdk": "java-{jdk}-openjdk-devel",
    "venv": "python3-pip",
    "go": "golang",
    "cc": "gcc gcc-c++ pkgconf openssl-devel zlib-devel libzstd-devel",
}
_OWN_NAMES = {"amzn": {"jdk": "java-{jdk}-amazon-corretto-devel"}}
# Most distributions' Rust is older than the harness needs, and so is the Go of these.
_RUSTUP = "Rust 1.85 or later comes from https://rustup.rs"
_GO_DOWNLOAD = "Go 1.21 or later comes from https://go.dev/dl"
_NODE_DOWNLOAD = "Node.js 24 comes from https://nodejs.org/en/download, or from conda-forge; put it on PATH"
_OLD_GO = (("ubuntu", "22.04"), ("debian", "12"))


def missing(problem: str, *tools: str, jdk: int = 21) -> HostError:
    return HostError(f"{problem}.\n{install_advice(*tools, jdk=jdk)}")


def install_advice(*tools: str, jdk: int = 21, root: Path = ROOT) -> str:
    release = {key: value.strip("\"'") for key, value in read_table(root / "etc/os-release", "=").items()}
    system, family = release.get("ID", ""), f"{release.get('ID')} {release.get('ID_LIKE')}"
    manager, names = ("dnf", _DNF) if "fedora" in family or "rhel" in family else ("apt-get", _APT)
    names = names | _OWN_NAMES.get(system, {})
    elsewhere = dict.fromkeys(("cargo", "rustc"), _RUSTUP) | {"node": _NODE_DOWNLOAD}
    elsewhere |= {"go": _GO_DOWNLOAD} if (system, release.get("VERSION_ID")) in _OLD_GO else {}
    packages = " ".join(names[tool].format(jdk=jdk) for tool in tools if tool not in elsewhere)
    lines = [f"Install it: sudo {manager} install {packages}"] if packages else []
    lines += dict.fromkeys(elsewhere[tool] for tool in tools if tool in elsewhere)
    return "\n".join([*lines, "Or use --runtime docker, which needs only a container engine."])


_TIMEOUTS_S = (20, 120)  # to connect, and for each read


def download(url: str, **options: Any) -> bytes:
    import requests

    answer = requests.get(url, timeout=_TIMEOUTS_S, **options)
    answer.raise_for_status()
    return answer.content


def why_failed(fetch: Callable[[], None]) -> str | None:
    try:
        fetch()
    except (OSError, ValueError, tarfile.TarError) as error:
        return quoted_line(str(error))[:300]
    return None


def install(url: str, algorithm: str, checksum: str, home: Path, **options: Any) -> None:
    """The archive's one folder becomes `home`, which appears complete or not at all."""
    archive = download(url, **options)
    if hashlib.new(algorithm, archive).hexdigest() != checksum:
        raise ValueError(f"{url} has the wrong checksum")
    with (
        tempfile.TemporaryDirectory(dir=home.parent) as draft,
        tarfile.open(fileobj=io.BytesIO(archive)) as tar,
    ):
        # Pythons before 3.11.4 take no `filter` argument. The checksum vouches for the archive either way.
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(draft)
        (folder,) = Path(draft).iterdir()
        folder.rename(home)
