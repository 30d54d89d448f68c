"""What `gate`, `trend`, `compare` and `explain` print."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby

from fairlane.analysis import Analysis, Comparison
from fairlane.analysis.across_runs.trend import TrendSeries
from fairlane.analysis.across_runs.two_runs import RunComparison
from fairlane.analysis.answers.wording import outcome, verdict, why_medians_differ
from fairlane.analysis.explain import Explanation
from fairlane.analysis.verdicts.gate import Gate
from fairlane.common.text import printable
from fairlane.model.explanation import Finding
from fairlane.model.study import LEAST_ROUNDS
from fairlane.report import gates, phrases, trends
from fairlane.report.causes import Why, causes_in
from fairlane.report.terminal.plain import columns, flag_legend, prose, write_lines, write_sections
from fairlane.report.trends import Move, TrendView
from fairlane.results.history import DatedRun, History


def print_gate(gate: Gate) -> None:
    flags = {flag for check in gate.checks for flag in check.flags}
    write_sections(
        [
            prose(f"{gates.outcome(gate)}. {gates.advice(gate)}"),
            _checks(gate),
            flag_legend(flags),
            _defaults(gate),
        ]
    )


def _checks(gate: Gate) -> Iterator[str]:
    for check in gates.worst_first(gate):
        flagged = f" Flagged {', '.join(check.flags)}." if check.flags else ""
        yield from prose(f"{gates.word(check)}: {gates.line(check)}{flagged}", 1)


def _defaults(gate: Gate) -> Iterator[str]:
    by_pair = groupby(sorted(gate.changed_defaults), lambda default: (default.baseline, default.client))
    for (baseline, client), defaults in by_pair:
        yield from prose(f"Defaults that changed from {baseline} to {client}")
        for default in defaults:
            yield from prose(gates.changed_default(default), 1)


def print_skipped(history: History) -> None:
    write_lines(
        (printable(f"Skipped {name}: {reason}") for name, reason in history.skipped.items()), sys.stderr
    )


def print_trend(view: TrendView) -> None:
    table = [("figure", "runs", "first", "latest", "")]
    for series in view.series:
        if series.is_asked or series.steps:
            first, latest = (trends.level(series, series.points[end].estimate.value) for end in (0, -1))
            table.append((trends.title(series), str(len(series.points)), first, latest, _remarks(series)))
    nights = [_night(night, moves) for night, moves in view.by_night().items()]
    opening = [*view.not_working(), " ".join([view.conclusion(), *view.working_again()])]
    write_sections([*map(prose, opening), *nights, columns(table, right=(1, 2, 3)) if table[1:] else []])


def _remarks(series: TrendSeries) -> str:
    """With the latest run's flags."""
    return ", ".join((["moved"] if series.steps else []) + series.points[-1].flags)


def _night(night: DatedRun, moves: list[Move]) -> Iterator[str]:
    yield from prose(f"{trends.date(night)}, {night.name}")
    for text in (*(move.text for move in moves), *trends.what_changed(moves)):
        yield from prose(text, 1)


def print_comparison(result: RunComparison) -> None:
    by_cell = groupby(result.comparisons, lambda row: (row.scenario, row.client))
    sections = [_side_by_side(list(rows)) for _, rows in by_cell]
    unmatched = [
        line
        for side, names in (("old", result.only_old), ("new", result.only_new))
        if names
        for line in prose(f"Only in the {side} run: {phrases.some(names)}.")
    ]
    caution = prose(
        "Brackets hold 95% intervals. They cover the noise within each run, but not a host that changed "
        "between them. To judge an upgrade, put both versions in one run and use `fairlane gate`."
    )
    flags = {flag for row in result.comparisons for flag in row.flags}
    write_sections([_changes(result), *sections, flag_legend(flags), unmatched, caution])


def _changes(result: RunComparison) -> Iterator[str]:
    if not result.changes:
        yield from prose("The runs agree in host, CPU sets, versions, workloads and settings.")
    everywhere = {row.scenario for row in result.comparisons}
    for topic in dict.fromkeys(change.topic for change in result.changes):
        yield f"Differences in {topic}"
        for change, places in result.changes.items():
            if change.topic == topic:
                where = f" (in {phrases.some(places)})" if 0 < len(places) < len(everywhere) else ""
                yield from prose(f"{change.what}: {phrases.step(change.old, change.new)}{where}", 1)


def _side_by_side(rows: list[Comparison]) -> Iterator[str]:
    first = rows[0]
    renamed = "" if first.client == first.baseline_client else f" against {first.baseline_client}"
    yield from prose(f"{first.scenario}: {first.client}{renamed}")
    table = [("medians", "old", "new", "new against old")]
    for row in rows:
        old, new = (
            phrases.figure(value, row.metric, unit=False) for value in (row.baseline_value, row.value)
        )
        table.append((row.metric, old, new, outcome(row)))
    yield from columns(table, right=(1, 2))
    yield from prose(why_medians_differ(rows, paired=False), 1)
    for remark in dict.fromkeys(f"{verdict(row)}: {row.reason}" for row in rows if row.reason):
        yield from prose(remark, 1)
    yield from prose(f"flags: {', '.join(first.flags)}", 1) if first.flags else ()


def print_findings(analysis: Analysis, explanation: Explanation, findings: Sequence[Finding]) -> None:
    sections = [
        _scenario(scenario, causes_in(analysis, explanation, analysis.scenarios[scenario]), list(group))
        for scenario, group in groupby(findings, lambda finding: finding.scenario)
    ]
    is_tested = any(finding.status in ("confirmed", "refuted") for finding in findings)
    advice = (
        ""
        if is_tested
        else "No cause is proven yet. `fairlane explain --verify` looks for one by experiment."
    )
    write_sections([*sections, prose(no_gap_note(analysis, findings) or advice)])


def no_gap_note(analysis: Analysis, findings: Sequence[Finding]) -> str:
    if any((each.against and each.topic != "broker") or each.limit == "out-of-memory" for each in findings):
        return ""
    if any(finding.topic == "broker" for finding in findings):
        return "No gap in the clients' own figures has a verdict."
    if any(finding.topic == "gap" for finding in findings):
        return "No gap between clients has a verdict, so there is nothing to explain."
    has_too_few = max((trial.round for trial in analysis.run.trials), default=0) < LEAST_ROUNDS
    reason = f" A verdict takes {LEAST_ROUNDS} rounds." if has_too_few else ""
    return f"There is no clear gap between clients, so there is nothing to explain.{reason}"


def _scenario(name: str, gaps: list[Why], findings: list[Finding]) -> Iterator[str]:
    yield from prose(name)
    for why in gaps:
        yield from prose(why.headline, 1)
        for cause in why.causes:
            yield from prose(f"{cause.label}: {cause.text}", 2)
            if cause.paste:
                yield from prose(f"{cause.paste_label}:", 2)
                yield from (f"      {printable(line)}" for line in cause.paste)
    alone = [
        each
        for each in findings
        if (each.against is None and each.topic != "memory") or each.topic == "broker"
    ]
    for each in alone:
        yield from prose(each.text, 1) if each.topic != "limit" else ()
    yield from prose("Evidence", 1)
    for each in (each for why in gaps for each in why.evidence):
        yield from prose(
            each.text if each.status == "observed" else f"{each.status.capitalize()}: {each.text}", 2
        )
    for each in alone:
        yield from prose(f"What limited {each.client}: {each.text}", 2) if each.topic == "limit" else ()
