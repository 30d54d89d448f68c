"""The commands that make files from runs: report, export, pack and merge."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fairlane.cli.shared import RunArgument, collector_paused, pods_of, say
from fairlane.common.errors import HostError


def report(
    run: RunArgument = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .html file, or a .md file for a short summary. Default: reports/<the run's name>.html.",
        ),
    ] = None,
) -> None:
    """Write a run's report as one HTML file, and print its path."""
    from fairlane.report import default_path, write_report
    from fairlane.results.folder import find_run
    from fairlane.results.reading import read_run

    folder = find_run(run)
    try:
        if pods := pods_of(folder):
            pods.refresh()
    except HostError as error:
        say(f"{error}\nThe report holds what was fetched before.")
    with collector_paused():
        stored = read_run(folder)
        for problem in stored.problems:
            typer.echo(problem, err=True)
        path = out or default_path(stored.folder)
        write_report(stored, path)
    typer.echo(path)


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
    run: RunArgument = None,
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


def pack(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the copy.", show_default=False)],
    run: RunArgument = None,
) -> None:
    """Copy a run without its logs and idle broker threads, small enough to commit."""
    from fairlane.results import packing
    from fairlane.results.folder import find_run

    packing.pack(find_run(run), out)
    print(out)


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The shards' folders.")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder for the run.", show_default=False)],
    partial: Annotated[
        bool, typer.Option("--partial", help="Even if a shard is missing or unfinished.")
    ] = False,
) -> None:
    """Join the shards of a study into one run."""
    from fairlane.results import merging
    from fairlane.results.folder import find_run
    from fairlane.results.reading import read_run

    merging.merge([read_run(find_run(folder)) for folder in folders], out, say, partial=partial)
    print(out)
