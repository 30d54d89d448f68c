"""Narrows a set of changes, by halves, to the few that close a gap."""

from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")
# The share of the gap that these changes close together, or None if the client does not run with them.
Closes = Callable[[tuple[Item, ...]], float | None]

WORTH_PURSUING = 0.3
_PLAINLY = 0.7  # of what the whole set closed: the other half need not be tried
_MOSTLY = 0.6


def smallest_set(items: tuple[Item, ...], closes: Closes[Item]) -> tuple[Item, ...]:
    """Empty if nothing closes enough. One cause among 2^k items takes at most 2k + 1 probes."""
    found, level = _promising(items, closes, looks_left=1)
    if not found:
        return ()
    found = _narrow(found, (), 0.0, min(level, 1.0), closes)
    # Noise can make two halves look needed together.
    for item in found:
        rest = tuple(other for other in found if other != item)
        if rest and (closes(rest) or 0) >= _PLAINLY * min(level, 1.0):
            found = rest
    return found


def _promising(
    items: tuple[Item, ...], closes: Closes[Item], looks_left: int
) -> tuple[tuple[Item, ...], float]:
    """A half may close what the whole does not, where another setting hurts or is refused."""
    level = closes(items) if items else 0.0
    if level is not None and level >= WORTH_PURSUING:
        return items, level
    if len(items) > 1 and (level is None or looks_left):
        for half in _halves(items):
            found = _promising(half, closes, looks_left if level is None else looks_left - 1)
            if found[0]:
                return found
    return (), 0.0


def _narrow(
    items: tuple[Item, ...], kept: tuple[Item, ...], floor: float, level: float, closes: Closes[Item]
) -> tuple[Item, ...]:
    """`kept` alone closes `floor`, and with all of `items` it closes `level`."""
    if len(items) == 1:
        return items
    first, second = _halves(items)
    with_first = closes(kept + first) or 0.0
    if with_first >= floor + _PLAINLY * (level - floor):
        return _narrow(first, kept, floor, level, closes)
    with_second = closes(kept + second) or 0.0
    if max(with_first, with_second) >= floor + _MOSTLY * (level - floor):
        better = first if with_first >= with_second else second
        return _narrow(better, kept, floor, min(level, max(with_first, with_second)), closes)
    needed = _narrow(first, kept + second, with_second, level, closes)
    return needed + _narrow(second, kept + needed, with_first, level, closes)


def _halves(items: tuple[Item, ...]) -> tuple[tuple[Item, ...], tuple[Item, ...]]:
    return items[: len(items) // 2], items[len(items) // 2 :]
