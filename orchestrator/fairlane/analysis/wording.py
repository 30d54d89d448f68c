"""Comparisons in plain words, such as "rust is 30% slower than java (22% to 37%)"."""

import math
from collections.abc import Iterable

from fairlane.analysis import Analysis
from fairlane.analysis.numbers import number
from fairlane.analysis.verdicts.comparisons import CASE, CLIENT, Comparison
from fairlane.analysis.verdicts.fairness import unequal_guarantees
from fairlane.model.metrics import CPU, METRICS, Words

_NOTICEABLE = math.log(1.02)  # between a ratio and that of the medians; rounding alone gives up to 1%


def answer(analysis: Analysis, row: Comparison) -> str:
    """One sentence, and another for each thing that the two sides did not share."""
    return " ".join([sentence(row, *sides(analysis, row)), *caveats(analysis, row)])


def sentence(row: Comparison, ours: str, theirs: str) -> str:
    words, metric = METRICS[row.metric].words, METRICS[row.metric]
    if row.has_winner:
        return f"{ours} {words.verb} {margin(row, than=theirs)}."
    if row.is_probable:
        return f"{probably(row, ours, theirs)}, but {row.reason}."
    if row.verdict == "same":
        how = f": {row.reason}" if row.reason else f", within {metric.margin:.0%}"
        return f"{ours} matches {theirs} in {words.topic}{how}."
    if row.low and row.high and row.verdict == "inconclusive":
        span = _joined(_gap(row.low, words), "to", _gap(row.high, words), words.noun)
        reason = f", and {row.reason}" if row.reason else ""
        return (
            f"No clear gap in {words.topic}: {ours} {words.verb} anywhere from {span} than {theirs}{reason}."
        )
    named = [
        name + ("" if value is None else f" ({amount(value, row.metric)})")
        for name, value in ((ours, row.value), (theirs, row.baseline_value))
    ]
    return f"No verdict on {words.topic} for {named[0]} against {named[1]}: {row.reason}."


def margin(row: Comparison, *, than: str = "", noun: bool = True, interval: bool = True) -> str:
    """Of an interval that excludes 1: "30% slower (22% to 37%)", or "3.6x less CPU (3.1x to 4.2x)"."""
    ratio, low, high = (each or 1 for each in (row.ratio, row.low, row.high))
    words, as_factor = METRICS[row.metric].words, _is_factor(ratio)
    ends = (low, high) if ratio > 1 else (high, low)
    digits = 2 if _size(low, as_factor) != _size(high, as_factor) else 3
    near, far = (_size(end, as_factor, digits) for end in ends)
    return _joined(
        _gap(ratio, words, digits),
        noun and words.noun,
        than and f"than {than}",
        interval and f"({near} to {far})",
    )


def probably(row: Comparison, ours: str, theirs: str) -> str:
    verb = METRICS[row.metric].words.verb
    return f"{ours} {'is probably' if verb == 'is' else f'probably {verb}'} {margin(row, than=theirs)}"


def verdict(row: Comparison) -> str:
    """In a word or two, such as "level" or "probably slower"."""
    if row.is_probable:
        words = METRICS[row.metric].words
        return f"probably {words.more if (row.ratio or 1) > 1 else words.less}"
    return {"none": "no verdict", "inconclusive": "no clear gap", "same": "level"}.get(
        row.verdict, row.verdict
    )


def amount(value: float | None, metric: str) -> str:
    """For a sentence, where no column's heading says what the seconds of CPU are for."""
    return number(value, METRICS[metric].unit) + (" a million messages" if metric == CPU else "")


def change(ratio: float, metric: str) -> str:
    """Such as "15% slower", or "2.1x more CPU"."""
    return _joined(_gap(ratio, METRICS[metric].words), METRICS[metric].words.noun)


def caveats(analysis: Analysis, row: Comparison) -> list[str]:
    cell = analysis.cells[row.scenario, row.client]
    baseline = analysis.cells[row.baseline_scenario, row.baseline_client]
    unequal = unequal_guarantees(cell, baseline)
    found = {
        "Guarantees differ": unequal,
        "Not matched": [each for each in analysis.unmatched(row) if each not in unequal],
        "Still cold after the fixed warm-up": list(
            dict.fromkeys(side.client for side in (cell, baseline) if side.is_cold_by_choice)
        ),
    }
    return [f"{opening}: {', '.join(items)}." for opening, items in found.items() if items]


def why_medians_differ(rows: Iterable[Comparison], *, paired: bool = True) -> str:
    """One line, if a ratio is not the one that the medians beside it give."""
    if not any(
        row.ratio
        and row.value
        and row.baseline_value
        and abs(math.log(row.ratio * row.baseline_value / row.value)) > _NOTICEABLE
        for row in rows
    ):
        return ""
    basis = "averages the ratios of all rounds" if paired else "compares the averages of all rounds"
    return f"Dividing the medians gives another ratio, since the one shown {basis}."


def sides(analysis: Analysis, row: Comparison) -> tuple[str, str]:
    if row.varies == CLIENT:
        return row.client, row.baseline_client
    ours, theirs = (
        f"in case {scenario.case}"
        if row.varies == CASE
        else f"with {row.varies} {scenario.swept[row.varies]}"
        for scenario in (analysis.scenarios[row.scenario], analysis.scenarios[row.baseline_scenario])
    )
    return f"{row.client} {ours}", f"{row.client} {theirs}"


def _is_factor(ratio: float) -> bool:
    """A percentage reads badly beyond double or half: 95% and 98% slower are far apart."""
    return not 0.5 <= ratio < 2


def _gap(ratio: float, words: Words, digits: int = 2) -> str:
    return f"{_size(ratio, _is_factor(ratio), digits)} {words.more if ratio > 1 else words.less}"


def _size(ratio: float, as_factor: bool, digits: int = 2) -> str:
    size = max(ratio, 1 / ratio) if as_factor else 100 * abs(ratio - 1)
    decimals = max(0, digits - (1 if size < 10 else 2))
    return f"{size:,.{decimals}f}{'x' if as_factor else '%'}"


def _joined(*parts: str | bool) -> str:
    return " ".join(part for part in parts if isinstance(part, str) and part)
