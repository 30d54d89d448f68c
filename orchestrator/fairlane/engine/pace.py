"""The window of a paced trial, and whether a worker kept up with the rate. Pure."""

from collections.abc import Sequence
from math import ceil

from fairlane.engine.curve import Curve
from fairlane.model.clock import SECOND

RATE_TOLERANCE = 0.01
_TICK_S = 0.1


def due_in_window(rate: float, duration_s: float) -> int:
    """A window lasts a whole number of send intervals. Otherwise its count would depend on its start."""
    return max(1, ceil(round(rate * duration_s, 6)))


def kept_up(
    counted: Sequence[tuple[int, float]],
    window_ns: tuple[int, int],
    rate: float,
    linger_s: float,
    instances: int,
) -> bool:
    """True if 99% of the rate got through from the window's start to any tick after its end.

    Records get through in batches, so a count at the very edge can be a whole linger ahead or behind.
    """
    start_ns, end_ns = window_ns
    curve = Curve(counted)
    # A tick sees the count at any moment between two batches.
    granularity = instances + rate * min(linger_s, _TICK_S)
    return any(
        curve.between(start_ns, at_ns) + granularity
        >= (1 - RATE_TOLERANCE) * rate * (at_ns - start_ns) / SECOND
        for at_ns, _ in counted
        if at_ns >= end_ns
    )
