"""A pace that follows what producers get through, so that their buffers never fill. Pure."""

from fairlane.common.sizes import MIB

STEP_S = 0.2
_FIRST_RATE = 1000.0
_LEAST_RATE = 10.0
_GROWTH = 1.25
_BRAKE = 0.7
_MOST_BACKLOG_BYTES = 32 * MIB
_MOST_BACKLOG_S = 2.0  # on a link with a bandwidth
_RECORD_OBJECT_BYTES = 200  # what a client keeps beside a queued record


def most_backlog(record_bytes: float, link_s: float) -> float:
    """In records. `link_s` is how long a link needs for one, or 0."""
    in_memory = _MOST_BACKLOG_BYTES / (record_bytes + _RECORD_OBJECT_BYTES)
    return min(in_memory, _MOST_BACKLOG_S / link_s) if link_s else in_memory


def first_rate(most_backlog: float) -> float:
    return min(_FIRST_RATE, most_backlog)


def next_rate(rate: float, achieved: float, *, is_full: bool) -> float:
    """`achieved` is the rate of acknowledgements in the last step."""
    if is_full:
        return max(min(rate, _LEAST_RATE), _BRAKE * min(rate, achieved))
    # A rate that the harness cannot even offer must not go on growing.
    return max(rate, min(rate, 2 * achieved) * _GROWTH)
