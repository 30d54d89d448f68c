"""How long a trial may go on discarding cold windows."""

import time

from fairlane.common.clock import ns, seconds_since
from fairlane.model.workload import Warmup
from fairlane.study.limits import LONGEST_AUTO_WARMUP_S


class WarmupLimit:
    """Lasts through a trial, also when that starts again with new workers."""

    def __init__(self, warmup: Warmup) -> None:
        self._is_auto = warmup.is_auto
        self._began_ns = time.monotonic_ns()
        self._earliest_window_ns = 0
        self.cold_windows = 0

    @property
    def worked_s(self) -> float:
        """The trial's own time so far."""
        return seconds_since(self._began_ns)

    @property
    def left_s(self) -> float:
        return LONGEST_AUTO_WARMUP_S - self.worked_s

    @property
    def is_too_early(self) -> bool:
        return time.monotonic_ns() < self._earliest_window_ns

    def leave_out(self, waited_ns: int) -> None:
        """The time in which other clients worked."""
        self._began_ns += waited_ns

    def discard_window(self) -> bool:
        """False if a cold window has to stand: the user fixed the warm-up, or the time is up."""
        if not self._is_auto or self.left_s <= 0:
            return False
        self.cold_windows += 1
        return True

    def discard_workers(self) -> bool:
        """The same for a whole attempt. New workers start cold, so they warm up for longer than it took."""
        self._earliest_window_ns = time.monotonic_ns() + ns(self.worked_s)
        return self.discard_window()
