"""fairlane merge"""

from pathlib import Path
from typing import Annotated

import typer

from fairlane.cli.shared import say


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
