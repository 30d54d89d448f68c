"""Follows one process's threads from sample to sample."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache

from fairlane.model.clock import SECOND
from fairlane.model.samples import ProcessSample, ThreadSample
from fairlane.model.trial import ThreadRole

CLIENT_JIT_AT_REST = 0.02
BROKER_JIT_AT_REST = 0.10
LOOK_BACK_S = 2


class Ledger:
    def __init__(self, role_of: Callable[[str], ThreadRole]) -> None:
        self.role_of = cache(role_of)
        # The last reading of every thread, also of those that have ended: JIT threads come and go.
        self.threads: dict[int, ThreadSample] = {}
        self.last_seen_ns: dict[int, int] = {}
        self.stopped_at_ns: list[int] = []
        self._jit_ns: deque[tuple[int, int]] = deque(maxlen=256)

    def note(self, sample: ProcessSample) -> ProcessSample:
        self.threads |= sample.threads
        self.last_seen_ns |= dict.fromkeys(sample.threads, sample.at_ns)
        jit = [thread for thread in self.threads.values() if self.role_of(thread.name) == "jit"]
        self._jit_ns.append((sample.at_ns, sum(thread.run_ns for thread in jit)))
        if sample.stopped:
            self.stopped_at_ns.append(sample.at_ns)
        return sample

    def jit_cores(self, look_back_s: float, not_before_ns: int = 0) -> float | None:
        """The JIT threads' recent use of CPU. None until that much time has been watched."""
        if not self._jit_ns:
            return None
        now_ns, used_ns = self._jit_ns[-1]
        for then_ns, used_then_ns in reversed(self._jit_ns):
            if then_ns >= not_before_ns and now_ns - then_ns >= look_back_s * SECOND:
                return (used_ns - used_then_ns) / (now_ns - then_ns)
        return None


def jit_at_rest(ledgers: Sequence[Ledger], limit: float, since_ns: int) -> bool:
    """A level rate is no proof of warmth: a JVM holds a false plateau while its JIT shares its core."""
    uses = [ledger.jit_cores(LOOK_BACK_S, since_ns) for ledger in ledgers]
    return all(cores is not None and cores < limit for cores in uses)
