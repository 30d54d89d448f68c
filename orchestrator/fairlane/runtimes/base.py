"""What a trial needs from a way of running programs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from signal import Signals
from typing import Literal, Protocol

from fairlane.host.procfs import Holdings, ProcessSample
from fairlane.model.workload import Pod

Say = Callable[[str], None]


@dataclass(frozen=True)
class Toolchain:
    language: str  # a key of LANGUAGES
    version: str | None = None  # for Java, the JDK's major version


@dataclass(frozen=True)
class ToolchainInfo:
    versions: Mapping[str, str]  # such as {"jdk": "Temurin 25.0.1"}
    image: str | None = None


@dataclass(frozen=True)
class Storage:
    medium: Literal["tmpfs", "disk"]
    size: int


@dataclass(frozen=True)
class Program:
    """Sees the cache, and so every build and scratch folder, at the same path as the orchestrator.

    The files that it makes are for its owner alone.
    """

    name: str
    toolchain: Toolchain
    command: tuple[str, ...]
    cpus: frozenset[int]
    log: Path  # a worker's standard error; both outputs of a service
    env: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = field(default=(), repr=False)  # blanked on their way to the log
    pod: Pod | None = None  # only a container can have one


class Handle(Protocol):
    def sample(self, *, quick: bool = False) -> ProcessSample | None:
        """None once the program has ended."""

    def ending(self) -> str | None:
        """None while it runs, then how it ended: "exited with code 1", "was killed for memory"."""

    def freeze(self, frozen: bool) -> None:
        """Stops it and its descendants as a signal would, or lets them go on."""

    def kill(self) -> None:
        """Ends it and its descendants, waits for that, and removes what it held. Safe to repeat."""


class WorkerHandle(Handle, Protocol):
    def fileno(self) -> int:
        """Readable when `read` has something to do."""

    def read(self) -> bytes | None:
        """The standard output that is ready, perhaps none of it; None at its end. Never blocks."""

    def write(self, data: bytes) -> None:
        """To standard input. Raises OSError when the worker is gone or takes nothing for 5 s."""

    def close_input(self) -> None: ...

    def holdings(self) -> Holdings | None:
        """None if it has ended, or /proc does not show them."""

    def pin_threads(self, cpus_of: Callable[[str], frozenset[int]]) -> None:
        """Pins each thread by its name. A container keeps the CPUs that it started with."""


class ServiceHandle(Handle, Protocol):
    def signal(self, number: Signals) -> None:
        """To the program itself, and not to its descendants."""

    def storage_used(self, prefixes: tuple[str, ...] = ("",)) -> int:
        """In the folders whose names start so."""

    def storage_free(self) -> int: ...


class Runtime(Protocol):
    """Labels all that it makes with the id of the run that it was opened for."""

    name: str

    def engine(self) -> str | None:
        """The container engine and its version."""

    def prepare(self, toolchain: Toolchain) -> ToolchainInfo:
        """Finds, fetches or builds a toolchain, or raises HostError with the fix."""

    def execute(
        self, toolchain: Toolchain, command: tuple[str, ...], cwd: Path, env: Mapping[str, str], log: Path
    ) -> int:
        """Runs one build step to its end, with the host's mirrors and CA files, and gives its exit code."""

    def start_worker(self, program: Program) -> WorkerHandle: ...

    def start_service(self, program: Program, storage: Storage) -> ServiceHandle:
        """The service finds its own empty folder in $FAIRLANE_STORAGE, which `kill` removes."""

    def remove_leftovers(self) -> list[str]:
        """Removes every process, container and storage folder with this run's label, and names them."""
