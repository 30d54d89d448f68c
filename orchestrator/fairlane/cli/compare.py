"""fairlane compare"""

from typing import Annotated

import typer


def compare(
    old: Annotated[str, typer.Argument(help="The folder of the run to compare against.")],
    new: Annotated[str, typer.Argument(help="The folder of the run to judge.")],
) -> None:
    """Set two runs side by side, with what differs between them."""
    from fairlane.analysis.two_runs import compare_runs
    from fairlane.report.terminal.summary import open_analysis
    from fairlane.report.terminal.two_runs import print_comparison

    print_comparison(compare_runs(open_analysis(old), open_analysis(new)))
