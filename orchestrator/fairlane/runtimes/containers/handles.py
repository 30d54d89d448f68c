"""A running container as a trial sees it, read through the host's /proc."""

import shutil
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from fairlane.common.errors import HostError
from fairlane.host.proc import ProcessSampler
from fairlane.host.procfs import Holdings, ProcessSample
from fairlane.runtimes.base import Program, Storage
from fairlane.runtimes.containers.container import Container
from fairlane.runtimes.exit_reasons import KILLED
from fairlane.runtimes.logs import LAST_WORDS_S, Log
from fairlane.runtimes.storage import bytes_free, bytes_used

STORAGE_MOUNT = "/storage"


class _Handle(ABC):
    def __init__(self, container: Container, program: Program) -> None:
        self._container = container
        self._process = psutil.Process(container.pid)
        self._sampler = ProcessSampler(container.pid, has_quota=bool(program.pod and program.pod.cpu))
        self._ending: str | None = None
        self._removed = False
        self._log = Log(program.log, program.secrets)

    def sample(self, *, quick: bool = False) -> ProcessSample | None:
        return None if self._ending else self._sampler.sample(quick=quick)

    def ending(self) -> str | None:
        # Asks the engine only at the end: it is not pinned, and would run on the CPUs being measured.
        if self._ending is None and not self._is_running():
            try:
                self._ending = self._container.ending()
            except HostError:
                self._ending = "ended, and the container engine could not say how"
            self._finish_log()
        return self._ending

    def freeze(self, frozen: bool) -> None:
        try:
            for process in (self._process, *self._process.children(recursive=True)):
                process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)
        except psutil.Error:
            self._container.signal("SIGSTOP" if frozen else "SIGCONT")

    def kill(self) -> None:
        if self._removed:
            return
        if self.ending() is None:
            try:
                self._process.kill()  # Podman would look for its end only four times a second
            except psutil.Error:
                self._container.signal("SIGKILL")
            self._ending = KILLED
            self._finish_log()
        self._container.remove()
        self._removed = True

    def _is_running(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE
        return False

    @abstractmethod
    def _finish_log(self) -> None:
        """Gets what the container wrote last into its log, and closes that."""


class ContainerWorker(_Handle):
    def __init__(self, container: Container, program: Program) -> None:
        super().__init__(container, program)
        self._unread = b""
        self._input_closed = False

    def fileno(self) -> int:
        return self._container.fileno()

    def read(self) -> bytes | None:
        received = self._container.receive()
        if received:
            self._keep(*received)
        output, self._unread = self._unread, b""
        return output if output or received else None

    def write(self, data: bytes) -> None:
        # The engine would take it even so.
        if self._input_closed or not self._is_running():
            raise BrokenPipeError("it has ended, or its input is closed")
        self._container.write(data)

    def close_input(self) -> None:
        self._input_closed = True
        self._container.close_input()

    def holdings(self) -> Holdings | None:
        return self._sampler.holdings()

    def pin_threads(self, cpus_of: Callable[[str], frozenset[int]]) -> None:
        """Its cgroup allows no other CPUs."""

    def _keep(self, output: bytes, errors: bytes) -> None:
        self._unread += output
        self._log.write(errors)

    def _finish_log(self) -> None:
        deadline = time.monotonic() + LAST_WORDS_S
        for received in self._container.follow(LAST_WORDS_S):
            self._keep(*received)
            if time.monotonic() > deadline:
                break
        self._log.close()


class ContainerService(_Handle):
    def __init__(self, container: Container, program: Program, storage: Storage, folder: Path | None) -> None:
        """`folder` is None for a tmpfs, which only the container has mounted."""
        super().__init__(container, program)
        self._storage, self._folder, self._free = storage, folder, storage.size
        self._data = folder or Path(f"/proc/{container.pid}/root{STORAGE_MOUNT}")
        self._copier = threading.Thread(target=self._copy_to_log, name="fl-service-log", daemon=True)
        self._copier.start()

    def sample(self, *, quick: bool = False) -> ProcessSample | None:
        # A tmpfs goes with its container, and this reading then tells whether it was full.
        with suppress(OSError):
            self._free = shutil.disk_usage(self._data).free
        return super().sample(quick=quick)

    def signal(self, number: signal.Signals) -> None:
        try:
            self._process.send_signal(number)
        except psutil.Error:
            self._container.signal(number.name)

    def storage_used(self, prefixes: tuple[str, ...] = ("",)) -> int:
        return bytes_used(self._data, prefixes)

    def storage_free(self) -> int:
        return bytes_free(self._data, self._storage) if self._folder or self._is_running() else self._free

    def kill(self) -> None:
        super().kill()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _copy_to_log(self) -> None:
        for output, errors in self._container.follow():
            self._log.write(output + errors)
        self._log.close()

    def _finish_log(self) -> None:
        self._copier.join(LAST_WORDS_S)
