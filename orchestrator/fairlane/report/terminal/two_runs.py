"""What `compare` prints."""

from collections.abc import Iterator
from itertools import groupby

from fairlane.analysis import Comparison
from fairlane.analysis.across_runs.two_runs import RunComparison
from fairlane.analysis.wording import why_medians_differ
from fairlane.report import phrases
from fairlane.report.terminal.plain import columns, flag_legend, prose, write_sections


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
        table.append((row.metric, old, new, phrases.outcome(row)))
    yield from columns(table, right=(1, 2))
    yield from prose(why_medians_differ(rows, paired=False), 1)
    for verdict, reason in dict.fromkeys((row.verdict, row.reason) for row in rows if row.reason):
        yield from prose(f"{phrases.verdict(verdict)}: {reason}", 1)
    yield from prose(f"flags: {', '.join(first.flags)}", 1) if first.flags else ()
