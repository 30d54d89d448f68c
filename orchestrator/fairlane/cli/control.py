"""The commands that look after runs: status, logs, stop, ls and clean."""

import json
import os
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from fairlane.cli.shared import RunArgument, is_in_pods, move_into_container_without_proc, pods_of, say
from fairlane.common.errors import Exit, FairlaneError, InputError
from fairlane.common.text import printable, printable_lines

_LISTED_FAILURES = 10


def status(
    run: RunArgument = None,
    as_json: Annotated[bool, typer.Option("--json", help="As one JSON object.")] = False,
) -> None:
    """Show whether a run is running, how far it has got and what has failed."""
    from fairlane.common.clock import format_duration
    from fairlane.results.folder import find_run
    from fairlane.runner.control.status import read_status

    folder = find_run(run)
    states = pods.refresh() if (pods := pods_of(folder)) else []
    found = read_status(folder)
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    lines = [
        f"{found.run}: {found.state}" + (f" as process {found.pid}" if found.pid else ""),
        found.progress(" of ")
        + (f", about {format_duration(found.seconds_left)} left" if found.state != "finished" else ""),
        *(
            f"  round {each.round}, {each.scenario}, {each.client}: {each.status}: {each.reason}"
            for each in found.failures[-_LISTED_FAILURES:]
        ),
    ]
    lines += states
    if found.spoilt_blocks:
        advice = "" if found.merge_advice else " `fairlane resume` runs them again."
        lines.append(f"Blocks that the host disturbed: {found.spoilt_blocks}.{advice}")
    if found.follow_ups:
        lines.append(f"The follow-up trials of `explain --verify`: {found.follow_ups}")
    if ending := found.merge_advice or found.stopped_by:
        lines.append(ending)
    if not found.merge_advice and {found.state, found.follow_ups} & {"stopped", "died"}:
        lines.append(
            f"`fairlane resume` goes on with it{', on the host where it began' if not pods else ''}."
        )
    print(*map(printable_lines, lines), sep="\n")


def logs(
    run: RunArgument = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
) -> None:
    """Print a run's log."""
    from fairlane.results.folder import find_run
    from fairlane.results.lock import running_pid
    from fairlane.runner.control.detaching import follow_log

    folder = find_run(run)
    if pods := pods_of(folder):
        pods.refresh()
    for text in follow_log(folder, lambda: follow and running_pid(folder) is not None):
        sys.stdout.write(text)
        sys.stdout.flush()
    if pods and follow:
        pods.follow(lambda line: print(line, flush=True))


def stop(run: RunArgument = None) -> None:
    """Stop a run. What has finished is kept, and `resume` goes on from there."""
    from fairlane.results.folder import find_run

    folder = find_run(run)
    if pods := pods_of(folder):
        was_running = pods.stop()
    else:
        move_into_container_without_proc()
        from fairlane.runner.control import detaching

        was_running = detaching.stop(folder, say)
    say(f"Stopped {folder.path}." if was_running else f"{folder.path} is not running.")


def ls() -> None:
    """List the runs under results/, oldest first."""
    from fairlane.results.folder import RESULTS_DIR, list_runs
    from fairlane.runner.control.status import read_status

    folders = list_runs()
    if not folders:
        say(f"There is no run under {RESULTS_DIR}/. Start one with `fairlane run quick`.")
    code = Exit.OK
    for folder in folders:
        try:
            found = read_status(folder)
            summary = f"{found.state:8}  {found.progress('/')}"
        except FairlaneError as error:
            summary, code = f"unreadable: {error}", error.exit_code
        print(printable(f"{folder.path!s:{max(len(str(each.path)) for each in folders)}}  {summary}"))
    raise typer.Exit(code)


def clean(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="By default every run that has ended or died.")
    ] = None,
) -> None:
    """Remove what a killed run left, or all that a run has on Kubernetes. Results stay."""
    from fairlane.results.folder import find_run
    from fairlane.runner.kubernetes import cleaning
    from fairlane.runner.kubernetes.pods import Pods

    def tell(removed: list[str]) -> bool:
        for each in removed:
            say(f"Removed {each}.")
        return bool(removed)

    left: list[FairlaneError] = []
    if run and is_in_pods(find_run(run)):
        has_removed = tell(Pods(find_run(run), say).clean())
    else:
        # In its container fairlane has no kubeconfig, and the command outside has seen to the clusters.
        removed, left = (
            ([], []) if run or os.environ.get("FAIRLANE_IN_CONTAINER") else cleaning.clean_all(say)
        )
        has_removed = tell(removed)
        for error in left:
            say(str(error))
        move_into_container_without_proc()
        from fairlane.runner.control import leftovers

        has_removed |= tell(leftovers.clean_run(find_run(run), say) if run else leftovers.clean_all(say))
    if not has_removed and not left:
        say("Nothing was left behind.")
    if not all(isinstance(error, InputError) for error in left):
        raise typer.Exit(Exit.HOST_UNFIT)
