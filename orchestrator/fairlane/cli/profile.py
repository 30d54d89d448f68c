"""fairlane profile"""

from typing import Annotated

import typer

from fairlane.cli.shared import RunArgument, move_into_container_without_proc, say


def profile(
    run: RunArgument = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="These scenarios, in place of the widest gaps.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="As a JSON list of functions.")] = False,
) -> None:
    """Repeat a run's widest gaps with a profiler, and add flame graphs to its report."""
    move_into_container_without_proc()
    from fairlane.analysis.profiles import profiles_of
    from fairlane.cli.watching import watching
    from fairlane.report.terminal.profiles import print_profiles
    from fairlane.report.terminal.summary import open_analysis
    from fairlane.runner import profiling
    from fairlane.runner.session import exit_code_of

    analysis = open_analysis(run)
    folder, keys = analysis.run.folder, profiling.to_profile(analysis, only or ())
    with watching() as watcher:
        trials = profiling.profile(folder, keys, watcher)
    found = [each for each in profiles_of(analysis) if (each.scenario, each.client) in keys]
    print_profiles(found, as_json=as_json)
    (say if as_json else print)(f"Flame graphs: {folder.report}#profiles")
    raise typer.Exit(exit_code_of(tuple(trials)))
