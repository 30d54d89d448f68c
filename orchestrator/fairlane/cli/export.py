"""fairlane export"""

from enum import StrEnum
from typing import Annotated

import typer


class Table(StrEnum):
    trials = "trials"
    summary = "summary"
    comparisons = "comparisons"
    threads = "threads"
    claims = "claims"
    steps = "steps"


class Format(StrEnum):
    csv = "csv"
    json = "json"
    markdown = "markdown"


def export(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run folder. Default: the newest under results/.")
    ] = None,
    table: Annotated[Table, typer.Option(help="The table to print.")] = Table.trials,
    output_format: Annotated[
        Format, typer.Option("--format", help="The format to print it in.")
    ] = Format.csv,
) -> None:
    """Print one of a run's tables, unrounded."""
    from fairlane.report.export.tables import FORMATS
    from fairlane.report.terminal.summary import open_analysis

    text = FORMATS[output_format](getattr(open_analysis(run), table))
    # As bytes, so that an export is UTF-8 in any locale.
    typer.echo(text.encode(), nl=False)
