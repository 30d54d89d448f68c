"""Follows one process's threads from sample to sample."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from fairlane.common.clock import SECOND
from fairlane.host.procfs import ProcessSample, ThreadSample
from fairlane.model.trial import ThreadRole

CLIENT_JIT_AT_REST = 0.02
BROKER_JIT_AT_REST = 0.10
LOOK_BACK_S = 2
# Among dozens of busy threads on one core, a JIT with work to do gets little time, and waits for the rest.
_WAITING_FACTOR = 10


class JitUse(NamedTuple):
    running: float  # cores
    waiting: float


class ThreadHistory:
    def __init__(self, role_of: Callable[[str], ThreadRole]) -> None:
        self.role_of = cache(role_of)
        # The last reading of every thread, also of those that have ended: JIT threads come and go.
        self.threads: dict[int, ThreadSample] = {}
        self.last_seen_ns: dict[int, int] = {}
        self.stopped_at_ns: list[int] = []
        # By pod, over its life.
        self.connected_rss: list[int] = []
        self.highest_rss: list[int] = []
        self._rss_peaks: list[tuple[int, int]] = []  # when, and bytes that no later sample has reached
        self._jit_ns: deque[tuple[int, int, int]] = deque(maxlen=256)  # when, run, waited

    def note(self, sample: ProcessSample) -> None:
        self.threads |= sample.threads
        self.last_seen_ns |= dict.fromkeys(sample.threads, sample.at_ns)
        jit = [thread for thread in self.threads.values() if self.role_of(thread.name) == "jit"]
        self._jit_ns.append(
            (sample.at_ns, sum(each.run_ns for each in jit), sum(each.wait_ns for each in jit))
        )
        if sample.stopped:
            self.stopped_at_ns.append(sample.at_ns)
        sizes = [pod.rss_bytes for pod in sample.pods]
        self.highest_rss = list(map(max, self.highest_rss or sizes, sizes))
        while self._rss_peaks and self._rss_peaks[-1][1] <= sample.rss_bytes:
            self._rss_peaks.pop()
        self._rss_peaks.append((sample.at_ns, sample.rss_bytes))

    def peak_rss_since(self, since_ns: int) -> int:
        return next((size for at_ns, size in self._rss_peaks if at_ns >= since_ns), 0)

    def jit_use(self, look_back_s: float, not_before_ns: int = 0) -> JitUse | None:
        """None until that much time has been watched."""
        for then_ns, run_then_ns, wait_then_ns in reversed(self._jit_ns):
            now_ns, run_ns, wait_ns = self._jit_ns[-1]
            if then_ns >= not_before_ns and (span_ns := now_ns - then_ns) >= look_back_s * SECOND:
                return JitUse((run_ns - run_then_ns) / span_ns, (wait_ns - wait_then_ns) / span_ns)
        return None


def jit_at_rest(histories: Sequence[ThreadHistory], limit: float, since_ns: int, duty: float = 1.0) -> bool:
    """A level rate is no proof of warmth: a JVM holds a false plateau while its JIT shares its core.

    `duty` is the share of the time in which there was load. A JIT is idle in the rest, which proves nothing.
    """
    uses = [history.jit_use(LOOK_BACK_S / duty, since_ns) for history in histories]
    return all(use and not is_jit_busy(use, limit * duty) for use in uses)


def is_jit_busy(use: JitUse, limit: float) -> bool:
    return use.running >= limit or use.waiting >= _WAITING_FACTOR * limit
