"""Turns every polite way of ending a run into one KeyboardInterrupt, and lets the clean-up finish."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_REPEAT_S = 0.1


class Interrupts:
    """Python drops an exception that is raised in a finalizer, and a library may drop one too.

    After a signal, a timer therefore raises the interrupt again whenever none is being handled.
    """

    def __init__(self) -> None:
        self._held = 0
        self._pending = False
        self._restore = ExitStack()
        self._usual_hook = sys.unraisablehook

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            self._restore.callback(setattr, sys, "unraisablehook", self._usual_hook)
            sys.unraisablehook = self._report_unraisable
            for number in _SIGNALS:
                # Under nohup, and when detached, a hang-up is ignored already and must stay so.
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    self._handle(number)
            yield
        finally:
            with self.held():
                self._restore.close()

    @contextmanager
    def held(self) -> Iterator[None]:
        """What happens inside is finished first."""
        self._held += 1
        try:
            yield
        finally:
            self._held -= 1
        self._raise_if_due()

    def _handle(self, number: int) -> None:
        self._restore.callback(signal.signal, number, signal.signal(number, self._arrive))

    def _arrive(self, _number: int, frame: FrameType | None) -> None:
        if not self._pending:
            self._pending = True
            with self.held():
                self._handle(signal.SIGALRM)
                self._restore.callback(signal.setitimer, signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_REAL, _REPEAT_S, _REPEAT_S)
        elif not frame or frame.f_code is not self._report_unraisable.__code__:
            self._raise_if_due()

    def _raise_if_due(self) -> None:
        if self._pending and not self._held and not _is_handling_interrupt():
            raise KeyboardInterrupt

    def _report_unraisable(self, dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is not KeyboardInterrupt:
            self._usual_hook(dropped)


def _is_handling_interrupt() -> bool:
    """True in the `except`, `finally` and `__exit__` blocks that it passes, also after a further error."""
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
