"""The commands that check a host or a library: doctor, clients and clients check."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from fairlane.cli.shared import RuntimeOption, move_into_container_without_proc, runtime_of, say
from fairlane.common.errors import Exit, HostError
from fairlane.common.text import printable


def doctor(
    noise: Annotated[
        bool,
        typer.Option(
            "--noise", help="Also run one client against itself, to find the smallest difference that shows."
        ),
    ] = False,
) -> None:
    """Check this host, and say how to fix what would disturb a run. Changes nothing."""
    from fairlane.runner.doctor import examine

    examination = examine()
    for finding in examination.findings:
        typer.echo(f"{finding.level:<8} {finding.topic:<13} {finding.text}")
        for line in finding.fix.splitlines():
            typer.echo(f"{'':<22} -> {line}")
    if not examination.runtimes:
        raise HostError("No run can work on this host yet. Fix what is marked `problem` above.")
    typer.echo(f"\nThis host can run studies with --runtime {' or '.join(examination.runtimes)}.")
    if noise:
        from fairlane.cli.noise import measure_noise

        measure_noise()


app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def clients(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="As a list of objects.")] = False,
) -> None:
    """List the libraries, what each supports, and whether it can be built here."""
    if context.invoked_subcommand:
        return
    from fairlane.runner.catalogue import list_libraries

    listings = list_libraries()
    if as_json:
        print(json.dumps([asdict(each) for each in listings], indent=2))
        return
    for each in listings:
        print(f"{each.name} {each.version}: {each.title}")
        print(f"  builds here  {'yes' if each.builds_here else f'no: {each.lacks}'} ({each.toolchain})")
        print(f"  supports     {', '.join(each.supports)}")
        for role, values in each.harness_values.items():
            if listed := " ".join(f"{name}={value}" for name, value in values.items()):
                print(f"  the harness  chooses for the {role}r, unless a study does: {listed}")
        for name, option in each.options.items():
            print(f"  option       {name}: {option}")
    say("\nNAME@VERSION picks another version. `fairlane init --harness DIR` starts a library of your own.")


@app.command()
def check(
    library: Annotated[
        str, typer.Argument(metavar="LIBRARY", help="NAME, NAME@VERSION, or a folder with a library.yaml.")
    ],
    runtime: RuntimeOption = None,
) -> None:
    """Check on a real broker that a library's harness can be trusted. Exits 1 if a check fails."""
    move_into_container_without_proc()
    from fairlane.conformance import check_library
    from fairlane.runner.signals import Interrupts

    tally: Counter[str] = Counter()
    with Interrupts().caught():
        for result in check_library(library, runtime_of(runtime), say):
            tally[result.outcome] += 1
            print(printable(f"{result.outcome:<8} {result.check:<33} {result.text}"), flush=True)
    print(", ".join(f"{tally[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped")))
    raise typer.Exit(Exit.TRIAL_FAILED if tally["failed"] else Exit.OK)
