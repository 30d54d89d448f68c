"""Notices when the orchestrator stood still, as it does when the whole host is paused."""

import threading
import time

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
