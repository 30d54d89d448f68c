"""A run's summary, a gate's result and two runs compared, as they appear in a terminal."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from statistics import median

from fairlane.analysis import Analysis, Comparison, headline_metric
from fairlane.analysis.cells import Cell
from fairlane.analysis.claims import PRECEDENCE
from fairlane.analysis.comparisons import CLIENT
from fairlane.analysis.fairness import GUARANTEES_DIFFER
from fairlane.analysis.gate import Check, Gate
from fairlane.analysis.numbers import MISSING, number, ratio_text
from fairlane.analysis.two_runs import RunComparison
from fairlane.analysis.wording import counted
from fairlane.model.errors import Exit
from fairlane.model.flags import FLAGS
from fairlane.model.metrics import METRICS
from fairlane.model.study import Scenario
from fairlane.report.export.tables import printable
from fairlane.report.terminal.plain import columns, prose, write_lines
from fairlane.results.folder import find_run
from fairlane.results.reading import StoredRun, read_run

_RATIO = "ratio (95% interval)"
_MOST_NAMED = 6


def open_analysis(run: str | None) -> Analysis:
    """Reads a run as a command names it, and reports its damaged lines."""
    stored = read_run(find_run(run))
    print_problems(stored)
    return Analysis(stored)


def print_problems(run: StoredRun) -> None:
    write_lines((printable(f"{run.folder.path}: {problem}") for problem in run.problems), sys.stderr)


def print_summary(run: StoredRun) -> None:
    print_problems(run)
    analysis = Analysis(run)
    sections = [_scenario(analysis, scenario) for scenario in analysis.scenarios.values()]
    flags = {flag for cell in analysis.cells.values() for flag in analysis.flags_of_cell(cell)}
    _print_sections([*sections, _legend(flags), _mishaps(run), _claims(analysis), _tally(run)])


def print_gate(gate: Gate) -> None:
    by_metric = groupby(gate.checks, lambda check: check.comparison.metric)
    sections = [_gated_metric(list(checks)) for _, checks in by_metric]
    flags = {flag for check in gate.checks for flag in check.comparison.flags}
    _print_sections([*sections, _legend(flags), _defaults(gate), _conclusion(gate)])


def print_comparison(result: RunComparison) -> None:
    by_cell = groupby(result.comparisons, lambda row: (row.scenario, row.client))
    sections = [_side_by_side(list(rows)) for _, rows in by_cell]
    unmatched = [
        line
        for side, names in (("old", result.only_old), ("new", result.only_new))
        if names
        for line in prose(f"Only in the {side} run: {_some(names, _MOST_NAMED)}.")
    ]
    caution = prose(
        "Each ratio is new over old. Its interval covers the noise within each run, but not a host that "
        "changed between them. To judge an upgrade, put both versions in one run and use `fairlane gate`."
    )
    flags = {flag for row in result.comparisons for flag in row.flags}
    _print_sections([_changes(result), *sections, _legend(flags), unmatched, caution])


def _print_sections(sections: Iterable[Iterable[str]]) -> None:
    filled = [lines for lines in map(list, sections) if lines]
    write_lines([line for lines in filled for line in ("", *lines)][1:])


def _scenario(analysis: Analysis, scenario: Scenario) -> Iterator[str]:
    cells = [analysis.cells[scenario.id, entry.client] for entry in scenario.entries]
    if not any(cell.trials for cell in cells):
        return
    metric = METRICS[headline_metric(scenario.workload)]
    rows = analysis.comparisons_in(scenario.id, metric.name)
    across = {row.client: row for row in rows if row.varies == CLIENT}
    table: list[Sequence[str]] = [
        ("", "median", "min", "max", *((_RATIO, "verdict") if across else ("", "")))
    ]
    for cell in cells:
        judged = _judged(across[cell.client]) if cell.client in across else ("baseline" if across else "", "")
        table.append((cell.client, *_spread(cell, metric.name), *judged))
    yield from prose(f"{scenario.id}: {metric.label}, {metric.unit}")
    yield from columns(table, right=(1, 2, 3))
    yield from _no_verdicts(row for row in rows if row.varies == CLIENT or row.ratio is not None)
    for row in across.values():
        if unmatched := analysis.unmatched(row):
            yield from prose(f"not matched for {row.client}: {', '.join(unmatched)}", 1)
    yield from _flagged((cell.client, analysis.flags_of_cell(cell)) for cell in cells)
    for other, group in groupby(
        (row for row in rows if row.varies != CLIENT), lambda row: row.baseline_scenario
    ):
        swept = [row for row in group if row.ratio is not None]
        if swept:
            yield from prose(f"each against itself in {other}:", 1)
            yield from columns([(f"  {row.client}", *_judged(row), _unequal(row)) for row in swept])


def _spread(cell: Cell, metric: str) -> list[str]:
    values = cell.figures.get(metric)
    if not values:
        return [MISSING, "", ""]
    return [_bare(value, metric) for value in (median(values), min(values), max(values))]


def _bare(value: float | None, metric: str) -> str:
    """For where the heading or the metric's name gives the unit: it leaves room for the interval."""
    unit = METRICS[metric].unit
    return number(value, unit).removesuffix(f" {unit}")


def _judged(row: Comparison) -> tuple[str, str]:
    return ratio_text(row.ratio, row.low, row.high, row.metric), row.verdict


def _unequal(row: Comparison) -> str:
    return GUARANTEES_DIFFER if GUARANTEES_DIFFER in row.flags else ""


def _no_verdicts(rows: Iterable[Comparison]) -> Iterator[str]:
    for verdict, reason in dict.fromkeys((row.verdict, row.reason) for row in rows if row.reason):
        yield from prose(f"{'no verdict' if verdict == 'none' else verdict}: {reason}", 1)


def _flagged(subjects: Iterable[tuple[str, Sequence[str]]]) -> Iterator[str]:
    by_flag: dict[str, list[str]] = {}
    for name, flags in subjects:
        for flag in flags:
            by_flag.setdefault(flag, []).append(name)
    for flag, names in sorted(by_flag.items()):
        yield from prose(f"{flag}: {', '.join(names)}", 1)


def _legend(flags: set[str]) -> Iterator[str]:
    known = [flag for flag in FLAGS if flag in flags]
    if known:
        yield "Flags"
    for flag in known:
        yield from prose(f"{flag}: {FLAGS[flag]}", 1)


def _mishaps(run: StoredRun) -> Iterator[str]:
    rounds: dict[tuple[str, str, str, str | None], list[str]] = {}
    for trial in run.trials:
        if trial.status != "ok":
            rounds.setdefault((trial.status, trial.client, trial.scenario, trial.reason), []).append(
                str(trial.round)
            )
    if rounds:
        yield "Trials without figures"
    for (status, client, scenario, reason), numbers in rounds.items():
        when = f"round {numbers[0]}" if len(numbers) == 1 else f"rounds {_some(numbers, _MOST_NAMED)}"
        yield from prose(f"{status}: {client} in {scenario}, {when}: {reason or 'no reason was stored'}", 1)


def _claims(analysis: Analysis) -> Iterator[str]:
    if not analysis.claim_rows:
        return
    claims = sorted(analysis.claim_rows, key=lambda claim: PRECEDENCE.index(claim.outcome))
    yield from prose(f"Claims: {_counts(claim.outcome for claim in claims)}")
    for claim in claims:
        if claim.outcome != "reproduced":
            yield from prose(f"{claim.id}, {claim.outcome}: {claim.reason}", 1)


def _tally(run: StoredRun) -> list[str]:
    statuses = _counts(sorted((trial.status for trial in run.trials), key=lambda status: status != "ok"))
    planned = counted(run.manifest.planned_trials, "trial")
    done = f"Partial run, {len(run.trials):,} of {planned}" if run.is_partial else planned
    return prose(f"{done}: {statuses}." if statuses else f"{done}.")


def _gated_metric(checks: list[Check]) -> Iterator[str]:
    metric, bound = METRICS[checks[0].comparison.metric], checks[0].bound
    limit = f"{'at least' if metric.good == 'high' else 'at most'} {bound:.12g}x"
    yield from prose(f"{metric.name} must be {limit} the baseline's")
    for check in checks:
        row = check.comparison
        yield from prose(f"{check.outcome}: {row.client} against {row.baseline_client} in {row.scenario}", 1)
        if row.ratio is not None:
            ratio = ratio_text(row.ratio, row.low, row.high, row.metric, edges=[bound])
            values = f"{number(row.value, metric.unit)} against {number(row.baseline_value, metric.unit)}"
            yield from prose(f"{values}, {ratio}", 2)
        yield from prose(check.reason or "", 2)
        yield from _flag_line(row, 2)


def _flag_line(row: Comparison, depth: int) -> list[str]:
    return prose(f"flags: {', '.join(row.flags)}", depth) if row.flags else []


def _defaults(gate: Gate) -> Iterator[str]:
    by_pair = groupby(sorted(gate.changed_defaults), lambda default: (default.baseline, default.client))
    for (baseline, client), defaults in by_pair:
        yield from prose(f"Defaults that changed from {baseline} to {client}")
        for _, _, change, is_certain in defaults:
            doubt = "" if is_certain else " (unless it follows from the settings that only one was given)"
            yield from prose(f"{change.role}r {change.setting}: {_step(change.old, change.new)}{doubt}", 1)


def _conclusion(gate: Gate) -> list[str]:
    openings = {Exit.OK: "Passed", Exit.REGRESSION: "Regression", Exit.UNDECIDED: "Cannot tell"}
    text = f"{openings[gate.exit_code]}: {_counts(check.outcome for check in gate.checks)}."
    if gate.unfinished:
        text += f" The run is partial, with {gate.unfinished}; `fairlane resume` finishes it."
    needed = [check.rounds_needed for check in gate.checks if check.rounds_needed]
    if needed and gate.exit_code == Exit.UNDECIDED:
        text += f" If ratios and noise stay as they are, a new run needs about --rounds {max(needed)}."
    return prose(text)


def _changes(result: RunComparison) -> Iterator[str]:
    if not result.changes:
        yield from prose("The runs agree in host, CPU sets, versions, workloads and settings.")
    everywhere = {row.scenario for row in result.comparisons}
    for topic in dict.fromkeys(change.topic for change in result.changes):
        yield f"Differences in {topic}"
        for change, places in result.changes.items():
            if change.topic == topic:
                where = f" (in {_some(places, _MOST_NAMED)})" if 0 < len(places) < len(everywhere) else ""
                yield from prose(f"{change.what}: {_step(change.old, change.new)}{where}", 1)


def _side_by_side(rows: list[Comparison]) -> Iterator[str]:
    first = rows[0]
    renamed = "" if first.client == first.baseline_client else f" against {first.baseline_client}"
    yield from prose(f"{first.scenario}: {first.client}{renamed}")
    table = [("", "old", "new", _RATIO, "verdict")]
    for row in rows:
        table.append(
            (row.metric, _bare(row.baseline_value, row.metric), _bare(row.value, row.metric), *_judged(row))
        )
    yield from columns(table, right=(1, 2))
    yield from _no_verdicts(rows)
    yield from _flag_line(first, 1)


def _step(old: str, new: str) -> str:
    return f"from {old or '(empty)'} to {new or '(empty)'}"


def _counts(words: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in Counter(words).items())


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
