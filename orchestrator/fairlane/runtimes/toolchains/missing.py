"""Says how to install a missing tool on this host."""

import shutil

from fairlane.model.errors import HostError

_APT = {
    "jdk": "openjdk-{jdk}-jdk-headless",
    "maven": "maven",
    "venv": "python3-venv",
    "cargo": "cargo",
    "rustc": "rustc",
    "cc": "build-essential pkg-config libssl-dev zlib1g-dev libzstd-dev",
    "make": "make",
    "go": "golang-go",
}
_DNF = _APT | {
    "jdk": "java-{jdk}-openjdk-devel",
    "venv": "python3-pip",
    "rustc": "rust",
    "go": "golang",
    "cc": "gcc gcc-c++ pkgconf openssl-devel zlib-devel libzstd-devel",
}


def missing(problem: str, *tools: str, jdk: int = 21) -> HostError:
    manager, names = ("dnf", _DNF) if shutil.which("dnf") else ("apt-get", _APT)
    packages = " ".join(names[tool].format(jdk=jdk) for tool in tools)
    return HostError(
        f"{problem}.\nInstall it: sudo {manager} install {packages}\n"
        "Or use --runtime docker, which needs only a container engine."
    )
