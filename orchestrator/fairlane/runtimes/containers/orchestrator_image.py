"""The image that runs fairlane itself: Python, and its dependencies at the versions installed here."""

import re
from importlib import metadata
from pathlib import Path

from fairlane.runtimes.base import Say, Toolchain
from fairlane.runtimes.build_errors import build_error
from fairlane.runtimes.containers.container import Spec
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.containers.images import ensure_image, toolchain_image
from fairlane.runtimes.containers.steps import run_step
from fairlane.runtimes.progress import showing_progress
from fairlane.runtimes.scratch import cache_folder, scratch_dir

_DOWNLOAD = 'python3 -m venv /tmp/pip && exec /tmp/pip/bin/pip download --only-binary :all: --dest . "$@"'


def orchestrator_image(engine: Engine, run_id: str, say: Say) -> str:
    python_image = toolchain_image(engine, Toolchain("python"), say)
    requirements = _installed_requirements()

    def wheels() -> dict[str, Path]:
        folder, log = scratch_dir(run_id) / "wheels", cache_folder("images") / "orchestrator-wheels.log"
        folder.mkdir()
        log.write_bytes(b"")
        step = Spec(
            run_id, "download", python_image, ("/bin/sh", "-c", _DOWNLOAD, "pip", *requirements), folder
        )
        with showing_progress("Downloading fairlane's dependencies for its image", log, say):
            if run_step(engine, step, log) != 0:
                raise build_error("Downloading fairlane's dependencies for its image failed.", log)
        return {"wheels": folder}

    arguments = {"BASE_IMAGE": python_image}
    return ensure_image(
        engine, "orchestrator", arguments, say, depends_on=" ".join(requirements), more_files=wheels
    )


def _installed_requirements() -> list[str]:
    always_needed = [line for line in metadata.requires("fairlane") or () if ";" not in line]
    names = sorted(re.split(r"[^\w.-]", line)[0] for line in always_needed)
    return [f"{name}=={metadata.version(name)}" for name in names]
