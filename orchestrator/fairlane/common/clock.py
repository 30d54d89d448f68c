"""Durations come from the monotonic clock alone. The wall clock only labels things, so it may step."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

SECOND = 1_000_000_000


def ns(seconds: float) -> int:
    return round(seconds * SECOND)


def seconds_since(start_ns: int) -> float:
    return (time.monotonic_ns() - start_ns) / SECOND


def wait_until(
    condition: Callable[[], object],
    timeout_s: float,
    every_s: float = 0.05,
    sleep: Callable[[float], object] = time.sleep,
) -> bool:
    """False when the time ran out first."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        sleep(every_s)
    return True


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02d} min" if hours else f"{minutes} min"
