"""A run's summary and a study's trend as Markdown, for a pull request or a CI job's page."""

from collections.abc import Iterable, Iterator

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
    yield f"To run it again:\n\n{_block([rerun_command(run.manifest)])}\n"


def markdown_trend(view: TrendView) -> Iterator[str]:
    return _template("trend.md").generate(view=view)


class _Code(str):
    """Markdown already, so it is not escaped."""


def _block(lines: Iterable[str], depth: int = 0) -> _Code:
    """Indented, not fenced: no character of a line can end such a block. `depth` is its list item's."""
    return _Code("\n".join(" " * (depth + 4) + printable(line) for line in lines))


def _template(name: str) -> Template:
    """Every other value is escaped as Markdown text on its way out."""
    escaping = templating.environment(
        __package__, finalize=lambda value: value if isinstance(value, _Code) else markdown_text(str(value))
    )
    escaping.filters["block"] = _block
    return escaping.get_template(name)
