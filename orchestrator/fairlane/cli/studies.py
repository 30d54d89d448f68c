"""fairlane studies, init and import"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fairlane.cli.shared import say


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


def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)],
) -> None:
    """Print a study made from OpenMessaging files, or from a kafka-producer-perf-test command line."""
    from fairlane import importing

    draft = importing.import_files(files)
    typer.echo(draft.as_yaml().encode(), nl=False)
    # The study lists them too, but is usually sent to a file.
    if not sys.stdout.isatty():
        for line in dict.fromkeys(draft.left_out):
            say(f"Not carried over: {line}")
