"""The command that compares clients with no study file."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from fairlane.cli.run import OutOption, SetOption
from fairlane.cli.shared import move_into_container_without_proc, runtime_of, say

if TYPE_CHECKING:
    from fairlane.results.folder import RunFolder


def race(
    clients: Annotated[
        list[str],
        typer.Argument(metavar="CLIENT CLIENT...", help="Each as NAME, NAME@VERSION or NAME@./folder."),
    ],
    kind: Annotated[
        str,
        typer.Option(
            "--kind", metavar="KIND", help="produce, consume, latency, capacity, drain or pipeline."
        ),
    ] = "produce",
    size: Annotated[
        str | None, typer.Option("--size", metavar="SIZE", help="Of a message. By default 1KiB.")
    ] = None,
    rate: Annotated[
        str | None,
        typer.Option(
            "--rate",
            metavar="RATE",
            help="Messages a second. By default 1k in latency and drain, and else no limit.",
        ),
    ] = None,
    properties: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your service's settings, for every client.")
    ] = None,
    overrides: SetOption = None,
    out: OutOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="As a JSON list of comparisons.")] = False,
) -> None:
    """Compare clients in about a minute, each with its own defaults and with equal guarantees."""
    move_into_container_without_proc()
    from fairlane.cli.watching import watching
    from fairlane.results.reading import read_run
    from fairlane.runner.session import exit_code_of, work_on

    flags = {"kind": kind, "message_size": size, "rate": rate, "properties": properties}
    folder = _create(clients, flags, overrides or [], out)
    with watching(shows_figures=True) as watcher:
        work_on(folder, watcher)
    from fairlane.report.terminal.summary import print_comparisons_as_json, print_race

    stored = read_run(folder)
    (print_comparisons_as_json if as_json else print_race)(stored)
    (say if as_json else print)(f"\nReport: {folder.report}\nTo ask more, edit and run {folder.study}")
    raise typer.Exit(exit_code_of(stored.trials))


def _create(
    clients: list[str], flags: dict[str, str | None], overrides: list[str], out: Path | None
) -> "RunFolder":
    from fairlane.model.manifest import Invocation
    from fairlane.results.writing import writing_to
    from fairlane.runner.planning.create import create_run, propose, size_of_this_host, unused_folder
    from fairlane.study.race import CLOSE_PRECISION, is_close, race_study

    text = race_study(clients, flags, overrides, size_of_this_host())
    with TemporaryDirectory() as drafts:
        (draft := Path(drafts) / "race.yaml").write_text(text, encoding="utf-8")
        proposal = propose(asked := Invocation(study=str(draft)), None, runtime_of(None))
        if is_close(clients):
            asked = asked.model_copy(update={"precision": CLOSE_PRECISION, "rounds": proposal.study.rounds})
            proposal = propose(asked, None, runtime_of(None))
    for note in proposal.study.notes:
        say(f"Note: {note}")
    folder = unused_folder(proposal, out)
    create_run(
        replace(proposal, invocation=asked.model_copy(update={"study": str(folder.study)})), folder.path, say
    )
    with writing_to(folder.study):
        folder.study.write_text(text, encoding="utf-8")
    return folder
