"""fairlane studies, fairlane init"""

from pathlib import Path
from typing import Annotated

import typer


def studies(
    name: Annotated[str | None, typer.Argument(help="A built-in study to print.", metavar="[NAME]")] = None,
) -> None:
    """List the built-in studies, or print one to copy and change."""
    from fairlane.study.builtin import builtin_study, descriptions

    if name is not None:
        typer.echo(builtin_study(name).read_text(encoding="utf-8"), nl=False)
        return
    for study, description in descriptions().items():
        typer.echo(f"{study:<20} {description}")


def init() -> None:
    """Write a commented study.yaml to start from. Never overwrites a file."""
    from fairlane.study.builtin import write_starter

    path = Path("study.yaml")
    write_starter(path)
    typer.echo(f"Wrote {path}. Edit it, then: fairlane run {path} --dry-run")
