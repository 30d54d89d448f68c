"""A run's summary and a study's trend as Markdown, for a pull request or a CI job's page."""

from collections.abc import Iterator

from jinja2 import Template

from fairlane.common.text import printable
from fairlane.report import templating
from fairlane.report.export.tables import markdown_text
from fairlane.report.phrases import rerun_command
from fairlane.report.trends import TrendView
from fairlane.results.reading import StoredRun

# A pull request's comment holds 65,536 characters.
_LIMITS = {"most_answers": 80, "most_rows": 200, "most_items": 10}


def markdown_summary(run: StoredRun) -> Iterator[str]:
    yield from _template("summary.md").generate(templating.names_of(run) | _LIMITS)
    # Indented, not fenced: no character of a command can end such a block.
    yield f"To run it again:\n\n    {printable(rerun_command(run.manifest))}\n"


def markdown_trend(view: TrendView) -> Iterator[str]:
    return _template("trend.md").generate(view=view)


def _template(name: str) -> Template:
    """Every value is escaped as Markdown text on its way out."""
    escaping = templating.environment(__package__, finalize=lambda value: markdown_text(str(value)))
    return escaping.get_template(name)
