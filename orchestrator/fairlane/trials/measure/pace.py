"""Judges a client's counts over time: whether it kept up with a rate, and how steady it is. Pure."""

from collections.abc import Sequence
from math import ceil, inf

from fairlane.common.clock import SECOND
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


_SLOW_SHARE = 0.25  # of the mean rate
_LEAST_STALL_S = 0.15  # two ticks
_LEAST_MESSAGES = 100  # in a turn
_CYCLES = 10  # of a linger, a stall or a record's wait, in a turn


def longest_stall_s(counted: Sequence[tuple[int, float]]) -> float:
    """The longest stretch at under a quarter of the mean rate, or 0 if none spans two ticks."""
    if len(counted) < 2:
        return 0.0
    (first_ns, first), (last_ns, last) = counted[0], counted[-1]
    slow_rate = _SLOW_SHARE * (last - first) / max(1, last_ns - first_ns)
    longest_ns, since_ns, (earlier_ns, earlier) = 0, first_ns, counted[0]
    for at_ns, count in counted[1:]:
        if count - earlier > slow_rate * (at_ns - earlier_ns):
            since_ns = at_ns
        longest_ns, earlier_ns, earlier = max(longest_ns, at_ns - since_ns), at_ns, count
    return longest_ns / SECOND if longest_ns >= _LEAST_STALL_S * SECOND else 0.0


def shortest_turn_s(rate: float, *cycles_s: float) -> float:
    """A turn must hold many records, and many of each cycle, so that where it begins hardly matters."""
    return max(_LEAST_MESSAGES / rate, _CYCLES * max(cycles_s)) if rate else inf
