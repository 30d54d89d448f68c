"""Comparisons as sentences."""

from collections.abc import Mapping
from typing import Any

from fairlane.analysis import Analysis
from fairlane.analysis.comparisons import CASE, CLIENT, Comparison
from fairlane.analysis.fairness import GUARANTEES_DIFFER, unequal_guarantees
from fairlane.analysis.numbers import number, ratio_text
from fairlane.model.metrics import METRICS
from fairlane.model.study import Scenario

__all__ = ["answer", "conditions", "number", "ratio_text"]

_VERDICTS = {
    "better": "better",
    "worse": "worse",
    "same": "the same",
    "inconclusive": "these rounds cannot tell",
}


def answer(analysis: Analysis, comparison_row: Any) -> str:
    """Both values, the ratio, its interval and the conditions. The row is a tuple, Series or mapping."""
    row = _stored(analysis, comparison_row)
    metric, scenario = METRICS[row.metric], analysis.scenarios[row.scenario]
    value, baseline_value = number(row.value, metric.unit), number(row.baseline_value, metric.unit)
    if row.varies == CLIENT:
        sides = f"{value} for {row.client} against {baseline_value} for {row.baseline_client}"
    else:
        ours, theirs = (
            _choice(side, row.varies) for side in (scenario, analysis.scenarios[row.baseline_scenario])
        )
        sides = f"{value} for {row.client} with {ours} against {baseline_value} with {theirs}"
    opening = f"In {row.scenario} ({conditions(scenario, _is_unequal(analysis, row))}), {metric.label}"
    if row.value is None or row.baseline_value is None:
        return f"{opening} has no verdict for {row.client}: {row.reason}."
    ratio = ratio_text(row.ratio, row.low, row.high, row.metric)
    if row.verdict == "none":
        finding = f"{'' if row.ratio is None else f', {ratio}'}. No verdict: {row.reason}."
    else:
        verdict = _VERDICTS[row.verdict]
        if row.verdict == "same" and not row.reason:
            verdict += f", within {metric.margin:.0%}"
        finding = f", {ratio} over {row.n} rounds: {verdict}{f', since {row.reason}' if row.reason else ''}."
    return f"{opening} was {sides}{finding}{_caveats(analysis, row)}"


def conditions(scenario: Scenario, unequal: bool = False) -> str:
    """`unequal` is for an answer whose two sides differ in something that `match` is about."""
    workload, payload = scenario.workload, scenario.workload.payload
    values = (
        "values from a file" if payload.source == "file" else f"{payload.size:,} B {payload.source} values"
    )
    parts = [workload.kind, values, counted(workload.topics * workload.partitions, "partition")]
    if workload.instances > 1:
        parts.append(counted(workload.instances, "instance"))
    if workload.rate:
        parts.append(f"at {number(workload.rate, 'msg/s')}")
    if workload.groups:
        parts.append(f"{counted(workload.groups, 'group')} of {workload.consumers}")
    if workload.messages:
        parts.append(counted(workload.messages, "message"))
    parts += [f"{METRICS[name].label} within {bound:g} ms" for name, bound in workload.limit.items()]
    if workload.match:
        parts.append("partly matched settings" if unequal else "matched settings")
    elif workload.match_guarantees and not unequal:
        parts.append("equal guarantees and codec")
    return ", ".join(parts)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _stored(analysis: Analysis, row: Any) -> Comparison:
    """A frame's row has NaN for null and loses its types, so the comparison behind it is looked up."""
    key = tuple(
        row[name] if isinstance(row, Mapping) else getattr(row, name) for name in Comparison._fields[:5]
    )
    return next(stored for stored in analysis.comparisons_in(key[0], key[4]) if stored[:5] == key)


def _choice(scenario: Scenario, axis: str) -> str:
    return f"case {scenario.case}" if axis == CASE else f"{axis} {scenario.swept[axis]}"


def _unequal(analysis: Analysis, row: Comparison) -> list[str]:
    cell = analysis.cells[row.scenario, row.client]
    return unequal_guarantees(cell, analysis.cells[row.baseline_scenario, row.baseline_client])


def _is_unequal(analysis: Analysis, row: Comparison) -> bool:
    return bool(_unequal(analysis, row) or analysis.unmatched(row))


def _caveats(analysis: Analysis, row: Comparison) -> str:
    unequal = _unequal(analysis, row)
    caveats = {
        "Guarantees differ:": unequal,
        "Not matched:": [each for each in analysis.unmatched(row) if each not in unequal],
        "Flagged": [flag for flag in row.flags if flag != GUARANTEES_DIFFER],
    }
    return "".join(f" {opening} {', '.join(items)}." for opening, items in caveats.items() if items)
