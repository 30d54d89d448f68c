"""How long a client needs to show its steady state, judged from its counts so far. Pure."""

from collections.abc import Sequence
from math import inf

from fairlane.model.clock import SECOND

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
