"""The measured window, and latencies in HdrHistogram's buckets at 3 significant digits.

The hdrhistogram package makes five Python calls a value and walks every empty bucket to list the rest,
holding the GIL. That would show in the latencies being measured, so the buckets are a sparse dict.
"""

from collections import defaultdict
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
        self._recent: defaultdict[int, int] = defaultdict(int)
        self._of_window: defaultdict[int, int] = defaultdict(int)

    def record(self, due_ns: int, now_ns: int) -> bool:
        """Returns whether the record belongs to the window."""
        micros = (now_ns - due_ns) // 1000
        if micros >= _EXACT_US:
            if micros > _HOUR_US:
                micros = _HOUR_US
            micros |= (1 << (micros.bit_length() - _EXACT_BITS)) - 1
        elif micros < 0:
            micros = 0
        self._recent[micros] += 1
        window = self._window
        if window.start_ns <= due_ns < window.end_ns:
            self._of_window[micros] += 1
            return True
        return False

    def take_recent(self) -> Pairs:
        """Everything recorded since the last call."""
        recent, self._recent = self._recent, defaultdict(int)
        return _pairs(recent)

    def of_window(self) -> Pairs:
        return _pairs(self._of_window)


def _pairs(buckets: dict[int, int]) -> Pairs:
    return [(micros, buckets[micros]) for micros in sorted(buckets)]
