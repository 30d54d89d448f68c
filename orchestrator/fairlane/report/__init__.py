"""What people read of a run: the HTML report, its Markdown summary, exports and terminal tables."""

from pathlib import Path

from fairlane.model.errors import InputError
from fairlane.report.files import write_atomically
from fairlane.results.folder import RunFolder
from fairlane.results.reading import StoredRun

REPORTS_DIR = Path("reports")
_SUFFIXES = (".html", ".htm", ".md")


def default_path(folder: RunFolder) -> Path:
    return REPORTS_DIR / f"{folder.path.resolve().name}.html"


def write_report(run: StoredRun, out: Path) -> None:
    """Writes the HTML report, or the summary when `out` ends in .md."""
    # Imported here, so that exports and terminal tables do not pay for templates and charts.
    from fairlane.report.html.rendering import html_report, markdown_summary

    try:
        _check_destination(out)
        write_atomically(out, markdown_summary(run) if out.suffix.lower() == ".md" else html_report(run))
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a part of its path is a file, not a folder" if in_the_way else error.strerror
        raise InputError(f"Cannot write the report to {out}: {cause}. Choose another --out.") from error


def _check_destination(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file, such as {out / 'report.html'}.")
    # No data file of a run ends so, and a link is replaced, not followed: a slip cannot cost results.
    if out.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"--out {out} must end in .html, or in .md for a short summary. "
            "For CSV or JSON, use `fairlane export`."
        )
