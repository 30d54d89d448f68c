"""Lets the harness's plain loops await: each runs in a greenlet inside one asyncio task."""

import asyncio
import ctypes
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")

_CLOCK_MONOTONIC = 1
_libc = ctypes.PyDLL(None, use_errno=True)


def run_on_event_loop(work: Callable[[], None]) -> None:
    async def serve() -> None:
        worker = greenlet(work)
        wanted = worker.switch()
        while not worker.dead:
            try:
                result = await wanted
            except Exception as error:
                wanted = worker.throw(error)
            else:
                wanted = worker.switch(result)

    asyncio.run(serve())


def wait(awaitable: Awaitable[T]) -> T:
    """As `await` does, this gives the event loop a turn only if the awaitable has to wait."""
    serving: Any = getcurrent().parent
    result: T = serving.switch(awaitable)
    return result


class Alarm:
    """asyncio rounds a sleep up to a millisecond, which would be added to each paced record's latency."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._rung: asyncio.Future[None] = self._loop.create_future()
        self._descriptor: int = _libc.timerfd_create(_CLOCK_MONOTONIC, os.O_NONBLOCK)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "cannot make a timer")
        self._loop.add_reader(self._descriptor, self.ring)

    def sleep(self, wait_ns: int) -> None:
        self._rung = self._loop.create_future()
        self._set(wait_ns)
        wait(self._rung)

    def ring(self, _cause: object = None) -> None:
        if not self._rung.done():
            self._set(0)
            self._rung.set_result(None)

    def _set(self, wait_ns: int) -> None:
        """0 turns it off. Either way an earlier expiry is forgotten."""
        times = (ctypes.c_long * 4)(0, 0, *divmod(wait_ns, 1_000_000_000))
        _libc.timerfd_settime(self._descriptor, 0, times, None)
