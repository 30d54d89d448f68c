"""A claim's chart. It is laid out in percentages, so that it needs no script and fits a phone or paper."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fairlane.analysis.numbers import bound_text
from fairlane.analysis.verdicts.claims import ClaimResult

_MARGIN = 8  # percent, at either end
_LABEL_ROOM = 11


@dataclass(frozen=True)
class ClaimChart:
    holds: tuple[float, float]  # where the claim would hold
    ticks: dict[float, str]
    published: float | None
    measured: float | None
    interval: tuple[float, float] | None


def claim_chart(claim: ClaimResult) -> ClaimChart | None:
    """Each has its own axis, since bounds of 15% stand beside ratios in the hundreds."""
    published = None if isinstance(claim.published, str) else claim.published
    if published is None and claim.measured is None:
        return None
    marked = [bound for bound in (claim.above, claim.below, 1 if claim.is_ratio else 0) if bound is not None]
    figures = [each for each in (published, claim.measured, claim.low, claim.high) if each is not None]
    at = _axis([*marked, *figures], is_log=claim.is_ratio)
    ticks: dict[float, str] = {}
    for value in marked:
        if all(abs(at(value) - other) >= _LABEL_ROOM for other in ticks):
            ticks[at(value)] = bound_text(value, "x" if claim.is_ratio else "")
    return ClaimChart(
        holds=(
            0 if claim.above is None else at(claim.above),
            100 if claim.below is None else at(claim.below),
        ),
        ticks=ticks,
        published=None if published is None else at(published),
        measured=None if claim.measured is None else at(claim.measured),
        interval=None if claim.low is None or claim.high is None else (at(claim.low), at(claim.high)),
    )


def _axis(values: list[float], *, is_log: bool) -> Callable[[float], float]:
    scale: Callable[[float], float] = math.log if is_log and min(values) > 0 else float
    least, most = scale(min(values)), scale(max(values))
    return lambda value: round(
        _MARGIN + (100 - 2 * _MARGIN) * (scale(value) - least) / (most - least or 1), 1
    )
