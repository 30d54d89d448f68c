"""What `gate` prints."""

from collections.abc import Iterator
from itertools import groupby

from fairlane.analysis.verdicts.gate import Gate
from fairlane.report import gates
from fairlane.report.terminal.plain import flag_legend, prose, write_sections


def print_gate(gate: Gate) -> None:
    flags = {flag for check in gate.checks for flag in check.flags}
    write_sections(
        [
            prose(f"{gates.title(gate)} {gates.tally(gate)}"),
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
