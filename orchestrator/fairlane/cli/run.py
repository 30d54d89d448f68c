"""The commands that measure: run, tune and resume."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairlane.cli.explain import follow_up
from fairlane.cli.shared import (
    RunArgument,
    RuntimeName,
    RuntimeOption,
    is_in_pods,
    move_into_container_without_proc,
    pods_of,
    point_to_race,
    runtime_of,
    say,
)
from fairlane.common.errors import InputError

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


_KUBERNETES_FLAGS = (
    *("parallel", "image", "namespace", "context", "pod_cpus", "pod_memory"),
    *("storage_class", "node_selector", "tolerate"),
)


class _Place(StrEnum):
    PROCESS = "process"
    DOCKER = "docker"
    KUBERNETES = "kubernetes"


def run(
    typed: typer.Context,
    study: StudyArgument,
    out: OutOption = None,
    clients: ClientsOption = None,
    only: OnlyOption = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="In place of the study's rounds.")
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Fit the study to this time, such as 2h, with rounds where the noise is."
        ),
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE", help="Go on until each comparison is decided or this sharp, such as 5%."
        ),
    ] = None,
    seed: SeedOption = None,
    overrides: SetOption = None,
    runtime: Annotated[
        _Place | None,
        typer.Option(metavar="NAME", help="process, docker or kubernetes. By default process on Linux."),
    ] = None,
    dry_run: DryRunOption = False,
    detach: DetachOption = False,
    shard: Annotated[
        str | None,
        typer.Option(metavar="K/N", help="Run one of N shares, for `merge` to join. Needs --seed."),
    ] = None,
    fit_to: Annotated[
        str | None,
        typer.Option(
            metavar="C,B,MEMORY", help="Fit the study to these client cores, broker cores and memory."
        ),
    ] = None,
    parallel: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Kubernetes: the number of pods.")
    ] = None,
    image: Annotated[
        str | None, typer.Option("--image", metavar="IMAGE", help="Kubernetes: what `make image` made.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option(metavar="NAME", help="Kubernetes: by default the context's.")
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="Kubernetes: by default the current one.")
    ] = None,
    pod_cpus: Annotated[
        int | None, typer.Option(metavar="N", min=2, max=512, help="Kubernetes: by default 4.")
    ] = None,
    pod_memory: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Kubernetes: by default 12GiB.")
    ] = None,
    storage_class: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Kubernetes: for the results. It must offer ReadWriteMany."),
    ] = None,
    node_selector: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Kubernetes: only nodes with this label. Can be repeated."),
    ] = None,
    tolerate: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY[=VALUE]", help="Kubernetes: also nodes with this taint. Can be repeated."),
    ] = None,
) -> None:
    """Run a study, print its summary, and write report.html into the run's folder."""
    point_to_race(study, *typed.args)
    if typed.args:
        typed.fail(f"Got unexpected extra arguments ({' '.join(typed.args)})")
    invocation = invocation_of(
        study, clients, only, overrides, rounds=rounds, budget=budget, precision=precision, fit_to=fit_to
    )
    given = {name: value for name in _KUBERNETES_FLAGS if (value := typed.params[name]) not in (None, (), [])}
    if runtime == _Place.KUBERNETES:
        if shard:
            raise InputError("On Kubernetes --parallel makes the shards. Leave out --shard.")
        from fairlane.runner.kubernetes.launch import launch

        folder = launch(invocation, seed, given, out, say, dry_run=dry_run)
    elif given:
        raise InputError(f"--{next(iter(given)).replace('_', '-')} needs --runtime kubernetes.")
    else:
        folder = _create(
            invocation, seed, RuntimeName(runtime) if runtime else None, out, dry_run=dry_run, shard=shard
        )
    if folder:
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
    invocation = invocation_of(study, clients, only, overrides, command="tune", budget=budget)
    if folder := _create(invocation, seed, runtime, out, dry_run=dry_run):
        carry_out(folder, detach=detach, as_json=as_json)


def build(
    study: StudyArgument,
    clients: ClientsOption = None,
    only: OnlyOption = None,
    overrides: SetOption = None,
    runtime: RuntimeOption = None,
) -> None:
    """Build all that a study needs into the cache, and run nothing."""
    move_into_container_without_proc()
    from fairlane.common.files import cache_dir
    from fairlane.runner.planning.create import build_only, propose

    proposal = propose(invocation_of(study, clients, only, overrides), None, runtime_of(runtime))
    for record in build_only(proposal, say):
        print(f"{record.name} {record.version}: {record.key}")
    say(f"The builds are in {cache_dir()}")


def invocation_of(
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
    shard: str | None = None,
) -> "RunFolder | None":
    if not dry_run:
        move_into_container_without_proc()
    from fairlane.runner.planning.create import create_run, propose, propose_shard
    from fairlane.runner.planning.dry_run import describe_proposal
    from fairlane.runner.planning.shards import parse_shard

    if shard is None:
        proposal = propose(invocation, seed, runtime_of(runtime))
    else:
        proposal = propose_shard(invocation, seed, runtime_of(runtime), *parse_shard(shard))
    if dry_run:
        print(*describe_proposal(proposal), sep="\n")
        return None
    for note in proposal.study.notes:
        say(f"Note: {note}")
    if proposal.shard:
        say(f"All shards must be fitted as by --fit-to {proposal.invocation.fit_to}.")
    return create_run(proposal, out, say)


def resume(run: RunArgument = None, detach: DetachOption = False) -> None:
    """Go on with a run, or its follow-up trials, that stopped or died."""
    from fairlane.results.folder import find_run

    folder = find_run(run)
    if not is_in_pods(folder):
        move_into_container_without_proc()
    from fairlane.results.follow_ups import FollowUps
    from fairlane.runner.control.status import read_status

    inquiry = FollowUps(folder).inquiry()
    status = read_status(folder) if inquiry else None
    if inquiry and status and status.state == "finished" and status.follow_ups in ("stopped", "died"):
        follow_up(folder, inquiry, detach=detach, as_json=False)
    else:
        carry_out(folder, detach=detach)


def carry_out(folder: "RunFolder", *, detach: bool, as_json: bool = False) -> None:
    from fairlane.cli.watching import watching
    from fairlane.results.reading import read_run
    from fairlane.runner.session import exit_code_of, work_on

    if pods := pods_of(folder):
        pods.start()
        say(f"The Job is at work, and needs nothing from this host. Results go to {folder.path}")
        if detach:
            print(folder.path)
            return
        pods.follow(say)
    elif detach:
        _detach(folder)
        return
    else:
        say(f"Results go to {folder.path}")
        with watching() as watcher:
            work_on(folder, watcher)
    from fairlane.report.terminal.summary import print_bisection, print_summary, print_tuning

    stored = read_run(folder)
    if stored.manifest.bisection:
        print_bisection(stored, as_json=as_json)
    elif as_json:
        print(folder.tuned_rows.read_text(encoding="utf-8"), end="")
    else:
        (print_tuning if stored.manifest.tuning else print_summary)(stored)
    if folder.report.exists():
        (say if as_json else print)(f"\nReport: {folder.report}")
    raise typer.Exit(exit_code_of(stored.trials))


def _detach(folder: "RunFolder") -> None:
    from fairlane.common.clock import format_duration
    from fairlane.runner.control.detaching import detach
    from fairlane.runner.control.status import read_status

    if code := detach(folder, say):
        raise typer.Exit(code)
    status = read_status(folder)
    if status.pid:
        trials = f"{status.total - status.done} trials and " if status.search_trials is None else ""
        say(
            f"Detached as process {status.pid}, with {trials}about "
            f"{format_duration(status.seconds_left)} to go. You can log out.\n"
            "Follow it with `fairlane status` or `fairlane logs -f`, and end it with `fairlane stop`."
        )
    print(folder.path)
