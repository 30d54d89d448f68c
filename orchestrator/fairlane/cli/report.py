"""fairlane report"""

from pathlib import Path
from typing import Annotated

import typer

from fairlane.cli.shared import collector_paused, pods_of, say
from fairlane.model.errors import HostError


def report(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run folder. Default: the newest under results/.")
    ] = None,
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
