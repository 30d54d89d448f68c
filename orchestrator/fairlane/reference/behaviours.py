"""The table of what each library really does, in Markdown."""

from collections.abc import Iterator, Sequence

from fairlane.clients.behaviours import QUESTIONS, Finding, stored_findings
from fairlane.common.text import printable

_HEAD = """# What each library really does

`make reference` writes this page from the stored output of `fairlane clients table --json`.
Each cell is one short experiment on a real broker. [Its method](../own-library.md#the-table-of-behaviours)
says what each does, and what a `yes` cannot prove.
"""


def behaviours_page() -> str:
    return f"{_HEAD}\n{behaviours_text(stored_findings())}"


def behaviours_text(findings: Sequence[Finding]) -> str:
    questions = [name for name in QUESTIONS if any(each.question == name for each in findings)]
    rows: dict[str, dict[str, str]] = {}
    for each in findings:
        cell = each.answer if each.answer in ("yes", "unsupported") else f"**{each.answer}**"
        rows.setdefault(f"{each.library} {each.version}", {})[each.question] = cell
    lines = [
        _row("Library", *(f"{QUESTIONS[name]} (`{name}`)" for name in questions)),
        "|---" * (1 + len(questions)) + "|",
        *(_row(library, *(cells[name] for name in questions)) for library, cells in rows.items()),
        "",
        "`fairlane clients table LIBRARY@VERSION --only NAME` shows one cell, by the name in its heading.",
        *_details([each for each in findings if each.answer in ("no", "unknown")]),
    ]
    return "\n".join(lines) + "\n"


def _details(findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        yield "\n## Each `no`\n\n| Command | Seen | Why |\n|---|---|---|"
    for each in findings:
        yield _row(f"`{each.command}`", _plain(each.seen), each.cause or "Not traced.")


def _plain(text: str) -> str:
    """It can quote a library's error."""
    return "".join(f"\\{char}" if char in "\\|`*<[" else char for char in " ".join(printable(text).split()))


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
