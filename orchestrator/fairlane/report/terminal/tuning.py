"""What `tune` prints."""

from collections.abc import Iterator

from fairlane.report.export.tables import printable
from fairlane.report.findings import Findings
from fairlane.report.summary import Summary
from fairlane.report.terminal.plain import prose, write_sections
from fairlane.report.terminal.summary import mishaps
from fairlane.report.tuning import TunedClient, TuningView
from fairlane.results.reading import StoredRun


def print_tuning(run: StoredRun) -> None:
    findings = Findings(run)
    view, summary = TuningView(findings.analysis), Summary(findings)
    write_sections(
        [
            prose(view.conclusion()),
            *map(_client, view.clients),
            prose(f"Across clients: {summary.conclusion()}") if view.compares_clients else [],
            mishaps(summary.validity),
            prose(view.method()),
            [printable(f"The clients at their best, as a study: {run.folder.tuned_study}")],
        ]
    )


def _client(tuned: TunedClient) -> Iterator[str]:
    change = ": {} as it was, {} tuned".format(*tuned.figures) if tuned.proof.row else ""
    yield from prose(f"{tuned.scenario}, {tuned.client}{change}")
    yield from prose(tuned.text, 1)
    yield from (f"    {printable(line)}" for line in tuned.paste)
