"""fairlane translate"""

from pathlib import Path
from typing import Annotated

import typer


def translate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A service's settings.", show_default=False)],
    source: Annotated[
        str, typer.Option("--from", metavar="LIBRARY", help="The library that it uses.", show_default=False)
    ],
    target: Annotated[
        str, typer.Option("--to", metavar="LIBRARY", help="The library to move to.", show_default=False)
    ],
) -> None:
    """Print a service's settings in another library's names, and what the move would change."""
    from fairlane.report.export.tables import printable
    from fairlane.report.sheets import sheet_lines
    from fairlane.study.migration import translate_file

    for line in sheet_lines(translate_file(file, source, target)):
        print(printable(line))
