"""Numbers, sizes, times and rates, as people type them."""

import re
from collections.abc import Mapping
from fractions import Fraction

from fairlane.clients.spelling import quoted
from fairlane.common.errors import BadValueError, InputError
from fairlane.model.metrics import Metric

_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,3}(?:\s[0-9]{3})+|[0-9]+(?:_[0-9]+)*|(?=\.[0-9]))(?:\.[0-9]*)?(?:e[+-]?[0-9]{1,2})?)\s*(\D*)"
)
_LONGEST = 40
_SIZES = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("", 1024), ("i", 1024), ("ib", 1024), ("b", 1000))
}
_MILLISECONDS = {
    **dict.fromkeys(("ms", "msec"), 1),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1000),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60_000),
    **dict.fromkeys(("h", "hour", "hours"), 3_600_000),
}
_TIMES = _MILLISECONDS | dict.fromkeys(("us", "µs", "μs"), Fraction(1, 1000))
_COUNTS = {"": 1, "k": 1000, "m": 1_000_000}
_RATES = {scale + per: factor for scale, factor in _COUNTS.items() for per in ("", "/s", "msg/s", "msgs/s")}
_IN_MB = {unit: Fraction(size, 10**6) for unit, size in _SIZES.items() if unit}
# By a metric's unit: what a figure can be written in, and an example.
_FIGURES: dict[str, tuple[Mapping[str, int | Fraction], str]] = {
    "ms": (_TIMES, "20ms"),
    "s": ({unit: Fraction(ms, 1000) for unit, ms in _MILLISECONDS.items()}, "5s"),
    "msg/s": (_RATES, "50k"),
    "/s": (_RATES, "5k"),
    "MB": (_IN_MB, "200MB"),
    "MB/s": (_IN_MB | {f"{unit}/s": size for unit, size in _IN_MB.items()}, "100MB/s"),
    "B": (_SIZES, "1KiB"),
    "cores": ({"core": 1, "cores": 1}, "0.5 cores"),
    "": (_COUNTS | {"%": Fraction(1, 100)}, "0.8, 5% or 10k"),
}


def _quantity(text: str, units: Mapping[str, int | Fraction], expected: str) -> Fraction:
    match = _QUANTITY.fullmatch(text.strip().lower()) if len(text) <= _LONGEST else None
    unit = "".join(match[2].split()) if match else ""
    if match is None or unit not in units:
        comma = ", with no comma" if "," in text else ""
        raise BadValueError(f"{quoted(text)} is not {expected}{comma}")
    return Fraction(re.sub(r"[\s_]", "", match[1])) * units[unit]


def _whole(amount: Fraction, text: str) -> int:
    if amount.denominator != 1:
        raise BadValueError(f"{quoted(text)} is not a whole number; round it")
    return amount.numerator


def parse_size(text: str) -> int:
    size = _quantity(text, _SIZES, "a size; write it like 1024, 16KiB or 1 MB")
    return round(size) if text.strip()[-1].isalpha() else _whole(size, text)


def parse_size_per_s(text: str) -> int:
    return parse_size(re.sub(r"(?i)\s*/\s*s$", "", text))


def parse_seconds(text: str) -> float:
    # Only 0 needs no unit: a bare 500 could be seconds or milliseconds.
    units = _TIMES | {"": 0} if text.strip() == "0" else _TIMES
    return float(_quantity(text, units, "a time; write it like 500ms, 10s or 2m") / 1000)


def parse_budget(typed: str) -> float:
    """The seconds of a --budget flag."""
    try:
        seconds = parse_seconds(typed)
    except BadValueError as error:
        raise InputError(f"--budget: {error}") from None
    if seconds <= 0:
        raise InputError("--budget: no trial fits in that; write it like 20m")
    return seconds


def parse_precision(typed: str) -> float:
    """The share of a --precision flag."""
    try:
        share = parse_share(typed)
    except BadValueError as error:
        raise InputError(f"--precision: {error}") from None
    if not 0 < share < 1:
        raise InputError("--precision: give how far an interval may reach, between 0% and 100%, like 5%")
    return share


def parse_milliseconds(text: str) -> float:
    return float(_quantity(text, _MILLISECONDS | {"": 1}, "a time; write it like 5, 5ms or 2s"))


def parse_count(text: str) -> int:
    return _whole(_quantity(text, _COUNTS, "a whole number; write it like 6, 10k or 10_000"), text)


def parse_number(text: str) -> float:
    return float(_quantity(text, _COUNTS, "a number; write it like 0.8, 250 or 10k"))


def parse_rate(text: str) -> float:
    return float(_quantity(text, _RATES, "a rate; write it like 10000, 10k or 10_000"))


def parse_figure(text: str, metric: Metric) -> float:
    """In the metric's unit, which a bare number has too."""
    units = {**_FIGURES[metric.unit][0], "": 1, "k": 1000}
    return float(_quantity(text, units, f"a value of {metric.name}; write it like {example_of(metric)}"))


def example_of(metric: Metric) -> str:
    return _FIGURES[metric.unit][1]


def parse_ratio(text: str) -> float:
    return float(_quantity(text, _COUNTS | {"x": 1}, "a ratio; write it like 0.8 or 1.5x"))


def parse_share(text: str) -> float:
    share = _quantity(text, {"%": 1, "": 100}, "a share; write it like 15%") / 100
    if share >= 1 and "%" not in text:
        raise BadValueError(f"{quoted(text)} could be a share or a percentage; write it like 15%")
    return float(share)
