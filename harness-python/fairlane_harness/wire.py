"""JSON lines on standard input and output, and the ways in which the process ends."""

import json
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

Message = dict[str, Any]


class HarnessError(Exception):
    """A fault whose text says it all, with no traceback."""


class Wire:
    def __init__(self) -> None:
        # The protocol gets a descriptor of its own, so that a library's prints land on standard error.
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._lock = threading.RLock()

    def messages(self) -> Iterator[Message]:
        """Exits the process at the end of input."""
        for line in sys.stdin.buffer:
            yield _parse(line)
        os._exit(0)

    def send(self, kind: str, fields: Message) -> None:
        line = json.dumps({"type": kind, **fields}, separators=(",", ":")).encode() + b"\n"
        with self._lock:
            self._output.write(line)
            self._output.flush()

    def finish(self, kind: str, fields: Message, code: int = 0) -> NoReturn:
        """Sends the last line. A normal exit would wait for the library, whose broker may be gone."""
        with self._lock:
            try:
                self.send(kind, fields)
            finally:
                os._exit(code)

    def fail(self, error: BaseException) -> NoReturn:
        text = str(error)
        if not isinstance(error, HarnessError):
            traceback.print_exception(error)
            text = f"{type(error).__name__}: {error}"
        self.finish("error", {"message": text}, code=1)


def _parse(line: bytes) -> Message:
    try:
        message = json.loads(line)
    except ValueError:
        message = None
    if not isinstance(message, dict) or "type" not in message:
        # The line is not quoted: a job can hold passwords.
        raise HarnessError("a line of input is not a JSON object with a type")
    return message
