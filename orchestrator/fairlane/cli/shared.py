"""What several commands have in common."""

import gc
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairlane.common.text import printable

if TYPE_CHECKING:
    from fairlane.results.folder import RunFolder
    from fairlane.runner.kubernetes.pods import Pods

RunArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[RUN]", help="A run's folder. By default the newest under results/.", show_default=False
    ),
]


class RuntimeName(StrEnum):
    PROCESS = "process"
    DOCKER = "docker"


RuntimeOption = Annotated[
    RuntimeName | None, typer.Option(metavar="NAME", help="process or docker. By default process on Linux.")
]


def runtime_of(chosen: RuntimeName | None) -> str:
    usual = RuntimeName.DOCKER if os.environ.get("FAIRLANE_IN_CONTAINER") else RuntimeName.PROCESS
    return (chosen or usual).value


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def point_to_race(*typed: str) -> None:
    """Raises InputError if these are libraries' names, where a study or runs belong."""
    from fairlane.clients import builtin_libraries
    from fairlane.common.errors import InputError

    names = [name for each in typed for name in each.split(",")]
    is_library = all(
        name.partition("@")[0] in builtin_libraries() and not Path(name).exists() for name in names
    )
    if len(names) > 1 and is_library:
        raise InputError(
            f"These are libraries. To compare them, use `fairlane race {printable(shlex.join(names))}`."
        )


def move_into_container_without_proc() -> None:
    """A Mac has no /proc, and its containers' is inside a VM. The same command then runs in there."""
    if not Path("/proc/self/task").is_dir():
        from fairlane.common.errors import HostError
        from fairlane.runtimes.orchestrator_container import run_in_container

        if "--detach" in sys.argv:
            raise HostError("--detach needs a Linux host. Use `make remote-run`, or run in the foreground.")
        raise typer.Exit(run_in_container(sys.argv[1:], say))


def is_in_pods(folder: "RunFolder") -> bool:
    return folder.deployment.exists()


def pods_of(folder: "RunFolder") -> "Pods | None":
    """Of a run on Kubernetes, until all its results are here."""
    if not is_in_pods(folder):
        return None
    from fairlane.runner.kubernetes.pods import Pods, is_collected

    return None if is_collected(folder) else Pods(folder, say)


@contextmanager
def collector_paused() -> Iterator[None]:
    """A large run is millions of objects that all live to the end; searching them for garbage finds none."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
