"""The commands that list and write studies and settings: studies, init, schema, import and translate."""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fairlane.cli.shared import say
from fairlane.common.text import printable


def studies(
    name: Annotated[str | None, typer.Argument(help="A built-in study to print.", metavar="[NAME]")] = None,
) -> None:
    """List the built-in studies, or print one to copy and change."""
    from fairlane.study.loading import builtin_study, descriptions

    if name is not None:
        typer.echo(builtin_study(name).read_text(encoding="utf-8"), nl=False)
        return
    for study, description in descriptions().items():
        typer.echo(f"{study:<20} {description}")


def init(
    harness: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a working library and harness there instead.")
    ] = None,
) -> None:
    """Write a commented study.yaml to start from. Never overwrites a file."""
    from fairlane.clients.reading import write_starter_library
    from fairlane.study.loading import write_starter

    if harness is not None:
        write_starter_library(harness)
        ref = str(harness) if harness.is_absolute() else f"./{harness}"
        typer.echo(f"Wrote {harness}. Check it with: fairlane clients check {shlex.quote(ref)}")
        typer.echo(f"A study names it as: clients: {{mine: {{library: {ref}}}}}")
        return
    path = Path("study.yaml")
    write_starter(path)
    typer.echo(f"Wrote {path}. Edit it, then: fairlane run {path} --dry-run")


class SchemaName(StrEnum):
    STUDY = "study"
    LIBRARY = "library"
    PROTOCOL = "protocol"


def schema(name: SchemaName) -> None:
    """Print the JSON Schema of a study file, a library.yaml or the harness protocol."""
    from fairlane.reference.schemas import schema_text

    typer.echo(schema_text(name.value), nl=False)


def import_files(files: Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)]) -> None:
    """Print a study made from OpenMessaging files, or from command lines of Kafka's perf tools."""
    from fairlane import importing

    draft = importing.import_files(files)
    typer.echo(draft.as_yaml().encode(), nl=False)
    # The study lists them too, but is usually sent to a file.
    if not sys.stdout.isatty():
        for line in dict.fromkeys(draft.left_out):
            say(f"Not carried over: {line}")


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
    from fairlane.report.sheets import sheet_lines
    from fairlane.study.migration import translate_file

    for line in sheet_lines(translate_file(file, source, target)):
        print(printable(line))
