"""fairlane trend"""

from pathlib import Path
from typing import Annotated

import typer

from fairlane.cli.shared import say


def trend(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds the runs.")] = Path(
        "results"
    ),
    study: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the study with the most runs there.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every series and step as JSON.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a .html page with charts, .md or .json.")
    ] = None,
) -> None:
    """Follow one study's runs over time: when a figure moved, and what changed then."""
    from fairlane.analysis.trend import trend_of
    from fairlane.report import write_trend
    from fairlane.report.export.tables import json_text
    from fairlane.report.files import make_stdout_private
    from fairlane.report.terminal.plain import write_text
    from fairlane.report.terminal.trend import print_skipped, print_trend
    from fairlane.report.trends import TrendView
    from fairlane.results.history import read_history
    from fairlane.results.privacy import is_private

    history = read_history(folder, study)
    if any(is_private(night.folder) for night in history.nights):
        make_stdout_private()
    print_skipped(history)
    view = TrendView(history, trend_of(history))
    if out:
        write_trend(view, out)
        say(f"Wrote {out}.")
    if as_json:
        write_text(json_text(view.as_json()))
    else:
        print_trend(view)
