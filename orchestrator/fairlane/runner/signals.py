"""Turns every polite way of ending a run into one KeyboardInterrupt, and lets the clean-up finish."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupts:
    def __init__(self) -> None:
        self._held = 0
        self._pending = False
        self._raised = False

    @contextmanager
    def caught(self) -> Iterator[None]:
        # Under nohup, and when detached, a hang-up is ignored already and must stay so.
        wanted = [
            each for each in _SIGNALS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN
        ]
        previous = {each: signal.signal(each, self._arrive) for each in wanted}
        try:
            yield
        finally:
            for each, handler in previous.items():
                signal.signal(each, handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        """What happens inside is finished first."""
        self._held += 1
        try:
            yield
        finally:
            self._held -= 1
        self._raise_once()

    def _arrive(self, _number: int, _frame: FrameType | None) -> None:
        self._pending = True
        self._raise_once()

    def _raise_once(self) -> None:
        if self._pending and not self._held and not self._raised:
            self._raised = True
            raise KeyboardInterrupt
