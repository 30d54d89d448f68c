"""fairlane gate"""

from pathlib import Path
from typing import Annotated

import typer


def gate(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run folder. Default: the newest under results/.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as JUnit XML.")] = None,
) -> None:
    """Judge a run by its study's gate. Exit 0 on a pass, 4 on a regression, 5 when it cannot tell."""
    from fairlane.analysis.gate import judge_gate
    from fairlane.report import gates
    from fairlane.report.export.junit import junit_xml
    from fairlane.report.export.tables import json_text
    from fairlane.report.files import check_destination, write_output
    from fairlane.report.terminal.gate import print_gate
    from fairlane.report.terminal.plain import write_text
    from fairlane.report.terminal.summary import open_analysis
    from fairlane.results.privacy import is_private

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
