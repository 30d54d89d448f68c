"""Where a series steps to another level: circular binary segmentation (Olshen and others, 2004).

Each stretch is tested against the rest by a two-sample t, with Bonferroni's bound over the stretches tried.
Trying inner stretches too finds a regression that was later fixed, which a single cut would miss.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

LEAST_POINTS = 4
_FALSE_ALARMS = 0.005  # of flat series, for single cuts and for inner stretches each: a study has many series
_LEAST_SQUARES = 1e-8  # figures that never vary leave no variance

Values = NDArray[np.float64]
Indices = NDArray[np.intp]


def change_points(values: Sequence[float], least_step: float) -> list[int]:
    """The index of the first point of each new level. Levels closer than `least_step` count as one."""
    series = np.array(values, dtype=np.float64)
    cuts = _cuts(series, 0)
    while cuts:
        steps = np.abs(np.diff(levels(values, cuts)))
        if steps.min() >= least_step:
            break
        del cuts[int(steps.argmin())]
    return cuts


def levels(values: Sequence[float], cuts: Sequence[int]) -> list[float]:
    return [float(np.mean(values[start:end])) for start, end in pairwise([0, *cuts, len(values)])]


def _cuts(series: Values, offset: int) -> list[int]:
    if (count := len(series)) < LEAST_POINTS:
        return []
    # A level needs two points, so that one odd night is none. The newest is let off: it may be the first.
    starts, ends = np.triu_indices(count - 1, 2)
    is_inner = starts >= 2
    last = np.arange(2, count)
    candidates = [(last, np.full_like(last, count)), (starts[is_inner], ends[is_inner])]
    p_value, start, end = min(_clearest(series, *each) for each in candidates if len(each[0]))
    if p_value > _FALSE_ALARMS:
        return []
    edges = sorted({0, start, end, count})
    within = [cut for low, high in pairwise(edges) for cut in _cuts(series[low:high], offset + low)]
    return sorted([offset + edge for edge in edges[1:-1]] + within)


def _clearest(series: Values, starts: Indices, ends: Indices) -> tuple[float, int, int]:
    """The stretch that differs most from the rest, after its corrected p-value."""
    count, lengths = len(series), ends - starts
    sums = np.concatenate([[0], (series - series.mean()).cumsum()])
    best = int(((sums[ends] - sums[starts]) ** 2 / (lengths * (count - lengths))).argmax())
    start, end, places = int(starts[best]), int(ends[best]), np.arange(count)
    is_inside, is_kept = (start <= places) & (places < end), np.full(count, True)
    if end - start > 1:  # it must still differ without the oddest night, since real noise has outliers
        is_kept[np.abs(series - np.median(series)).argmax()] = False
    return len(starts) * _p_value(series[is_kept & is_inside], series[is_kept & ~is_inside]), start, end


def _p_value(inside: Values, outside: Values) -> float:
    degrees = len(inside) + len(outside) - 2
    squares = max(float(len(inside) * inside.var() + len(outside) * outside.var()), _LEAST_SQUARES)
    error = np.sqrt(squares / degrees * (1 / len(inside) + 1 / len(outside)))
    return 2 * float(stdtr(degrees, -abs(inside.mean() - outside.mean()) / error))
