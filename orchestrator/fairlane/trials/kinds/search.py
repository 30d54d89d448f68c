"""Chooses the rates of a capacity search. Pure."""

from collections.abc import Sequence
from math import inf, sqrt
from typing import NamedTuple

from fairlane.common.text import format_figure
from fairlane.model.kinds import MOST_STEPS
from fairlane.model.trial import Step, deciding_steps

PRECISION = 1.05
_HOLDS_KEPT = 2  # of the steps, however far the search has come
_ROUNDING = 1 + 1e-9
_PROBE_PRECISION = 1.25
_LEAST_PROBE_RATE = 10.0


class Order(NamedTuple):
    rate: float
    is_hold: bool = False


def next_order(unpaced_rate: float, least_rate: float, tried: Sequence[Step]) -> Order | None:
    """None when the search is over."""
    if not tried:
        return Order(max(least_rate, unpaced_rate / 4))
    # One bad moment of the host must not send the whole search down.
    if not tried[-1].passed and not (len(tried) > 1 and tried[-1].repeats(tried[-2])):
        return Order(tried[-1].rate, tried[-1].is_hold)
    steps = deciding_steps(tried)
    if len(steps) >= MOST_STEPS or highest_held(steps):
        return None
    if holds := sum(step.is_hold for step in steps):
        # Down by 5%, then by 10%, 20% and so on.
        return Order(steps[-1].rate / PRECISION**2 ** (holds - 1), is_hold=True)
    failed = lowest_failed(steps)
    passed = max((step.rate for step in steps if step.passed), default=None)
    if passed is None:
        return Order(failed / 2) if failed / 2 >= least_rate and len(steps) < MOST_STEPS - 1 else None
    if failed <= passed * PRECISION or len(steps) >= MOST_STEPS - _HOLDS_KEPT:
        return Order(passed, is_hold=True)
    return Order(2 * passed if failed == inf else sqrt(passed * failed))


def next_probe_rate(highest: float, tried: Sequence[Step]) -> float | None:
    """A coarse search from above, which is one step on a host with room for the highest rate."""
    if not tried:
        return highest
    failed = lowest_failed(tried)
    passed = max((step.rate for step in tried if step.passed), default=None)
    if failed == inf:
        return None
    if passed is None:
        lower = failed / 2 ** min(len(tried), 2)
        return lower if lower >= _LEAST_PROBE_RATE else None
    return sqrt(passed * failed) if failed > passed * _PROBE_PRECISION else None


def highest_held(steps: Sequence[Step]) -> float | None:
    return next((step.rate for step in steps if step.is_hold and step.passed), None)


def why_not_converged(steps: Sequence[Step]) -> str | None:
    held, failed = highest_held(steps), lowest_failed(steps)
    if held is None:
        lowest = min(deciding_steps(steps), key=lambda step: step.rate)
        return f"no rate held; at {format_figure(lowest.rate)} messages a second, {lowest.failure}"
    what_held = f"{format_figure(held)} messages a second held"
    if failed == inf:
        return f"{what_held}, and no rate failed"
    if failed > held * PRECISION * _ROUNDING:
        return f"{what_held}, and the lowest rate that failed was {format_figure(failed)}"
    return None


def lowest_failed(steps: Sequence[Step]) -> float:
    return min((step.rate for step in deciding_steps(steps) if not step.passed), default=inf)
