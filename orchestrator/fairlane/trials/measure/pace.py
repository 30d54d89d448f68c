"""The window of a paced trial, and whether a worker kept up with the rate. Pure."""

from collections.abc import Sequence
from math import ceil

from fairlane.model.clock import SECOND
from fairlane.trials.measure.curve import Curve

RATE_TOLERANCE = 0.01
_TICK_S = 0.1
_LEAST_CATCH_UP_S = 5.0


def due_in_window(rate: float, duration_s: float) -> int:
    """A window lasts a whole number of send intervals. Otherwise its count would depend on its start."""
    return max(1, ceil(round(rate * duration_s, 6)))


def catch_up_s(window_s: float) -> float:
    """How long after its window a worker has to show that it keeps up."""
    return max(_LEAST_CATCH_UP_S, _TICK_S / RATE_TOLERANCE - window_s)


def kept_up(counted: Sequence[tuple[int, float]], window_ns: tuple[int, int], rate: float) -> bool:
    """True if 99% of the rate, less one record, got through from the window's start to a tick after its end.

    Records get through in batches, so a count at the very edge can be a whole linger ahead or behind. Some
    tick comes within a tick's time of a batch, and by the end of the catch-up that is under 1%.
    """
    start_ns, end_ns = window_ns
    curve = Curve(counted)
    return any(
        curve.between(start_ns, at_ns) + 1 >= (1 - RATE_TOLERANCE) * rate * (at_ns - start_ns) / SECOND
        for at_ns, _ in counted
        if at_ns >= end_ns
    )
