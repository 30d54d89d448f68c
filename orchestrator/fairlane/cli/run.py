"""The commands that measure: run, tune and resume."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairlane.cli.explain import follow_up
from fairlane.cli.shared import (
    RunArgument,
    RuntimeName,
    RuntimeOption,
    move_into_container_without_proc,
    runtime_of,
    say,
)

if TYPE_CHECKING:
    from fairlane.model.manifest import Invocation
    from fairlane.results.folder import RunFolder

StudyArgument = Annotated[
    str, typer.Argument(metavar="STUDY", help="A study file, or a built-in study's name.")
]
OutOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The run's folder, new or empty. By default under results/."),
]
ClientsOption = Annotated[str | None, typer.Option(metavar="A,B", help="Only these clients.")]
OnlyOption = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Only scenarios whose id matches. Can be repeated.")
]
SeedOption = Annotated[int | None, typer.Option(metavar="N", help="Decides the order. By default random.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Changes a study key, such as defaults.duration=5s."),
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show the plan, and start nothing.")]
DetachOption = Annotated[
    bool,
    typer.Option("--detach", help="Return after the builds and a preflight, and go on in the background."),
]


def run(
    study: StudyArgument,
    out: OutOption = None,
    clients: ClientsOption = None,
    only: OnlyOption = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="In place of the study's rounds.")
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Fit the rounds, windows and scenarios to this time, such as 2h."),
    ] = None,
    seed: SeedOption = None,
    overrides: SetOption = None,
    runtime: RuntimeOption = None,
    dry_run: DryRunOption = False,
    detach: DetachOption = False,
) -> None:
    """Run a study, print its summary, and write report.html into the run's folder."""
    invocation = _invocation(study, clients, only, overrides, rounds=rounds, budget=budget)
    if folder := _create(invocation, seed, runtime, out, dry_run=dry_run):
        carry_out(folder, detach=detach)


def tune(
    study: StudyArgument,
    budget: Annotated[str, typer.Option(metavar="TIME", help="For the search and its proof, such as 30m.")],
    out: OutOption = None,
    clients: ClientsOption = None,
    only: OnlyOption = None,
    seed: SeedOption = None,
    overrides: SetOption = None,
    runtime: RuntimeOption = None,
    dry_run: DryRunOption = False,
    detach: DetachOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="As a JSON list, by client and scenario.")] = False,
) -> None:
    """Search for each client's best settings with equal effort, and prove them in fresh rounds."""
    invocation = _invocation(study, clients, only, overrides, command="tune", budget=budget)
    if folder := _create(invocation, seed, runtime, out, dry_run=dry_run):
        carry_out(folder, detach=detach, as_json=as_json)


def _invocation(
    study: str, clients: str | None, only: list[str] | None, overrides: list[str] | None, **more: object
) -> "Invocation":
    from fairlane.model.manifest import Invocation

    names = [name.strip() for name in clients.split(",")] if clients is not None else []
    return Invocation.model_validate(
        {"study": study, "clients": names, "only": only or (), "overrides": overrides or (), **more}
    )


def _create(
    invocation: "Invocation",
    seed: int | None,
    runtime: RuntimeName | None,
    out: Path | None,
    *,
    dry_run: bool,
) -> "RunFolder | None":
    if not dry_run:
        move_into_container_without_proc()
    from fairlane.runner.create import create_run, propose
    from fairlane.runner.dry_run import describe_proposal

    proposal = propose(invocation, seed, runtime_of(runtime))
    if dry_run:
        print(*describe_proposal(proposal), sep="\n")
        return None
    for note in proposal.study.notes:
        say(f"Note: {note}")
    return create_run(proposal, out, say)


def resume(run: RunArgument = None, detach: DetachOption = False) -> None:
    """Go on with a run, or its follow-up trials, that stopped or died."""
    move_into_container_without_proc()
    from fairlane.results.folder import find_run
    from fairlane.results.follow_ups import FollowUps
    from fairlane.runner.status import read_status

    folder = find_run(run)
    inquiry = FollowUps(folder).inquiry()
    status = read_status(folder) if inquiry else None
    if inquiry and status and status.state == "finished" and status.follow_ups in ("stopped", "died"):
        follow_up(folder, inquiry, detach=detach, as_json=False)
    else:
        carry_out(folder, detach=detach)


def carry_out(folder: "RunFolder", *, detach: bool, as_json: bool = False) -> None:
    if detach:
        _detach(folder)
        return
    from fairlane.cli.watching import watching
    from fairlane.results.reading import read_run
    from fairlane.runner.session import exit_code_of, work_on

    say(f"Results go to {folder.path}")
    with watching() as watcher:
        work_on(folder, watcher)
    from fairlane.report.terminal.summary import print_summary
    from fairlane.report.terminal.tuning import print_tuning

    stored = read_run(folder)
    if as_json:
        print(folder.tuned_rows.read_text(encoding="utf-8"), end="")
    else:
        (print_tuning if stored.manifest.tuning else print_summary)(stored)
    if folder.report.exists():
        (say if as_json else print)(f"\nReport: {folder.report}")
    raise typer.Exit(exit_code_of(stored.trials))


def _detach(folder: "RunFolder") -> None:
    from fairlane.model.clock import format_duration
    from fairlane.runner.control import detach
    from fairlane.runner.status import read_status

    if code := detach(folder, say):
        raise typer.Exit(code)
    status = read_status(folder)
    if status.pid:
        trials = f"{status.total - status.done} trials and " * (status.search_trials is None)
        say(
            f"Detached as process {status.pid}, with {trials}about "
            f"{format_duration(status.seconds_left)} to go. You can log out.\n"
            "Follow it with `fairlane status` or `fairlane logs -f`, and end it with `fairlane stop`."
        )
    print(folder.path)
