"""Tells a worker that is behind from one that has stopped, without waiting for it to finish. Pure."""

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
