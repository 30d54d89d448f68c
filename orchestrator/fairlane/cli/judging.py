"""The commands that judge stored runs: gate, compare and trend."""

from pathlib import Path
from typing import Annotated

import typer

from fairlane.cli.shared import RunArgument, point_to_race, say


def gate(
    run: RunArgument = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as JUnit XML.")] = None,
) -> None:
    """Judge a run by its study's gate. Exit 0 on a pass, 4 on a regression, 5 when it cannot tell."""
    from fairlane.analysis.verdicts.gate import judge_gate
    from fairlane.report import gates
    from fairlane.report.export.junit import junit_xml
    from fairlane.report.export.tables import json_text
    from fairlane.report.files import check_destination, write_output
    from fairlane.report.terminal.judging import print_gate
    from fairlane.report.terminal.plain import write_text
    from fairlane.report.terminal.summary import open_analysis
    from fairlane.results.reading import is_private

    analysis = open_analysis(run)
    result = judge_gate(analysis)
    if junit:
        check_destination("--junit", junit, (".xml", ".junit"), "must end in .xml")
        xml = junit_xml(result, analysis.run.manifest.study.name)
        write_output(junit, [xml], private=is_private(analysis.run.folder))
    if as_json:
        write_text(json_text(gates.as_json(result)))
    else:
        print_gate(result)
    raise typer.Exit(result.exit_code)


def compare(
    old: Annotated[str, typer.Argument(help="The folder of the run to compare against.")],
    new: Annotated[str, typer.Argument(help="The folder of the run to judge.")],
) -> None:
    """Set two runs side by side, with what differs between them."""
    point_to_race(old, new)
    from fairlane.analysis.across_runs.two_runs import compare_runs
    from fairlane.report.terminal.judging import print_comparison
    from fairlane.report.terminal.summary import open_analysis

    print_comparison(compare_runs(open_analysis(old), open_analysis(new)))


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
    from fairlane.analysis.across_runs.trend import trend_of
    from fairlane.report import write_trend
    from fairlane.report.export.tables import json_text
    from fairlane.report.files import make_stdout_private
    from fairlane.report.terminal.judging import print_skipped, print_trend
    from fairlane.report.terminal.plain import write_text
    from fairlane.report.trends import TrendView
    from fairlane.results.history import read_history
    from fairlane.results.reading import is_private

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
