"""What `explain` prints."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from fairlane.analysis import Analysis
from fairlane.analysis.statistics import LEAST_ROUNDS
from fairlane.model.explanation import Finding
from fairlane.report.export.tables import printable
from fairlane.report.terminal.plain import prose, write_lines

_WIDTH = 100
_MARGIN = " " * len("  confirmed  ")


def print_findings(analysis: Analysis, findings: Sequence[Finding]) -> None:
    lines: list[str] = []
    for scenario, group in groupby(findings, lambda finding: finding.scenario):
        lines += [printable(scenario), *(line for finding in group for line in _lines(finding)), ""]
    if note := no_gap_note(analysis, findings):
        lines += prose(note)
    elif not any(finding.status in ("confirmed", "refuted") for finding in findings):
        lines += prose("No cause has been proven. `fairlane explain --verify` tests them by experiment.")
    write_lines(lines if lines[-1] else lines[:-1])


def no_gap_note(analysis: Analysis, findings: Sequence[Finding]) -> str:
    if any(finding.against for finding in findings):
        return ""
    if any(finding.topic == "gap" for finding in findings):
        return "No gap between clients has a verdict, so there is nothing to explain."
    has_too_few = max((trial.round for trial in analysis.run.trials), default=0) < LEAST_ROUNDS
    reason = f" A verdict takes {LEAST_ROUNDS} rounds." if has_too_few else ""
    return f"There is no clear gap between clients, so there is nothing to explain.{reason}"


def _lines(finding: Finding) -> Iterator[str]:
    text = f"{finding.client}: {finding.text}" if finding.topic == "limit" else finding.text
    yield from textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=f"  {finding.status}".ljust(len(_MARGIN)),
        subsequent_indent=_MARGIN,
        break_long_words=False,
        break_on_hyphens=False,
    )
    yield from (f"{_MARGIN}  {printable(line)}" for line in finding.paste)
