"""The interpreter: its garbage collector and its threads."""

import contextlib
import gc
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic_ns

_YOUNG_OBJECTS = 100_000


class _Pauses:
    total_ns = 0
    _began_ns = 0

    def __call__(self, phase: str, _: dict[str, int]) -> None:
        if phase == "start":
            self._began_ns = monotonic_ns()
        else:
            self.total_ns += monotonic_ns() - self._began_ns


_pauses = _Pauses()


def tune_collector() -> None:
    """As a service would: never rescan what start-up made, nor collect for every few batches in flight."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.callbacks.append(_pauses)


def gc_ns() -> int:
    return _pauses.total_ns


def tell_kernel(thread: threading.Thread, name: str) -> None:
    """The orchestrator tells a thread's role by its name in /proc, which Python leaves alone."""
    with contextlib.suppress(OSError):
        Path(f"/proc/self/task/{thread.native_id}/comm").write_text(name)


def start_thread(name: str, work: Callable[[], None]) -> None:
    def run() -> None:
        tell_kernel(threading.current_thread(), name)
        work()

    threading.Thread(target=run, name=name, daemon=True).start()
