"""The commands that check a host or a library: doctor, clients, clients check and clients table."""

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


@app.command()
def table(
    libraries: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[LIBRARY]...", help="NAME, NAME@VERSION or a folder. By default all built-in ones."
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this experiment, such as zombie. It can be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="As a list of objects, one for each cell.")] = False,
    runtime: RuntimeOption = None,
) -> None:
    """Find out on real brokers what each library does, and write Markdown. Exits 1 if an experiment fails."""
    move_into_container_without_proc()
    from fairlane.clients.behaviours import FINDINGS
    from fairlane.conformance.table import find_out
    from fairlane.reference.behaviours import behaviours_text
    from fairlane.runner.signals import Interrupts

    with Interrupts().caught():
        findings = find_out(libraries or [], only or [], runtime_of(runtime), say)
    print(FINDINGS.dump_json(findings, indent=2).decode() if as_json else behaviours_text(findings).rstrip())
    raise typer.Exit(Exit.TRIAL_FAILED if any(each.answer == "unknown" for each in findings) else Exit.OK)
