"""Chooses the rates of a capacity search. Pure."""

from collections.abc import Sequence
from math import inf, sqrt
from typing import NamedTuple

from fairlane.model.trial import Step

MOST_STEPS = 12
PRECISION = 1.05
_HOLDS_KEPT = 2  # of the steps, however far the search has come
_ROUNDING = 1 + 1e-9


class Order(NamedTuple):
    rate: float
    is_hold: bool = False


def next_order(unpaced_rate: float, least_rate: float, steps: Sequence[Step]) -> Order | None:
    """None when the search is over."""
    if not steps:
        return Order(max(least_rate, unpaced_rate / 4))
    if len(steps) >= MOST_STEPS or highest_held(steps):
        return None
    if holds := sum(step.is_hold for step in steps):
        # Down by 5%, then by 10%, 20% and so on.
        return Order(steps[-1].rate / PRECISION**2 ** (holds - 1), is_hold=True)
    failed = _lowest_failed(steps)
    passed = max((step.rate for step in steps if step.passed), default=None)
    if passed is None:
        return Order(failed / 2) if failed / 2 >= least_rate and len(steps) < MOST_STEPS - 1 else None
    if failed <= passed * PRECISION or len(steps) >= MOST_STEPS - _HOLDS_KEPT:
        return Order(passed, is_hold=True)
    return Order(2 * passed if failed == inf else sqrt(passed * failed))


def highest_held(steps: Sequence[Step]) -> float | None:
    return next((step.rate for step in steps if step.is_hold and step.passed), None)


def why_not_converged(steps: Sequence[Step]) -> str | None:
    held, failed = highest_held(steps), _lowest_failed(steps)
    if held is None:
        lowest = min(steps, key=lambda step: step.rate)
        return f"no rate held; at {lowest.rate:,.0f} messages a second, {lowest.failure}"
    if failed == inf:
        return f"{held:,.0f} messages a second held, and no rate failed"
    if failed > held * PRECISION * _ROUNDING:
        return f"{held:,.0f} messages a second held, and the lowest rate that failed was {failed:,.0f}"
    return None


def _lowest_failed(steps: Sequence[Step]) -> float:
    return min((step.rate for step in steps if not step.passed), default=inf)
