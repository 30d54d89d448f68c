"""A run's summary, as it appears in a terminal."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairlane.analysis import Analysis, headline_metric
from fairlane.analysis.answers import answer_of, wording
from fairlane.analysis.answers.workloads import workloads_of
from fairlane.common.text import printable
from fairlane.report import gates, phrases
from fairlane.report.answers import ScenarioAnswer, in_use
from fairlane.report.audits import audit_text, audits_of
from fairlane.report.bisection import BisectionView
from fairlane.report.conclusion import Statement
from fairlane.report.export.tables import json_text
from fairlane.report.files import make_stdout_private
from fairlane.report.findings import ClientFigures, Findings, Section
from fairlane.report.summary import Summary
from fairlane.report.terminal.plain import (
    columns,
    flag_legend,
    prose,
    write_lines,
    write_sections,
    write_text,
)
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
    scenarios = [_scenario(findings.analysis, answers, summary.statements) for answers in summary.answered]
    rows = [row for section in findings.sections.values() for row in section.headline_rows]
    notes = prose(f"Brackets hold 95% intervals. {wording.why_medians_differ(rows)}") if rows else []
    validity = summary.validity
    closing = [f"{banner.title} {banner.text}" for banner in validity.banners()] + [
        summary.settings.matching(),
        validity.line(),
    ]
    write_sections(
        [
            [line for each in summary.statements for line in prose(f"{each.text}.")],
            _gate(summary),
            *scenarios,
            notes,
            flag_legend(validity.flags()),
            mishaps(validity),
            _claims(summary),
            [line for text in closing for line in prose(text)],
        ]
    )


def print_race(run: StoredRun) -> None:
    """Its tables, and last the answer."""
    findings = Findings(run)
    summary = Summary(findings)
    scenarios = [_scenario(findings.analysis, answers, summary.statements) for answers in summary.answered]
    closing = [*(f"{each.text}." for each in summary.statements), summary.settings.matching()]
    write_sections(
        [*scenarios, mishaps(summary.validity), [line for text in closing for line in prose(text)]]
    )


def print_comparisons_as_json(run: StoredRun) -> None:
    """Rows of the `comparisons` table, each with its sentence, the headline figures first."""
    analysis = Analysis(run)
    rows = sorted(
        analysis.comparison_rows,
        key=lambda row: row.metric != headline_metric(analysis.scenarios[row.scenario].workload),
    )
    write_text(
        json_text([row._asdict() | {"text": wording.paragraph(answer_of(analysis, row))} for row in rows])
    )


def _print_problems(run: StoredRun) -> None:
    write_lines((printable(f"{run.folder.path}: {problem}") for problem in run.problems), sys.stderr)


def _gate(summary: Summary) -> Iterator[str]:
    """The conclusion has its outcome, and the worst check."""
    if summary.gate:
        yield from prose(gates.advice(summary.gate))
        for place, check in enumerate(gates.worst_first(summary.gate)):
            if check.outcome != "pass" and (place or check.reason):
                yield from prose(f"{gates.word(check)}: {gates.line(check)}", 1)


def _scenario(analysis: Analysis, answers: list[ScenarioAnswer], said: list[Statement]) -> Iterator[str]:
    """Without the sentences that the conclusion has `said`."""
    section, scenario = answers[0].section, answers[0].section.scenario
    title = workloads_of(analysis).title(scenario.id)
    yield from prose(f"{scenario.id}: {title}; {phrases.metric_title(section.headline)}")
    if audited := audits_of(analysis.cells_in(scenario)):
        yield from prose(audit_text(audited), 1)
    quoted = [each.row for each in said]
    for answer in answers:
        if not any(each.answer is answer for each in said) and not (
            answer.quoted and answer.quoted.row in quoted
        ):
            yield from prose(" ".join([f"{answer.sentence}.", *answer.doubt]), 1)
    quoted += [answer.quoted.row for answer in answers if answer.quoted]
    for text in section.broker_costs:
        yield from prose(text, 1)
    header = ("", "median", "min", "max", "")
    yield from columns([header, *(_row(section, cell) for cell in section.cells)], right=(1, 2, 3))
    for client, standing in section.standings.items():
        figure = in_use(analysis.cells[section.scenario.id, client], section.headline)
        yield from prose(f"{client} {figure}; {standing.text}.", 1)
    for row in (*section.headline_rows, *section.between_settings()):
        other = answer_of(analysis, row)
        if row not in quoted and (row.reason or other.conditions or other.ours.where):
            yield from prose(" ".join([f"{wording.sentence(other)}.", *wording.doubt(other)]), 1)
    if section.unequal:
        yield from prose(f"Guarantees differ: {', '.join(section.unequal)}.", 1)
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
        wording.outcome(row) if row else "baseline" if len(section.cells) > 1 else "",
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
    if open_claims := [each.row for each in summary.claims if each.row.outcome != "reproduced"]:
        yield "Claims that are not reproduced, or not decided"
    for claim in open_claims:
        yield from prose(f"{claim.id}, {claim.outcome.replace('-', ' ')}: {claim.reason}", 1)


def print_bisection(run: StoredRun, *, as_json: bool) -> None:
    assert run.manifest.bisection
    view = BisectionView(Analysis(run), run.manifest.bisection)
    if as_json:
        write_text(json_text(view.as_json()))
        return
    rows = [
        [each.name, f"{ratio:.3f}x", f"({low:.3f} to {high:.3f})" if low < high else "", each.subject[:40]]
        for each, ratio, low, high in view.measured()
    ]
    notes = [line for note in view.notes() for line in prose(note)]
    write_sections([[*prose(view.method()), *columns(rows, [1])], notes, prose(view.conclusion())])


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
