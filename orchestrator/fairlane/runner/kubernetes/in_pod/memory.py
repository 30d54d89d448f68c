"""Ends a greedy client before the kernel does.

Under cgroup v2 a kubelet has the kernel kill all of a container's processes together. The orchestrator
would record nothing, and the next pod would run the same trial again.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from fairlane.host.facts import available_memory
from fairlane.runtimes.exit_reasons import note_memory_kill
from fairlane.runtimes.labels import PROGRAM_LABEL, kill_labelled

_RESERVE_BYTES = 256 * 2**20
_FASTEST_BYTES_PER_S = 4 * 2**30  # at which a client is taken to fill new memory
_SHORTEST_WAIT_S, _LONGEST_WAIT_S = 0.02, 1.0


@contextmanager
def guarding_memory(available: Callable[[], int] = available_memory) -> Iterator[None]:
    is_over = threading.Event()

    def watch() -> None:
        while True:
            spare = available() - _RESERVE_BYTES
            if spare < 0 and (worker := _largest_worker()):
                note_memory_kill()
                kill_labelled(PROGRAM_LABEL, worker)
            if is_over.wait(min(max(spare / _FASTEST_BYTES_PER_S, _SHORTEST_WAIT_S), _LONGEST_WAIT_S)):
                return

    thread = threading.Thread(target=watch, name="memory-guard", daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _largest_worker() -> str | None:
    """A small one is not the cause. A broker, whose size is fixed, is told from a worker by its storage."""
    resident: Counter[str] = Counter()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            variables = process.environ()
            if PROGRAM_LABEL in variables and "FAIRLANE_STORAGE" not in variables:
                resident[variables[PROGRAM_LABEL]] += process.memory_info().rss
    return next((worker for worker, size in resident.most_common(1) if size > _RESERVE_BYTES), None)
