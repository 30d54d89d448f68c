"""Keeps a series within bounds, however long a window lasts."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, TypeVar

from fairlane.model.clock import SECOND

Timed = TypeVar("Timed", bound=tuple[Any, ...])  # a time in nanoseconds, then a value

MOST_POINTS = 10_000
_RECENT = 2_000
_STRETCHES = 4_000


def add_sample(points: list[Timed], point: Timed, exact_at_ns: Sequence[int] = ()) -> None:
    """Of older points, each stretch keeps its highest: a spike stays, and so does a count's last reading."""
    points.append(point)
    if len(points) <= MOST_POINTS:
        return
    old = points[:-_RECENT]
    step_ns = (old[-1][0] - old[0][0]) // _STRETCHES + 1

    def stretch(each: Timed) -> int:
        at_ns: int = each[0]
        return -at_ns if any(abs(at_ns - edge) < SECOND for edge in exact_at_ns) else at_ns // step_ns

    points[:-_RECENT] = [max(group, key=lambda each: each[1]) for _, group in groupby(old, stretch)]
