"""Puts back every setting of a candidate that does not matter."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import TypeVar

from fairlane.analysis.candidates import OutOfTimeError

Item = TypeVar("Item")
# From a set of changes, smaller sets and the look's number: how far each is behind it, as a log ratio.
Losses = Callable[[tuple[Item, ...], Sequence[tuple[Item, ...]], int], Sequence[float]]

_MATTERS, _PLAINLY_MATTERS = 0.05, 0.25
_MOST_LOOKS = 3


def trimmed(changes: tuple[Item, ...], losses: Losses[Item]) -> tuple[Item, ...]:
    """One change always stays, since only the proof can show that it is no gain. Time may end it early."""
    with suppress(OutOfTimeError):
        while len(changes) > 1:
            alone = _mean_losses(changes, [_without(changes, [each]) for each in changes], losses)
            ranked = sorted(zip(alone, range(len(changes)), strict=True))
            idle = [changes[place] for loss, place in ranked[:-1] if loss < _MATTERS]
            if not idle:
                break
            whole, changes = changes, _without(changes, idle[:1])
            # Two settings can stand in for each other, so that neither is missed alone.
            rest = _without(whole, idle)
            if rest == changes or _mean_losses(whole, [rest], losses)[0] < _MATTERS:
                return rest
    return changes


def _without(changes: tuple[Item, ...], removed: Sequence[Item]) -> tuple[Item, ...]:
    return tuple(each for each in changes if each not in removed)


def _mean_losses(
    whole: tuple[Item, ...], parts: Sequence[tuple[Item, ...]], losses: Losses[Item]
) -> list[float]:
    """A loss that noise could have made is looked at again."""
    seen = {part: [loss] for part, loss in zip(parts, losses(whole, parts, 1), strict=True)}
    with suppress(OutOfTimeError):
        for look in range(2, _MOST_LOOKS + 1):
            unclear = [part for part in parts if 0 < fmean(seen[part]) < _PLAINLY_MATTERS]
            for part, loss in zip(unclear, losses(whole, unclear, look), strict=True):
                seen[part].append(loss)
    return [fmean(seen[part]) for part in parts]
