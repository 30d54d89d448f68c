"""The image that runs fairlane itself: Python, and its dependencies as requirements.lock has them."""

import hashlib
import re
from importlib import metadata
from pathlib import Path

from fairlane.common.errors import HostError
from fairlane.common.files import PACKAGE, bundled
from fairlane.runtimes.base import Say, Toolchain
from fairlane.runtimes.build_errors import build_error
from fairlane.runtimes.cache import cache_folder, scratch_dir
from fairlane.runtimes.containers.container import Spec
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.containers.images import ensure_image, run_step, toolchain_image
from fairlane.runtimes.progress import showing_progress
from fairlane.runtimes.sources import copy_source

# As constraints, the lock adds none of the developers' tools. pip cannot take hashes that way.
_DOWNLOAD = (
    "python3 -m venv /tmp/pip && exec /tmp/pip/bin/pip download --only-binary :all: --dest . "
    '--constraint versions.txt "$@"'
)


def orchestrator_image(engine: Engine, run_id: str, say: Say, base: str | None = None) -> str:
    python_image = base or toolchain_image(engine, Toolchain("python"), say)
    names, lock = _dependencies(), bundled("requirements.lock").read_text()

    def wheels() -> dict[str, Path]:
        folder, log = scratch_dir(run_id) / "wheels", cache_folder("images") / "orchestrator-wheels.log"
        folder.mkdir()
        (folder / "versions.txt").write_text(re.sub(r" \\\n +--hash=\S+", "", lock))
        log.write_bytes(b"")
        step = Spec(run_id, "download", python_image, ("/bin/sh", "-c", _DOWNLOAD, "pip", *names), folder)
        with showing_progress("Downloading fairlane's dependencies for its image", log, say):
            if run_step(engine, step, log) != 0:
                raise build_error("Downloading fairlane's dependencies for its image failed.", log)
        check_hashes(folder, lock)
        return {"wheels": folder}

    arguments, content = {"BASE_IMAGE": python_image}, " ".join(names) + lock
    return ensure_image(engine, "orchestrator", arguments, say, depends_on=content, more_files=wheels)


def copy_package(scratch: Path) -> Path:
    """Laid out as in a wheel. The cache is shared with the engine's VM; an installation may not be."""
    package = scratch / "code" / "fairlane"
    copy_source(PACKAGE, package)
    if not (package / "bundled").exists():
        for folder in (bundled("docker"), *bundled("docker").parent.glob("harness-*")):
            copy_source(folder, package / "bundled" / folder.name)
    return package.parent


def check_hashes(wheels: Path, lock: str) -> None:
    for wheel in wheels.glob("*.whl"):
        if f"--hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}" not in lock:
            raise HostError(
                f"The download of {wheel.name} has a hash that requirements.lock does not list. "
                "Check the package index and any mirror in pip's settings."
            )


def _dependencies() -> list[str]:
    always_needed = [line for line in metadata.requires("fairlane") or () if ";" not in line]
    return sorted(re.split(r"[^\w.-]", line)[0] for line in always_needed)
