"""A cumulative count over time, known at some moments and taken as a straight line between them."""

from collections.abc import Iterable
from math import ceil

import numpy as np

Counted = list[tuple[int, float]]  # a monotonic time, and the messages until then

_FINEST_STEP_S = 0.1
_MOST_POINTS = 600


class Curve:
    def __init__(self, points: Iterable[tuple[float, float]]) -> None:
        self._times, self._counts = np.array(list(points), dtype=float).T

    def between(self, start_s: float, end_s: float) -> float:
        first, last = np.interp([start_s, end_s], self._times, self._counts)
        return float(last - first)

    def rate(self, start_s: float, end_s: float) -> float:
        return self.between(start_s, end_s) / (end_s - start_s)

    def rates(self, end_s: float) -> tuple[tuple[float, float], ...]:
        """From time 0, in even steps."""
        steps = max(1, min(_MOST_POINTS, ceil(end_s / _FINEST_STEP_S)))
        times = np.linspace(0, end_s, steps + 1)
        rates = np.diff(np.interp(times, self._times, self._counts)) / (end_s / steps)
        return tuple(zip(times[1:].round(3).tolist(), rates.round(1).tolist(), strict=True))
