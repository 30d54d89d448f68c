"""The table of commands."""

from typing import Annotated

import typer

from fairlane import __version__
from fairlane.cli import bisect, checks, control, explain, judging, profile, race, results, run, studies

app = typer.Typer(
    name="fairlane",
    help="Which Kafka client, with which settings, and why: fair benchmarks on a real broker.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"fairlane {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command()(race.race)
# Further arguments get through, so that two libraries' names can be pointed to `race`.
app.command(context_settings={"allow_extra_args": True})(run.run)
for command in (
    run.tune,
    bisect.bisect,
    run.build,
    run.resume,
    control.status,
    control.logs,
    control.stop,
    control.ls,
    results.merge,
    results.report,
    results.export,
    results.pack,
    judging.compare,
    judging.gate,
    judging.trend,
    explain.explain,
    profile.profile,
    studies.translate,
    checks.doctor,
    studies.studies,
    studies.init,
    studies.schema,
    control.clean,
):
    app.command()(command)
app.command("import")(studies.import_files)
app.add_typer(checks.app, name="clients")
