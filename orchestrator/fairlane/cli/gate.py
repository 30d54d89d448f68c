"""fairlane gate"""

from typing import Annotated

import typer


def gate(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run folder. Default: the newest under results/.")
    ] = None,
) -> None:
    """Judge a run by its study's gate. Exit 0 on a pass, 4 on a regression, 5 when it cannot tell."""
    from fairlane.analysis.gate import judge_gate
    from fairlane.report.terminal.summary import open_analysis, print_gate

    result = judge_gate(open_analysis(run))
    print_gate(result)
    raise typer.Exit(result.exit_code)
