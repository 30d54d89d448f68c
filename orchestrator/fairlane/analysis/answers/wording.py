"""Answers in words, such as "rust produces 280k msg/s and java 365k: 22% slower (10% to 33%)"."""

import math
import re
from collections.abc import Iterable

from fairlane.analysis import Analysis, Comparison
from fairlane.analysis.answers import Answer, Side
from fairlane.analysis.answers.workloads import workloads_of
from fairlane.analysis.numbers import number
from fairlane.common.text import listed
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import CPU, METRICS, Words
from fairlane.model.workload import Workload

_NOTICEABLE = math.log(1.02)  # between a ratio and that of the medians; rounding alone gives up to 1%
_GLARING = math.log(1.1)


def paragraph(answer: Answer) -> str:
    return " ".join([f"{sentence(answer)}.", *doubt(answer), *notes(answer)])


def sentence(answer: Answer) -> str:
    """Without its full stop."""
    row = answer.row
    if row.value is None or row.baseline_value is None:
        sides = (
            _joined(side.name, side.where, value is not None and f"({amount(value, row.metric)})")
            for side, value in ((answer.ours, row.value), (answer.theirs, row.baseline_value))
        )
        return (
            f"No verdict on {METRICS[row.metric].words.topic} for {' against '.join(sides)}: {_reason(row)}"
        )
    conditions = f", though {listed(answer.conditions.values())}" if answer.conditions else ""
    cause = f", {follows(answer)}" if answer.session_timeouts else ""
    return f"{_values(answer, row.value, row.baseline_value)}: {_finding(row)}{cause}{conditions}"


def follows(answer: Answer) -> str:
    return "which follows their session timeouts of {:g} s and {:g} s".format(*answer.session_timeouts or ())


def doubt(answer: Answer) -> list[str]:
    """Why a gap is only probable."""
    return [f"That is no verdict: {answer.row.reason}."] if answer.row.is_probable else []


def notes(answer: Answer) -> list[str]:
    """A sentence for each further thing that the two sides did not share."""
    found = {"Guarantees differ": answer.unequal, "Not matched": answer.unmatched}
    return [f"{opening}: {', '.join(items)}." for opening, items in found.items() if items]


def in_its_workload(analysis: Analysis, answer: Answer, text: str = "") -> str:
    """Its sentence, or `text`, for a place that names no scenario."""
    row, text = answer.row, text or sentence(answer)
    has_verb = row.metric == "msgs_per_s" and row.value is not None and row.baseline_value is not None
    opening = workloads_of(analysis).opening(row.scenario, row.baseline_scenario, has_verb=has_verb)
    return after(opening, without_scenario(without_scenario(text, row.scenario), row.baseline_scenario))


def after(opening: str, text: str) -> str:
    """A client's name keeps its case, so only our own openings lose theirs."""
    return f"{opening}, {re.sub(r'^(No|Every) ', lambda word: word[0].lower(), text)}"


def _values(answer: Answer, ours: float, theirs: float) -> str:
    metric, first, second = answer.row.metric, answer.ours, answer.theirs
    rate = first.workload.rate if first.workload.rate == second.workload.rate else None
    opening = _joined(first.name, states(ours, metric, first.workload, rate), first.where)
    other = in_short(theirs, metric, rate)
    # A name that ends in a version, or has a space, would run into the figure.
    if second.where or not re.fullmatch(r"\S*[^\W\d]", second.name):
        return _joined(f"{opening}, against {other}", _whose(second, first), second.where)
    return f"{opening} and {second.name} {other}"


def _whose(side: Side, other: Side) -> str:
    return "" if side.name == other.name else f"for {side.name}"


def states(value: float, metric: str, workload: Workload, rate: float | None) -> str:
    """Follows a client's name, as in "produces 280k msg/s". With a rate, CPU is given in cores."""
    kind = kind_of(workload)
    form = "uses {} of CPU" if metric == CPU and rate else METRICS[metric].words.states
    text = form.format(figure_at(value, metric, rate), verb=kind.verb)
    return text + (" (producer plus consumer)" if kind.sums(metric) else "")


def figure_at(value: float, metric: str, rate: float | None) -> str:
    if metric == CPU and rate:
        return number(value * rate / 1e6, "cores")
    if METRICS[metric].nature == "outage":
        return number(value / 1000, "s")
    return number(value, METRICS[metric].unit)


def in_short(value: float, metric: str, rate: float | None = None) -> str:
    """The second of two figures: "365k" after "280k msg/s"."""
    return figure_at(value, metric, rate).removesuffix(" msg/s").removesuffix(" cores")


def _finding(row: Comparison) -> str:
    words = METRICS[row.metric].words
    if row.has_winner or row.is_probable:
        apart = _medians_apart(row)
        is_contrary = (math.log(row.ratio or 1) - apart) * math.log(row.ratio or 1) <= 0
        return _joined((is_contrary or abs(apart) > _GLARING) and "round by round,", outcome(row))
    if row.verdict == "same":
        return (
            f"level, since {row.reason}" if row.reason else f"level, within {METRICS[row.metric].margin:.0%}"
        )
    if row.low and row.high:
        return f"no clear gap (from {_gap(row.low, words)} to {_gap(row.high, words)})"
    return f"no verdict, since {_reason(row)}"


def _reason(row: Comparison) -> str:
    """Between clients it need not name the scenario, which the heading or the opening has done."""
    reason = row.reason or ""
    return without_scenario(reason, row.scenario) if row.scenario == row.baseline_scenario else reason


def without_scenario(reason: str, scenario_id: str) -> str:
    return re.sub(rf" (?:in|of) {re.escape(scenario_id)}(?![\w/-])", "", reason)


def outcome(row: Comparison, *, interval: bool = True) -> str:
    """Where the figure and both sides are named already: "30% slower (22% to 37%)", or "level"."""
    if not row.has_winner and not row.is_probable:
        return verdict(row)
    ratio, low, high = (each or 1 for each in (row.ratio, row.low, row.high))
    as_factor = _is_factor(ratio)
    digits = 2 if _size(low, as_factor) != _size(high, as_factor) else 3
    near, far = (_size(end, as_factor, digits) for end in ((low, high) if ratio > 1 else (high, low)))
    gap = _gap(ratio, METRICS[row.metric].words, digits)
    return _joined(row.is_probable and "probably", gap, interval and f"({near} to {far})")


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


def change(ratio: float, metric: str, *, noun: bool = True) -> str:
    """Such as "15% slower", or "2.1x more CPU"."""
    return _joined(_gap(ratio, METRICS[metric].words), noun and METRICS[metric].words.noun)


def why_medians_differ(rows: Iterable[Comparison], *, paired: bool = True) -> str:
    """One line, if a ratio is not the one that the medians beside it give."""
    if not any(abs(_medians_apart(row)) > _NOTICEABLE for row in rows):
        return ""
    basis = "averages the ratios of all rounds" if paired else "compares the averages of all rounds"
    return f"Dividing the medians gives another ratio, since the one shown {basis}."


def _medians_apart(row: Comparison) -> float:
    """The log of its ratio over that of its medians."""
    return (
        math.log(row.ratio * row.baseline_value / row.value)
        if row.ratio and row.value and row.baseline_value
        else 0.0
    )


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
