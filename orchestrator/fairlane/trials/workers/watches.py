"""Watches for what would make a wait endless: a worker that has stopped, and a host that was paused."""

import threading
import time
from typing import Literal

Ending = Literal["cleared", "stalled", "behind"]

_LOOK_S = 3.0  # over which its pace is learnt
_BENEFIT = 2  # it may yet go this much faster


class BacklogWatch:
    """For a backlog that nothing adds to. Times are seconds from when it was `first`."""

    def __init__(self, first: int, patience_s: float, limit_s: float, holdback_s: float = 0.0) -> None:
        self._first = self._left = first
        self._patience_s, self._limit_s = patience_s + holdback_s, limit_s + holdback_s
        self._look_s = _LOOK_S + holdback_s
        self._moved_s = 0.0

    def ending(self, left: int, now_s: float) -> Ending | None:
        """None while it is worth waiting."""
        if left <= 0:
            return "cleared"
        if left != self._left:
            self._left, self._moved_s = left, now_s
            # Judged just after a move, when a worker that moves in bursts looks its best.
            reachable = _BENEFIT * (self._first - left) / max(now_s, self._look_s) * (self._limit_s - now_s)
            if now_s >= self._look_s and left > reachable:
                return "behind"
        if now_s - self._moved_s > self._patience_s:
            return "stalled"
        return "behind" if now_s >= self._limit_s else None


_BEAT_S = 0.2
_LEAST_PAUSE_S = 1.0
# A late beat is no pause if another of our threads was at work and held the interpreter.
_MOST_CPU_SHARE = 0.05


class PauseWatch:
    """Beats in a thread of its own, so that it also sees a pause inside a blocking call."""

    def __init__(self) -> None:
        self._longest_s = 0.0
        self._last_beat = time.monotonic(), time.process_time()
        self._closed = threading.Event()
        self._lock = threading.Lock()
        threading.Thread(target=self._run, name="pause-watch", daemon=True).start()

    def longest_s(self) -> float:
        """0 unless there was a pause."""
        with self._lock:
            (then, cpu_then), now, cpu_now = self._last_beat, time.monotonic(), time.process_time()
            self._last_beat = now, cpu_now
            gap_s = now - then
            if gap_s >= _LEAST_PAUSE_S and cpu_now - cpu_then < _MOST_CPU_SHARE * gap_s:
                self._longest_s = max(self._longest_s, gap_s)
            return self._longest_s

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.wait(_BEAT_S):
            self.longest_s()
