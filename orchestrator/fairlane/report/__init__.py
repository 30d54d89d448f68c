"""What people read of a run: the HTML report, its Markdown summary, exports and terminal text."""

from pathlib import Path
from typing import TYPE_CHECKING

from fairlane.report.files import check_destination, write_output
from fairlane.results.folder import RunFolder
from fairlane.results.reading import is_private

if TYPE_CHECKING:
    from fairlane.report.trends import TrendView
    from fairlane.results.reading import StoredRun

REPORTS_DIR = Path("reports")


def default_path(folder: RunFolder) -> Path:
    return REPORTS_DIR / f"{folder.path.resolve().name}.html"


def write_report(run: "StoredRun", out: Path) -> None:
    """Writes the HTML report, or the summary when `out` ends in .md."""
    private = is_private(run.folder)
    advice = "must end in .html, or in .md for a short summary. For CSV or JSON, use `fairlane export`"
    if check_destination("--out", out, (".html", ".htm", ".md"), advice) == ".md":
        from fairlane.report.export.markdown import markdown_summary

        write_output(out, markdown_summary(run), private=private)
        return
    from fairlane.report.html.vega import chart_kit

    # A host's first report bundles the chart scripts meanwhile, so that starts before the slow imports.
    with chart_kit() as wait_for_kit:
        from fairlane.report.html.rendering import html_report

        write_output(out, html_report(run, wait_for_kit), private=private)


def write_trend(view: "TrendView", out: Path) -> None:
    private = any(is_private(night.folder) for night in view.history.nights)
    suffix = check_destination(
        "--out", out, (".html", ".htm", ".md", ".json"), "must end in .html, .md or .json"
    )
    if suffix == ".json":
        from fairlane.report.export.tables import json_text

        write_output(out, [json_text(view.as_json())], private=private)
    elif suffix == ".md":
        from fairlane.report.export.markdown import markdown_trend

        write_output(out, markdown_trend(view), private=private)
    else:
        from fairlane.report.html.rendering import html_trend

        write_output(out, html_trend(view), private=private)
