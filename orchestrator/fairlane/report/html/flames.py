"""The data of a flame graph, which assets/flames.js draws."""

from collections import defaultdict
from typing import Any

from fairlane.analysis.profiles import Profile
from fairlane.results.stacks import Stack

_NARROWEST = 0.002  # of the whole. A narrower frame stays part of its caller


def flame_rows(profile: Profile) -> list[dict[str, Any]]:
    """A row for each frame, with where it starts and how wide it is, in microseconds a message."""
    widths, before = _widths(profile), _widths(profile.base) if profile.base else None
    rows: list[dict[str, Any]] = []
    free: dict[Stack, float] = {}  # where the next of a frame's callees starts
    for stack, us in sorted(widths.items()):
        if us < _NARROWEST * profile.total:
            continue
        start = free[stack] = free.get(stack[:-1], 0.0)
        if stack:
            free[stack[:-1]] += us
        row = {
            "name": stack[-1] if stack else "all",
            "depth": len(stack),
            "start": round(start, 6),
            "us": round(us, 6),
        }
        rows.append(row if before is None else row | {"change": round(us - before.get(stack, 0), 6)})
    return rows


def _widths(profile: Profile) -> dict[Stack, float]:
    widths: defaultdict[Stack, float] = defaultdict(float)
    for stack, us in profile.stacks.items():
        for depth in range(len(stack) + 1):
            widths[stack[:depth]] += us
    return widths
