"""The measured window, and latencies in HdrHistogram's buckets at 3 significant digits.

The hdrhistogram package makes five Python calls a value and walks every empty bucket to list the rest,
holding the GIL. That would show in the latencies being measured, so the buckets are a sparse dict.
"""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass

Pairs = list[tuple[int, int]]

_HOUR_US = 3_600_000_000
_EXACT_BITS = 11  # below 2048 every value has a bucket; each doubling after that has 1024
_EXACT_US = 1 << _EXACT_BITS


@dataclass(slots=True)
class Window:
    start_ns: int = 0
    end_ns: int = 0


@dataclass(slots=True)
class WindowTally:
    count: int = 0
    sequence_sum: int = 0


class Latencies:
    """Any thread may record: the GIL is not handed over within the statement that counts a value."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._recent = _empty_buckets()
        self._of_window: Counter[int] = Counter()
        self._reading = threading.Lock()

    def record(self, due_ns: int, now_ns: int) -> bool:
        """Returns whether the record belongs to the window."""
        micros = (now_ns - due_ns) // 1000
        if micros >= _EXACT_US:
            if micros > _HOUR_US:
                micros = _HOUR_US
            micros |= (1 << (micros.bit_length() - _EXACT_BITS)) - 1
        elif micros < 0:
            micros = 0
        window = self._window
        inside = window.start_ns <= due_ns < window.end_ns
        self._recent[inside][micros] += 1
        return inside

    def take_recent(self) -> Pairs:
        """Everything recorded since the last call."""
        with self._reading:
            fresh = _empty_buckets()
            (outside, inside), self._recent = self._recent, fresh
            self._of_window.update(inside)
        for micros, count in outside.items():
            inside[micros] += count
        return [(micros, inside[micros]) for micros in sorted(inside)]

    def of_window(self) -> Pairs:
        self.take_recent()
        with self._reading:
            return sorted(self._of_window.items())


def _empty_buckets() -> tuple[defaultdict[int, int], defaultdict[int, int]]:
    """Outside the window, and inside it."""
    return defaultdict(int), defaultdict(int)
