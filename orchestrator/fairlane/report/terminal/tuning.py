"""What `tune` prints."""

from collections.abc import Iterator

from fairlane.common.text import printable
from fairlane.report.findings import Findings
from fairlane.report.terminal.plain import prose, write_sections
from fairlane.report.terminal.summary import mishaps
from fairlane.report.tuning import TunedClient, TuningView
from fairlane.report.validity import Validity
from fairlane.results.reading import StoredRun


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
