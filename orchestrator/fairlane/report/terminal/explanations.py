"""What `explain` prints."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fairlane.analysis import Analysis
from fairlane.analysis.explain import Explanation
from fairlane.analysis.verdicts.statistics import LEAST_ROUNDS
from fairlane.common.text import printable
from fairlane.model.explanation import Finding
from fairlane.report.causes import Why, causes_in
from fairlane.report.terminal.plain import prose, write_sections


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
    if any(finding.against and finding.topic != "broker" for finding in findings):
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
    alone = [each for each in findings if each.against is None or each.topic == "broker"]
    for each in alone:
        yield from prose(each.text, 1) if each.topic != "limit" else ()
    yield from prose("Evidence", 1)
    for each in (each for why in gaps for each in why.evidence):
        yield from prose(
            each.text if each.status == "observed" else f"{each.status.capitalize()}: {each.text}", 2
        )
    for each in alone:
        yield from prose(f"What limited {each.client}: {each.text}", 2) if each.topic == "limit" else ()
