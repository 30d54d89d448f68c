"""A program's pipes, and its log, which only its owner can read and no secret reaches."""

import os
import select
import threading
from contextlib import suppress
from pathlib import Path

from fairlane.common.redaction import Redactor

LAST_WORDS_S = 2.0


class Log:
    def __init__(self, path: Path, secrets: tuple[str, ...]) -> None:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self.file = os.fdopen(descriptor, "ab", buffering=0)
        self._redactor = Redactor(secrets)

    def write(self, data: bytes) -> None:
        self._append(self._redactor.feed(data))

    def close(self) -> None:
        self._append(self._redactor.finish())
        self.file.close()

    def _append(self, data: bytes) -> None:
        # With a full disk the program's output must still be taken, or it would block.
        if data:
            with suppress(OSError, ValueError):
                self.file.write(data)


class LogPipe:
    """Copies into a log on a thread of its own, so that a program never waits for a busy orchestrator."""

    def __init__(self, log: Log) -> None:
        output, entrance = os.pipe()
        self.file = os.fdopen(entrance, "wb", buffering=0)
        self._copier = threading.Thread(target=self._copy, args=(output, log), name="fl-log", daemon=True)
        self._copier.start()

    def await_end(self) -> None:
        """Bounded, since a descendant of the program may keep the pipe open."""
        self._copier.join(LAST_WORDS_S)

    @staticmethod
    def _copy(output: int, log: Log) -> None:
        while data := os.read(output, CHUNK):
            log.write(data)
        log.close()
        os.close(output)


WRITE_TIMEOUT_S = 5.0
CHUNK = 1 << 18


def write_all(descriptor: int, data: bytes) -> None:
    """To a non-blocking descriptor."""
    rest = memoryview(data)
    writable = select.poll()
    writable.register(descriptor, select.POLLOUT)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            if not writable.poll(WRITE_TIMEOUT_S * 1000):
                raise TimeoutError(f"it read no input for {WRITE_TIMEOUT_S:g} s") from None
