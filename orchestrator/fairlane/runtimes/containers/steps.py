"""Runs one build step in a container. Needs no /proc, so it also works from outside the engine's VM."""

from dataclasses import replace
from pathlib import Path

from fairlane.common.paths import cache_dir
from fairlane.runtimes.cache import cache_folder, scratch_dir
from fairlane.runtimes.containers.container import Container, Spec, bind
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.containers.host_settings import MOUNT, WITH_SETTINGS, staged_settings

# Builds share most of these: the broker's jars with each client's, and Go's compiler.
_KEPT_DOWNLOADS = {"maven": ".m2/repository", "go": "go"}


def run_step(engine: Engine, spec: Spec, log: Path) -> int:
    with staged_settings(scratch_dir(spec.run_id)) as settings, log.open("ab", buffering=0) as file:
        for tool, place in _KEPT_DOWNLOADS.items():
            (settings / place).parent.mkdir(exist_ok=True)
            (settings / place).symlink_to(downloads := cache_folder("downloads", tool))
            engine.hand_over(downloads)
        # Scratch comes first, or it would be opened to everyone as the way to the others.
        for folder in (scratch_dir(spec.run_id), spec.cwd):
            engine.hand_over(folder)
        elsewhere = [] if spec.cwd.is_relative_to(cache_dir()) else [bind(spec.cwd)]
        mounts = [*spec.mounts, *elsewhere, bind(settings, MOUNT)]
        container = Container(
            engine, replace(spec, command=(*WITH_SETTINGS, *spec.command), mounts=mounts, folders=[settings])
        )
        try:
            container.release()
            container.close_input()
            for output, errors in container.follow():
                file.write(output + errors)
            return container.exit_code()
        finally:
            container.remove()
