"""Builds and starts one pinned program, as a process or in a container."""

from fairlane.common.errors import InputError
from fairlane.host.own_process import raise_open_files_limit
from fairlane.runtimes.base import Runtime, Say
from fairlane.runtimes.cache import checked_run_id


def open_runtime(name: str, run_id: str, say: Say) -> Runtime:
    raise_open_files_limit()
    # Imported here, so that a run with processes never loads the docker SDK.
    if name == "process":
        from fairlane.runtimes.process import ProcessRuntime

        return ProcessRuntime(checked_run_id(run_id), say)
    if name == "docker":
        from fairlane.runtimes.containers.runtime import DockerRuntime

        return DockerRuntime(checked_run_id(run_id), say)
    raise InputError(f"There is no runtime {name!r}: use --runtime process or --runtime docker.")
