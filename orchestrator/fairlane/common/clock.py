"""Durations come from the monotonic clock alone. The wall clock only labels things, so it may step."""

import time
from datetime import UTC, datetime

SECOND = 1_000_000_000


def ns(seconds: float) -> int:
    return round(seconds * SECOND)


def seconds_since(start_ns: int) -> float:
    return (time.monotonic_ns() - start_ns) / SECOND


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02d} min" if hours else f"{minutes} min"
