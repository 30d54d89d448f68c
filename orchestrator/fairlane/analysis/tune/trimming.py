"""Puts back every setting of a candidate that does not matter."""

from collections.abc import Callable, Sequence
from itertools import count
from statistics import fmean
from typing import TypeVar

from fairlane.analysis.candidates import OutOfTimeError

Item = TypeVar("Item")
# From a set of changes, smaller sets and the look's number: how far each is behind it, as a log ratio.
Losses = Callable[[tuple[Item, ...], Sequence[tuple[Item, ...]], int], Sequence[float]]

# By the number of looks, the mean loss without it that keeps a change. One look is given some slack.
_MATTERS = (0.03, 0.05, 0.05, 0.05)
_PLAINLY_MATTERS = 0.25
_MATTER_TOGETHER = 0.1


def trimmed(changes: tuple[Item, ...], losses: Losses[Item]) -> tuple[tuple[Item, ...], bool]:
    """Also whether there was time to look at each. One change always stays, for the proof to judge."""
    seen: dict[Item, list[float]] = {each: [] for each in changes}
    looks = count(1)
    try:
        while len(changes) > 1 and (unclear := [each for each in changes if _is_unclear(seen[each])]):
            look = next(looks)
            parts = [_without(changes, [each]) for each in unclear]
            for each, loss in zip(unclear, losses(changes, parts, look), strict=True):
                seen[each].append(loss)
            ranked = sorted(changes, key=lambda each: fmean(seen[each]))
            idle = [each for each in ranked[:-1] if fmean(seen[each]) < _MATTERS[len(seen[each]) - 1]]
            whole, changes = changes, _without(changes, idle[:1])
            # Two settings can stand in for each other, so that neither is missed alone.
            seen |= {each: [] for each in idle}
            if len(idle) > 1 and losses(whole, [_without(whole, idle)], look)[0] < _MATTER_TOGETHER:
                changes = _without(whole, idle)
    except OutOfTimeError:
        return changes, len(changes) == 1 or all(seen[each] for each in changes)
    return changes, True


def _is_unclear(losses: Sequence[float]) -> bool:
    return not losses or (len(losses) < len(_MATTERS) and fmean(losses) < _PLAINLY_MATTERS)


def _without(changes: tuple[Item, ...], removed: Sequence[Item]) -> tuple[Item, ...]:
    return tuple(each for each in changes if each not in removed)
