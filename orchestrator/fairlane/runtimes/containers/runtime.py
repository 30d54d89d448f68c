"""Runs programs in pinned containers, with the toolchains of docker/."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from fairlane.clients.languages import LANGUAGES
from fairlane.common.errors import HostError
from fairlane.host.kernel import allowed_cpus
from fairlane.host.own_process import MOST_OPEN_FILES
from fairlane.model.cpus import format_cpus
from fairlane.model.workload import QUOTA_PERIOD_S, Pod
from fairlane.runtimes.base import Program, Say, Storage, Toolchain, ToolchainInfo
from fairlane.runtimes.cache import remove_scratch, scratch_dir
from fairlane.runtimes.containers.checks import check_container, check_engine, check_limits
from fairlane.runtimes.containers.container import (
    Container,
    Launch,
    Spec,
    bind,
    launch_with_sdk,
    launch_with_testcontainers,
)
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.containers.handles import STORAGE_MOUNT, ContainerService, ContainerWorker
from fairlane.runtimes.containers.images import run_step, toolchain_image
from fairlane.runtimes.progress import quoted_line
from fairlane.runtimes.storage import check_memory_for, make_storage_folder, remove_storage_folders
from fairlane.runtimes.toolchains.found import read_versions

_T = TypeVar("_T")


class DockerRuntime:
    name = "docker"

    def __init__(self, run_id: str, say: Say) -> None:
        self._run_id, self._say = run_id, say
        self._engine = Engine()
        self._prepared: dict[Toolchain, ToolchainInfo] = {}

    def engine(self) -> str | None:
        return self._engine.title

    def prepare(self, toolchain: Toolchain) -> ToolchainInfo:
        if toolchain not in self._prepared:
            check_engine(self._engine)
            image = toolchain_image(self._engine, toolchain, self._say)
            self._prepared[toolchain] = ToolchainInfo(self._versions_in(image, toolchain.language), image)
        return self._prepared[toolchain]

    def execute(
        self, toolchain: Toolchain, command: tuple[str, ...], cwd: Path, env: Mapping[str, str], log: Path
    ) -> int:
        return run_step(
            self._engine, Spec(self._run_id, "build", self._image(toolchain), command, cwd, env), log
        )

    def start_worker(self, program: Program) -> ContainerWorker:
        def as_worker(started: Container) -> ContainerWorker:
            if program.pod:
                check_limits(self._engine, started, program.pod)
            return ContainerWorker(started, program)

        spec = self._spec(program)
        if program.pod:
            spec = replace(spec, env={**spec.env, "FAIRLANE_POD": "1"}, options=_limits(program.pod))
        return self._start(spec, program.cpus, launch_with_sdk, as_worker)

    def start_service(self, program: Program, storage: Storage) -> ContainerService:
        program = replace(program, env={**program.env, "FAIRLANE_STORAGE": STORAGE_MOUNT})
        spec = self._spec(program)
        if storage.medium == "tmpfs":
            check_memory_for(storage)
            tmpfs = {STORAGE_MOUNT: f"size={storage.size},mode=1777"}
            return self._start_service(
                replace(spec, options={**spec.options, "tmpfs": tmpfs}), program, storage
            )
        folder = make_storage_folder(self._run_id, storage)
        try:
            self._engine.hand_over(folder)
            spec = replace(spec, mounts=[bind(folder, STORAGE_MOUNT)], folders=[folder])
            return self._start_service(spec, program, storage)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def remove_leftovers(self) -> list[str]:
        run_id = self._run_id
        return [
            *self._engine.remove_labelled(run_id),
            *remove_storage_folders(run_id),
            *remove_scratch(run_id),
        ]

    def _image(self, toolchain: Toolchain) -> str:
        return str(self.prepare(toolchain).image)

    def _spec(self, program: Program) -> Spec:
        image = self._image(program.toolchain)
        scratch = scratch_dir(self._run_id)
        self._engine.hand_over(scratch)
        # Docker 29 starts a container with a soft limit of 1,024 open files.
        start = (
            f'ulimit -Sn {MOST_OPEN_FILES} 2>/dev/null || ulimit -Sn "$(ulimit -Hn)"; umask 077 && exec "$@"'
        )
        command = ("/bin/sh", "-c", start, program.name, *program.command)
        return Spec(self._run_id, program.name, image, command, scratch, program.env)

    def _start_service(self, spec: Spec, program: Program, storage: Storage) -> ContainerService:
        def as_service(started: Container) -> ContainerService:
            return ContainerService(started, program, storage, next(iter(spec.folders), None))

        quiet = replace(spec, command=("/bin/sh", "-c", 'exec "$@" </dev/null', program.name, *spec.command))
        return self._start(quiet, program.cpus, launch_with_testcontainers, as_service)

    def _start(self, spec: Spec, cpus: frozenset[int], launch: Launch, wrap: Callable[[Container], _T]) -> _T:
        pinned = replace(spec, options={**spec.options, "cpuset_cpus": format_cpus(cpus)})
        container = Container(self._engine, pinned, launch)
        try:
            check_container(self._engine, container, cpus)
            handle = wrap(container)
            container.release()
        except BaseException:
            container.remove()
            raise
        return handle

    def _versions_in(self, image: str, language: str) -> dict[str, str]:
        """Asked of a pinned container, so an engine that cannot pin is refused before any build."""
        scratch = scratch_dir(self._run_id)
        self._engine.hand_over(scratch)
        spec = Spec(
            self._run_id, "check", image, ("/bin/sh", "-ec", LANGUAGES[language].version_script), scratch
        )
        container = self._start(
            spec, frozenset({min(allowed_cpus())}), launch_with_sdk, lambda started: started
        )
        try:
            text = b"".join(output + errors for output, errors in container.follow(60)).decode(
                errors="replace"
            )
            if container.exit_code() != 0:
                raise HostError(f"The {language} image {image[:19]} does not work: {quoted_line(text)[:400]}")
        finally:
            container.remove()
        return read_versions(text)


def _limits(pod: Pod) -> dict[str, int]:
    period_us = round(QUOTA_PERIOD_S * 1e6)
    cpu = {"cpu_period": period_us, "cpu_quota": round(pod.cpu * period_us)} if pod.cpu else {}
    return cpu | ({"mem_limit": pod.memory, "memswap_limit": pod.memory} if pod.memory else {})
