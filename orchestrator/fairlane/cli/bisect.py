"""fairlane bisect"""

from typing import Annotated

import typer

from fairlane.cli import run
from fairlane.cli.shared import RuntimeOption, move_into_container_without_proc, runtime_of, say


def bisect(
    study: run.StudyArgument,
    good: Annotated[
        str, typer.Option(metavar="A", help="The older release, or commit of the client's source.")
    ],
    bad: Annotated[str, typer.Option(metavar="B", help="The newer one.")],
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="The most for the search. By default 2h.")
    ] = None,
    out: run.OutOption = None,
    clients: run.ClientsOption = None,
    only: run.OnlyOption = None,
    seed: run.SeedOption = None,
    overrides: run.SetOption = None,
    runtime: RuntimeOption = None,
    detach: run.DetachOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="As one JSON object.")] = False,
) -> None:
    """Find the release or commit at which a study's headline figure changed, and prove it in fresh rounds."""
    move_into_container_without_proc()
    from fairlane.runner.bisecting.revisions import as_bisection
    from fairlane.runner.planning.create import create_run, propose

    more = {"command": "bisect", "good": good, "bad": bad, "budget": budget}
    proposal = propose(run.invocation_of(study, clients, only, overrides, **more), seed, runtime_of(runtime))
    for note in proposal.study.notes:
        say(f"Note: {note}")
    run.carry_out(create_run(as_bisection(proposal, say), out, say), detach=detach, as_json=as_json)
