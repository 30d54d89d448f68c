"""A run's summary, as it appears in a terminal."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairlane.analysis import Analysis, wording
from fairlane.common.text import printable
from fairlane.report import gates, phrases
from fairlane.report.answers import Answer, in_use
from fairlane.report.files import make_stdout_private
from fairlane.report.findings import ClientFigures, Findings, Section
from fairlane.report.summary import Summary
from fairlane.report.terminal.plain import columns, flag_legend, prose, write_lines, write_sections
from fairlane.report.tuning import TunedClient, TuningView
from fairlane.report.validity import Validity
from fairlane.results.folder import find_run
from fairlane.results.reading import StoredRun, is_private, read_run


def open_analysis(run: str | Path | None) -> Analysis:
    """Reads a run as a command names it, and reports its damaged lines."""
    stored = read_run(find_run(run))
    if is_private(stored.folder):
        make_stdout_private()
    _print_problems(stored)
    return Analysis(stored)


def print_summary(run: StoredRun) -> None:
    _print_problems(run)
    findings = Findings(run)
    summary = Summary(findings)
    scenarios = [_scenario(findings.analysis, answers) for answers in summary.answered]
    rows = [row for section in findings.sections.values() for row in section.headline_rows]
    notes = prose(f"Brackets hold 95% intervals. {wording.why_medians_differ(rows)}") if rows else []
    validity = summary.validity
    closing = [f"{banner.title} {banner.text}" for banner in validity.banners()] + [validity.line()]
    write_sections(
        [
            _gate(summary),
            prose(summary.conclusion()),
            *scenarios,
            notes,
            flag_legend(validity.flags()),
            mishaps(validity),
            _claims(summary),
            [line for text in closing for line in prose(text)],
        ]
    )


def _print_problems(run: StoredRun) -> None:
    write_lines((printable(f"{run.folder.path}: {problem}") for problem in run.problems), sys.stderr)


def _gate(summary: Summary) -> Iterator[str]:
    if summary.gate:
        yield from prose(f"{gates.title(summary.gate)} {gates.tally(summary.gate)}")
        for check in gates.worst_first(summary.gate):
            yield from prose(gates.line(check), 1) if check.outcome != "pass" else ()


def _scenario(analysis: Analysis, answers: list[Answer]) -> Iterator[str]:
    section = answers[0].section
    yield from prose(f"{section.scenario.id}: {phrases.metric_title(section.headline)}")
    for answer in answers:
        yield from prose(answer.text, 1)
    for text in section.broker_costs:
        yield from prose(text, 1)
    header = ("", "median", "min", "max", "")
    yield from columns([header, *(_row(section, cell) for cell in section.cells)], right=(1, 2, 3))
    for client, standing in section.standings.items():
        figure = in_use(analysis.cells[section.scenario.id, client], section.headline)
        yield from prose(f"{client}, with {figure}: {standing.text}.", 1)
    quoted = [answer.quoted for answer in answers]
    for row in section.headline_rows:
        if row not in quoted and (row.reason or wording.caveats(analysis, row)):
            yield from prose(wording.answer(analysis, row), 1)
    for row in section.between_settings():
        yield from prose(wording.answer(analysis, row), 1) if row not in quoted else ()
    flagged = defaultdict(list)
    for cell in section.cells:
        for flag in cell.flags:
            flagged[flag].append(cell.client)
    for flag, names in sorted(flagged.items()):
        yield from prose(f"{flag}: {', '.join(names)}", 1)


def _row(section: Section, cell: ClientFigures) -> Sequence[str]:
    metric = section.headline
    if not (spread := cell.spreads.get(metric)):
        return cell.client, cell.absence, "", "", ""
    row = section.against_baseline(cell.client, metric)
    return (
        cell.client,
        *(phrases.figure(value, metric, unit=False) for value in (spread.median, spread.min, spread.max)),
        phrases.outcome(row) if row else "baseline" if len(section.cells) > 1 else "",
    )


def mishaps(validity: Validity) -> Iterator[str]:
    groups, reruns = validity.without_figures(), validity.reruns()
    if groups or reruns:
        yield "What went wrong"
    for trials in groups:
        first, rounds = trials[0], phrases.some([str(trial.round) for trial in trials])
        where = f"{first.client} in {first.scenario}, round{'s' if len(trials) > 1 else ''} {rounds}"
        yield from prose(f"{first.status}: {where}: {first.reason or 'no reason was stored'}", 1)
    for rerun in reruns:
        yield from prose(rerun, 1)


def _claims(summary: Summary) -> Iterator[str]:
    if summary.claims:
        yield from prose(summary.claim_tally())
    for claim in summary.claims:
        if claim.outcome != "reproduced":
            yield from prose(f"{claim.id}, {claim.outcome.replace('-', ' ')}: {claim.reason}", 1)


def print_tuning(run: StoredRun) -> None:
    findings = Findings(run)
    view = TuningView(findings.analysis)
    across = [line for text in view.across_clients() for line in prose(text, 1)]
    write_sections(
        [
            prose(view.conclusion()),
            *map(_client, view.clients),
            ["Each at its best", *across] if across else [],
            mishaps(Validity(findings)),
            prose(view.method()),
            [printable(f"The clients at their best, as a study: {run.folder.tuned_study}")],
        ]
    )


def _client(tuned: TunedClient) -> Iterator[str]:
    change = ": {} as it was, {} tuned".format(*tuned.figures) if tuned.proof.row else ""
    yield from prose(f"{tuned.scenario}, {tuned.client}{change}")
    yield from prose(tuned.text, 1)
    yield from (f"    {printable(line)}" for line in tuned.paste)
