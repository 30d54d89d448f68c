"""Shows that a long step is alive, and quotes its log."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairlane.common.text import printable
from fairlane.runtimes.base import Say

EVERY_S = 10.0
_TAIL_BYTES = 256 * 1024
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


def quoted_line(text: str) -> str:
    """One line that is safe on a terminal, without the login of a mirror or proxy."""
    return _URL_LOGIN.sub("***@", printable(_COLOUR.sub("", text))).strip()


def last_lines(log: Path) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
            text = file.read().decode(errors="replace")
    except OSError:
        return []
    return [line for line in map(quoted_line, text.splitlines()) if line]


@contextmanager
def showing_progress(title: str, log: Path, say: Say) -> Iterator[None]:
    started, finished = time.monotonic(), threading.Event()

    def report() -> None:
        while not finished.wait(EVERY_S):
            latest = "".join(f": {line[:90]}" for line in last_lines(log)[-1:])
            say(f"{title}, {time.monotonic() - started:.0f} s{latest}")

    say(title)
    reporter = threading.Thread(target=report, name="fl-progress", daemon=True)
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()
