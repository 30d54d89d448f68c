"""Figures as text."""

import math
from collections.abc import Iterable
from decimal import Decimal

from pandas.api.typing import NAType

from fairlane.analysis.verdicts.statistics import Estimate, margin_edges
from fairlane.common.sizes import MIB, format_size
from fairlane.model.metrics import METRICS

MISSING = "n/a"
_DIGITS = 3
_FLOAT_DIGITS = 17
_SUFFIXES = ((9, "G"), (6, "M"), (3, "k"))
_COUNTED = ("", "msg/s", "/s")  # "1.20k ms" would be hard to read


def number(value: float | NAType | None, unit: str = "") -> str:
    """Three significant digits, and the unit: 371k msg/s, 5.10 ms, 1,240 MB."""
    if value is None or isinstance(value, NAType) or not math.isfinite(value):
        return MISSING
    rounded, suffix = _rounded(value, _DIGITS), ""
    if unit in _COUNTED and rounded.adjusted() < 12:
        power, suffix = next((step for step in _SUFFIXES if rounded.adjusted() >= step[0]), (0, ""))
        rounded = rounded.scaleb(-power)
    return with_unit(_written(rounded) + suffix, unit)


def against_edges(values: Iterable[float], edges: Iterable[float]) -> list[str]:
    """Three significant digits, or as many more as keep each value on its own side of every edge.

    An interval from 1.0304 is beyond a margin of 3%; printed as 1.03, it would not be.
    """
    values, edges = list(values), list(edges)
    for digits in range(_DIGITS, _FLOAT_DIGITS + 1):
        rounded = [_rounded(value, digits) for value in values]
        if all(
            _side(float(shown), edge) == _side(value, edge)
            for shown, value in zip(rounded, values, strict=True)
            for edge in edges
        ):
            break
    return [_written(shown) for shown in rounded]


def ratio_text(
    ratio: float | None, low: float | None, high: float | None, metric: str, *, edges: Iterable[float] = ()
) -> str:
    """Such as "0.420x (0.390 to 0.452)". Rounding crosses none of `edges`, by default the margin's."""
    if ratio is None or math.isnan(ratio):
        return MISSING
    if low is None or high is None or math.isnan(low):
        return f"{against_edges([ratio], ())[0]}x"
    return "{}x ({} to {})".format(
        *against_edges((ratio, low, high), list(edges) or margin_edges(METRICS[metric]))
    )


def estimate_text(estimate: Estimate, edges: Iterable[float], unit: str) -> str:
    """Such as "25.0 ms (22.1 to 28.3)", with no end rounded across an edge."""
    value, *ends = against_edges((estimate.value, *(estimate.interval or ())), edges)
    return with_unit(value, unit) + (f" ({ends[0]} to {ends[1]})" if ends else "")


def bound_text(bound: float, unit: str) -> str:
    """As it was given, not rounded."""
    if unit.startswith("MB") and bound != round(bound, 3) and round(bound * 1e6) % MIB == 0:
        return format_size(round(bound * 1e6), spaced=True) + unit.removeprefix("MB")
    return with_unit(f"{bound:,.12g}", unit)


def with_unit(digits: str, unit: str) -> str:
    return digits + (unit if unit in ("", "x", "/s") else f" {unit}")


def _rounded(value: float, digits: int) -> Decimal:
    return Decimal(f"{value:.{digits - 1}e}") if value else Decimal(0)


def _written(value: Decimal) -> str:
    return f"{value:,f}" if -7 < value.adjusted() < 12 else f"{value:e}"


def _side(value: float, edge: float) -> int:
    return int(value > edge) - int(value < edge)
